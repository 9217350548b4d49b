"""A gallery's embeddings in memory, arranged for exact search."""

import math
import sqlite3
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.template import Template
from tcfdnet.walk import Modality

SITE_SAMPLE = 500


@dataclass(frozen=True)
class Shelf:
    """One sensor's walks, with each person's next to one another."""

    sensor: Modality
    embeddings: np.ndarray  # (walks, parts, dim)
    details: np.ndarray  # (walks,), NaN where unknown
    people: np.ndarray  # (people,) person numbers
    starts: np.ndarray  # (people + 1,) where each person's walks begin

    @cached_property
    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """The places and mean embeddings of enough people to describe the site."""
        places = evenly(len(self.people), SITE_SAMPLE)
        return places, self.means(places)

    def owners(self) -> np.ndarray:
        return np.repeat(self.people, np.diff(self.starts))

    def walks_of(self, place: int) -> slice:
        return slice(self.starts[place], self.starts[place + 1])

    def template(self, walk: int) -> Template:
        return Template(self.embeddings[walk], self.sensor, float(self.details[walk]))

    def means(self, places: np.ndarray) -> np.ndarray:
        """Some people's mean embeddings, which are steadier than any one walk's."""
        return np.stack([_mean(self.embeddings[self.walks_of(place)]) for place in places])


def evenly(count: int, most: int) -> np.ndarray:
    return np.arange(0, count, math.ceil(count / most))


def _mean(walks: np.ndarray) -> np.ndarray:
    """At the walks' own length: a shorter vector would lie nearer to everyone."""
    mean = walks.mean(axis=0)
    length = np.sqrt(np.vecdot(walks, walks)).mean(axis=0)
    return mean * (length / np.sqrt(np.vecdot(mean, mean)).clip(1e-12))[:, None]


def shelve(sensor: Modality, embeddings: np.ndarray, owners: np.ndarray, details: np.ndarray) -> Shelf:
    """`owners` gives each walk's person, and is sorted."""
    people, starts = np.unique(owners, return_index=True)
    return Shelf(sensor, embeddings, details, people, np.append(starts, len(owners)))


def load_shelves(db: sqlite3.Connection, shape: tuple[int, int]) -> dict[Modality, Shelf]:
    row = np.dtype([("person", "i8"), ("detail", "f8"), ("embedding", f"V{4 * shape[0] * shape[1]}")])
    counts = db.execute(
        "SELECT modality, count(*), sum(length(embedding) != ?) FROM walks GROUP BY modality",
        [row["embedding"].itemsize],
    ).fetchall()
    shelves = {}
    for modality, count, damaged in counts:
        if damaged:
            raise TcfdnetError("The gallery is damaged: an embedding has the wrong size. Restore a backup.")
        query = "SELECT person, detail, embedding FROM walks WHERE modality = ? ORDER BY person"
        rows = np.fromiter(db.execute(query, [modality]), row, count)
        embeddings = rows["embedding"][:, None].view("<f4").reshape(count, *shape)
        shelves[Modality(modality)] = shelve(Modality(modality), embeddings, rows["person"], rows["detail"])
    return shelves
