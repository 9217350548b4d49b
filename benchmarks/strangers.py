"""How often strangers are named when walks share a defect, and how often things that are no walker are refused.

    python benchmarks/strangers.py DATASET [--model DIR]

DATASET has the `walks` layout, and 30 people or more. Umbrellas are on simulated people. All figures are percentages.
"""

import argparse
import logging
from itertools import combinations
from pathlib import Path

import numpy as np

import tcfdnet
from tcfdnet import Modality, TcfdnetError
from tcfdnet.gallery import templates, verify
from tcfdnet.gallery.evidence import DEFAULT_RATE, Site
from tcfdnet.gallery.index import shelves_of
from tcfdnet.gallery.search import search
from tcfdnet.simulate import DIRECTIONS, Population, Rig, impostors, simulate_walk

GALLERIES, ENROLLED = 20, 10
rng = np.random.default_rng(0)
DEFECTS = {
    "none": lambda walk: walk,
    "no legs": lambda walk: impostors.cut_off(walk, 0, 0.62),
    "no lowest tenth": lambda walk: impostors.cut_off(walk, 0, 0.9),
    "no head": lambda walk: impostors.cut_off(walk, 0.14, 1),
    "upside down": impostors.inverted,
}
THINGS = {
    "frozen": lambda walk: impostors.still(walk, rng),
    "animals, boxes, noise and fragments": lambda walk: impostors.not_a_person(walk, rng),
    "upside down": impostors.inverted,
}


def named(model, site, probe):
    return search(model, site, probe, 1, DEFAULT_RATE).named


def row(model, whole, first, second):
    """One walk of each person in full view, and two with the defect."""
    outcomes = {key: [] for key in ("one so", "all so", "their own named", "verify", "with a gallery")}
    for _ in range(GALLERIES):
        enrolled, strangers = np.split(rng.permutation(len(whole)), [ENROLLED])
        one = Site(shelves_of((p, (first if p == enrolled[0] else whole)[p]) for p in enrolled))
        every = Site(shelves_of((p, first[p]) for p in enrolled))
        outcomes["one so"] += [named(model, one, second[p]) is not None for p in strangers]
        outcomes["all so"] += [named(model, every, second[p]) is not None for p in strangers]
        outcomes["their own named"] += [named(model, every, second[p]) == p for p in enrolled]
        for a, b in combinations(strangers[:8], 2):
            outcomes["verify"].append(verify(model, first[a], second[b]).same is True)
            outcomes["with a gallery"].append(verify(model, first[a], second[b], one).same is True)
    return ", ".join(f"{key} {100 * np.mean(values):.1f}" for key, values in outcomes.items())


def refused(model, walk):
    try:
        return templates(model, [walk])[0].fault is not None
    except TcfdnetError:
        return True


def simulated(sensor, condition, turn, count=40):
    people, sensors = Population(15), Rig(seconds=1.5)
    views = (DIRECTIONS[(number + turn) % len(DIRECTIONS)] for number in range(count))
    return [
        simulate_walk(people.person(n), condition, view, rng, sensors)[sensor == "lidar"]
        for n, view in enumerate(views)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # of assumed frame rates
    model, people = tcfdnet.load(arguments.model), sorted(p for p in arguments.dataset.iterdir() if p.is_dir())
    for sensor in Modality:
        paths = (sorted(person.glob(f"00-nm/*/{sensor}*"))[:2] for person in people)
        first, second = zip(*(map(tcfdnet.read_walk, pair) for pair in paths), strict=True)
        whole = templates(model, first)
        for name, spoil in DEFECTS.items():
            print(
                f"{sensor}, {name}:", row(model, whole, *(templates(model, [*map(spoil, w)]) for w in (first, second)))
            )
        takes = (("01-nm", 0), ("01-ub", 0), ("01-ub", 1))
        print(f"{sensor}, umbrella:", row(model, *(templates(model, simulated(sensor, *take)) for take in takes)))
        for name, make in THINGS.items():
            print(f"{sensor}, {name}: refused {100 * np.mean([refused(model, make(walk)) for walk in first]):.0f}")


if __name__ == "__main__":
    main()
