"""Time `tcfdnet evaluate --report --figures`, start to exit, on 19,228 embeddings of 16 x 256.

python benchmarks/report.py [--rounds 1] [--keep DIR]
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scoring import random_walks

from tcfdnet.bench.timing import spread


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="copy the last report to this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        archive, (camera, lidar) = Path(name, "embeddings.npz"), random_walks(19_228)
        labels = {key: getattr(camera, key) for key in ("subject", "condition", "view")}
        np.savez(archive, camera=camera.vectors, lidar=lidar.vectors, **labels)
        del camera, lidar
        seconds = []
        for index in range(options.rounds):
            out, start = Path(name, str(index)), time.perf_counter()
            command = [sys.executable, "-m", "tcfdnet", "evaluate", archive, "--protocol", "sustech1k"]
            subprocess.run(
                [*command, "--report", out / "report.html", "--figures", out], check=True, capture_output=True
            )
            seconds.append(time.perf_counter() - start)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"Wall: {spread(seconds)} s; CPU: {(usage.ru_utime + usage.ru_stime) / options.rounds:.1f} s")
        print(f"Page: {(out / 'report.html').stat().st_size / 1e6:.2f} MB")
        if options.keep:
            shutil.copytree(out, options.keep)


if __name__ == "__main__":
    main()
