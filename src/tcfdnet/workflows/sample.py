"""A few simulated people whom no shipped model has seen, for the demo and the page's sample gallery."""

from dataclasses import replace
from functools import cache

import numpy as np

from tcfdnet.gallery import Gallery
from tcfdnet.simulate import DIRECTIONS, Population, Rig, Walker, simulate_walk
from tcfdnet.walk import Modality, Walk
from tcfdnet.workflows.walks import Found

SEED = 7_000_001
ENROLLED = 12
STRANGERS = 4
RIG = Rig(seconds=2.4)
PROBE_CONDITIONS = ("01-nm", "01-bg", "01-cl")

Pair = dict[Modality, Walk]


def name_of(number: int) -> str:
    return f"Walker {number + 1:02}"


def gallery_walks(number: int) -> list[Pair]:
    return [_walk(number, "00-nm", turn) for turn in (0, 3)]


def probe_walks(number: int) -> Pair:
    """Another day, from a direction that is not in the gallery."""
    return _walk(number, PROBE_CONDITIONS[number % len(PROBE_CONDITIONS)], turn=2)


def enroll_sample(gallery: Gallery) -> None:
    for number in range(ENROLLED):
        gallery.enroll(
            name_of(number), [pair[Modality.LIDAR] for pair in gallery_walks(number)], basis="simulated", confirm=True
        )


def sample_probe(number: int, modality: Modality) -> Found:
    number %= ENROLLED + STRANGERS
    walk = probe_walks(number)[modality]
    return Found.whole(replace(walk, name=f"A simulated walk by {name_of(number)}"))


@cache
def _person(number: int) -> Walker:
    return Population(SEED).person(number)


def _walk(number: int, condition: str, turn: int) -> Pair:
    view, rng = DIRECTIONS[(number + turn) % len(DIRECTIONS)], np.random.default_rng([SEED, number, turn])
    return {walk.modality: walk for walk in simulate_walk(_person(number), condition, view, rng, RIG)}
