"""Peak memory of `prepare` as a dataset in SUSTech1K's pickled layout grows tenfold.

python benchmarks/prepare_memory.py [--people 20] [--rounds 2]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from prepare.released import WALKS, write_sustech1k

# Linux carries ru_maxrss over from the parent, so the child reports its own high-water mark.
MEASURE = """
import re, sys, tcfdnet
tcfdnet.prepare(sys.argv[1], sys.argv[2], workers=1)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def peak_megabytes(source, out):
    run = subprocess.run([sys.executable, "-c", MEASURE, source, out], check=True, capture_output=True)
    shutil.rmtree(out)
    return int(run.stdout) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root, peaks = Path(name), []
        write_sustech1k(root / "one", ["0000"])
        for people in (options.people, 10 * options.people):
            source = root / str(people)
            for index in range(people):
                shutil.copytree(root / "one/0000", source / f"{index:04}", copy_function=os.link)
            runs = [peak_megabytes(source, root / "packed") for _ in range(options.rounds)]
            peaks.append(min(runs))
            print(f"{people * len(WALKS):,} walks: {min(runs):.1f} to {max(runs):.1f} MB")
        print(f"Ten times the data takes {peaks[1] / peaks[0]:.3f} times the memory.")


if __name__ == "__main__":
    main()
