"""Finding enrolled walks that fit someone else better than the person they are filed under."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.gallery.enrolment import repeat_distance, stored_walks
from tcfdnet.gallery.template import Template
from tcfdnet.progress import with_progress
from tcfdnet.walk import Modality

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

# Someone is always nearest. They count if they are this much nearer than the walk's own person and than anyone else.
CLEARLY_NEARER = 0.8
DISTANCES_AT_ONCE = 2**23
GROUP = 512  # walks, so that the distances between two groups stay in a cache
ROUNDING = 1.01


@dataclass(frozen=True)
class Misfit:
    name: str
    walk: int
    sensor: str
    fits: str
    ratio: float  # the distance to `fits` over the distance to the next nearest person: lower is more suspect


@dataclass(frozen=True)
class Filed:
    """One sensor's walks, read out so that the slow comparison holds no lock."""

    sensor: Modality
    ids: np.ndarray
    embeddings: np.ndarray
    owners: np.ndarray
    names: dict[int, str]


def read_filed(db: sqlite3.Connection, model: "Recognizer") -> list[Filed]:
    names = dict(db.execute("SELECT id, name FROM people"))
    filed = []
    for sensor in Modality:
        owners = [row[0] for row in db.execute("SELECT person FROM walks WHERE modality = ? ORDER BY id", [sensor])]
        if len(set(owners)) > 1:
            filed.append(Filed(sensor, *stored_walks(db, model, "modality = ?", [sensor]), np.array(owners), names))
    return filed


def misfits(model: "Recognizer", filed: list[Filed]) -> list[Misfit]:
    """The most suspect first. Every walk is compared with every other of its sensor."""
    return sorted((misfit for walks in filed for misfit in _among(model, walks)), key=lambda misfit: misfit.ratio)


def _suspects(model: "Recognizer", walks: Filed, repeat: float) -> np.ndarray:
    """The few rows that could be misfits, found by measuring each pair once.

    Groups hold whole people. So a misfit's nearest group is also clearly nearer than the next, and than its own person.
    """
    order = np.argsort(walks.owners, kind="stable")
    owners = walks.owners[order]
    groups = np.split(order, np.unique(np.searchsorted(owners, owners[::GROUP]))[1:])
    embeddings = [walks.embeddings[rows] for rows in groups]
    nearest, bound = np.full((2, len(order)), np.inf, np.float32)

    def meet(rows: np.ndarray, least: np.ndarray) -> None:
        bound[rows] = np.minimum(bound[rows], np.maximum(nearest[rows], least))
        nearest[rows] = np.minimum(nearest[rows], least)

    for one, other in with_progress(list(combinations_with_replacement(range(len(groups)), 2)), "Comparing"):
        rows, distances = groups[one], model.distance(embeddings[one], embeddings[other])
        if one == other:
            np.fill_diagonal(distances, np.inf)
            own = walks.owners[rows, None] == walks.owners[rows]
            bound[rows] = np.minimum(bound[rows], distances.min(axis=1, where=own, initial=np.inf))
            distances[own] = np.inf
        else:
            meet(groups[other], distances.min(axis=0))
        meet(rows, distances.min(axis=1))
    return np.flatnonzero(nearest <= ROUNDING * np.maximum(repeat, CLEARLY_NEARER * bound))


def _among(model: "Recognizer", walks: Filed) -> Iterator[Misfit]:
    count, owners = len(walks.ids), walks.owners
    repeat = repeat_distance(model, Template(walks.embeddings[0], walks.sensor))
    step = max(1, DISTANCES_AT_ONCE // count)
    suspects = _suspects(model, walks, repeat)
    for start in range(0, len(suspects), step):
        rows = suspects[start : start + step]
        distances = model.distance(walks.embeddings[rows], walks.embeddings)
        distances[np.arange(len(rows)), rows] = np.inf
        nearest, near = owners[distances.argmin(axis=1)], distances.min(axis=1)
        distances[owners == nearest[:, None]] = np.inf
        next_nearest = distances.min(axis=1)
        # With no third walk to measure by, only a copy tells.
        clear = (near <= repeat) | (np.isfinite(next_nearest) & (near < CLEARLY_NEARER * next_nearest))
        for place in np.flatnonzero(clear & (nearest != owners[rows])):
            row, ratio = rows[place], near[place] / max(next_nearest[place], 1e-12)
            name, fits = walks.names[owners[row]], walks.names[nearest[place]]
            yield Misfit(name, int(walks.ids[row]), walks.sensor.value, fits, round(float(ratio), 2))
