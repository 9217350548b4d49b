"""Peak memory of training, on a dataset and on one ten times its size. Needs a Unix.

python benchmarks/train_memory.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tcfdnet.data.simulate import simulate


def peak(*arguments):
    process = subprocess.Popen([sys.executable, "-m", "tcfdnet", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss


def main():
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        for people in 40, 400:
            data = Path(folder, str(people))
            simulate(data, people, form="lean")
            peaks.append(peak("train", "small", "--data", data, "--out", f"{data}-run", "--set", "train.steps=30"))
    print(f"peak at 160 walks: {peaks[0] / 1024:.0f} MiB; at 1,600 walks: {peaks[1] / peaks[0]:.2f} times that")


if __name__ == "__main__":
    main()
