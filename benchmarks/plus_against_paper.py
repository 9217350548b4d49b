"""The errors of `plus` over those of the paper's method, on the fixed benchmark. The aim is at most 0.4.

    python benchmarks/plus_against_paper.py OUT [--seeds 0 1 2]

A seed takes about 25 minutes of one core, and the data 11 GB. The same command continues after an interruption.
"""

import argparse
from pathlib import Path
from statistics import fmean

import tcfdnet
from tcfdnet.data.simulate import simulate
from tcfdnet.data.store import is_store
from tcfdnet.evaluation import CROSS_MODAL, OVERALL

STEPS = {"paper-small": 2000, "plus": 1800}  # which gives the paper's method a little more time

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("out", type=Path)
parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
options = parser.parse_args()

if not is_store(data := options.out / "benchmark"):
    simulate(data, 1300, 2027, test_subjects=300, preset="benchmark")
errors = {direction: [] for direction in CROSS_MODAL}
for seed in options.seeds:
    models = []
    for recipe, steps in STEPS.items():
        settings = {"train.steps": steps, "train.seed": seed, "train.validation_people": 0}
        models.append(tcfdnet.train(recipe, data, options.out / f"{recipe}-{seed}", settings, resume=True).model)
        if models[-1] is None:
            raise SystemExit("Stopped, with a checkpoint.")
    for direction, results in tcfdnet.compare(data, models)["results"].items():
        paper, plus = (model["rank1"] for model in results[OVERALL])
        errors[direction].append((100 - paper, 100 - plus))
        print(f"Seed {seed}, {direction}: paper-small {paper:.1f}, plus {plus:.1f}", flush=True)
for direction, pairs in errors.items():
    paper, plus = map(fmean, zip(*pairs, strict=True))
    print(f"{direction}: plus makes {plus / paper:.2f} of the errors")
