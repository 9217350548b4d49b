"""`adapt` on LReID's crossings, without names: python benchmarks/adapt.py LREID OTHER_SET... --passes N

It prints rank-1 on LReID's test people before and after, and on the other sets, which show what was forgotten.
Packed sets (tcfdnet prepare) are read sooner.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("sets", nargs="+")
parser.add_argument("--passes", default="40")
arguments, more = parser.parse_known_args()


def tcfdnet(*words: object) -> str:
    return subprocess.run(
        [sys.executable, "-m", "tcfdnet", *map(str, words)], stdout=subprocess.PIPE, check=True, text=True
    ).stdout


with tempfile.TemporaryDirectory() as scratch:
    run = Path(scratch, "run")
    print(tcfdnet("adapt", "--data", arguments.sets[0], "--passes", arguments.passes, "--out", run, *more), flush=True)
    print(f"{sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]):.0f} CPU-seconds", flush=True)
    for data in arguments.sets if (run / "model").exists() else []:
        print(data, tcfdnet("compare", data, "shipped", run / "model"), sep="\n", flush=True)
