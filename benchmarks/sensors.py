"""Rank-1 by condition, beams, range and walk length, on simulated people whom no shipped model has seen.

    python benchmarks/sensors.py [--model DIR] [--people 100] [--motion BVH_DIR --leave-out 02,08]

Each person is enrolled with two normal walks and probed with one from a third direction. Unless a row says
otherwise, the probe is normal and lasts 1.2 s, and all walks have 128 beams at 8 m. Bodies are meshes.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import tcfdnet
from tcfdnet.simulate import CONDITIONS, DIRECTIONS, Population, Rig, simulate_walk
from tcfdnet.simulate.mocap import read_performers

USUAL = Rig(range_m=(8, 8))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--motion", type=Path)
    parser.add_argument("--leave-out", default="")
    options = parser.parse_args()
    model, rng = tcfdnet.load(options.model), np.random.default_rng(0)
    performers = read_performers(options.motion, tuple(options.leave_out.split(","))) if options.motion else ()
    people = [Population(8_000_001, performers, mesh_share=1).person(index) for index in range(options.people)]
    views = [rng.permutation(DIRECTIONS).tolist() for _ in people]

    def embedded(turn, site, tag="nm"):
        pairs = [simulate_walk(who, tag, seen[turn], rng, site) for who, seen in zip(people, views, strict=True)]
        return [model.embed(walks) for walks in zip(*pairs, strict=True)]

    def enrolled(site):
        return [np.concatenate(side) for side in zip(embedded(0, site), embedded(1, site), strict=True)]

    def row(name, gallery, site, tag="nm"):
        sides = zip(embedded(2, site, tag), gallery[::-1], strict=True)
        firsts = [model.distance(probes, other).argmin(axis=1) % len(people) for probes, other in sides]
        print(
            f"| {name} |", *(f"{100 * np.mean(first == np.arange(len(people))):.0f} |" for first in firsts), flush=True
        )

    print("| Probe | Camera to LiDAR | LiDAR to camera |\n|---|---|---|")
    usual = enrolled(USUAL)
    for tag in CONDITIONS:
        row(tag, usual, USUAL, tag)
    for seconds in 0.6, 0.8, 2.4:
        row(f"{seconds} s", usual, replace(USUAL, seconds=seconds))
    sites = {f"{beams} beams": replace(USUAL, beams=(beams,)) for beams in (64, 32, 16)}
    for name, site in (
        sites | {f"{metres} m": replace(USUAL, range_m=(metres, metres)) for metres in (4, 16, 24)}
    ).items():
        row(name, enrolled(site), site)


if __name__ == "__main__":
    main()
