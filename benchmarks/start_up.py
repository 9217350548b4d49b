"""Whole commands from cold, as multiples of the time that importing PyTorch takes.

python benchmarks/start_up.py
"""

import subprocess
import sys
import tempfile

import numpy as np
from embedding import seconds_taken, spread

COMMANDS = {
    "--help": ["--help"],
    "identify, camera": ["identify", "lidar.db", "walks/walker-01-camera.npz"],
    "identify, LiDAR": ["identify", "camera.db", "walks/walker-01-lidar.npz"],
}


def main():
    with tempfile.TemporaryDirectory() as folder:

        def python(*arguments):
            subprocess.run([sys.executable, *arguments], cwd=f"{folder}/demo", check=True, capture_output=True)

        demo = seconds_taken(
            subprocess.check_output, [sys.executable, "-m", "tcfdnet", "demo", "--out", f"{folder}/demo"]
        )
        runs = [["-c", "import torch"], *(["-m", "tcfdnet", *words] for words in COMMANDS.values())]
        times = np.array([[seconds_taken(python, *run) for run in runs] for _ in range(5)])
    print(f"demo: {demo:.1f} s\nimport torch: {spread(times[:, 0])} s")
    for name, column in zip(COMMANDS, times.T[1:], strict=True):
        print(f"{name} / import torch: {spread(column / times[:, 0])}")


if __name__ == "__main__":
    main()
