"""What the two sensors' portraits share: the stretch of a walk that each covers, and its measures."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tcfdnet.preprocess.rendition import SIZE

LONGEST_S = 3.2
FEWEST_FRAMES = 3


class Measures(NamedTuple):
    """What a portrait's pictures cannot show. Zero stands for unknown."""

    stride_s: float
    regularity: float
    seconds: float
    stature_m: float = 0
    speed_m_s: float = 0


LOWEST, HIGHEST = Measures(0.6, 0, 0, 0.9, 0), Measures(1.8, 1, LONGEST_S, 2.2, 2.6)


def portrait(pictures: np.ndarray, measures: Measures) -> np.ndarray:
    """uint8 `pictures`, and one more channel whose row i holds measure i as a share of its range."""
    image = np.zeros((len(pictures) + 1, SIZE, SIZE), np.uint8)
    image[:-1] = (pictures + 0.5).clip(0, 255)
    shares = (np.array(measures) - LOWEST) / np.subtract(HIGHEST, LOWEST)
    image[-1, : len(measures)] = np.rint(255 * shares.clip(0, 1))[:, None]
    return image


def measures_of(image: np.ndarray) -> Measures:
    shares = image[-1, : len(LOWEST), 0] / 255
    return Measures(*np.where(shares > 0, LOWEST + shares * np.subtract(HIGHEST, LOWEST), 0).tolist())


def stretches(times: np.ndarray) -> list[slice]:
    """Equal parts of a walk, none longer than a portrait, without any that a gap has emptied."""
    if len(times) == 0:
        return []
    count = max(math.ceil((times[-1] - times[0]) / LONGEST_S), 1)
    parts = np.minimum((times - times[0]) * count // max(times[-1] - times[0], 1e-9), count - 1)
    ends = [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(times)]
    every = [slice(start, stop) for start, stop in pairwise(ends)]
    return [part for part in every if part.stop - part.start >= FEWEST_FRAMES] or every[:1]
