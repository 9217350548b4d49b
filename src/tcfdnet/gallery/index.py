"""A gallery's embeddings in memory, arranged for exact search."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.comparison import Compared, Surveys
from tcfdnet.gallery.template import Template
from tcfdnet.scoring.distance import Metric, distance
from tcfdnet.scoring.lead import Strangers
from tcfdnet.scoring.ranking import nearest_of_each
from tcfdnet.walk import Modality

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

SITE_SAMPLE = 300
WALKS_SAMPLED = 6  # of each person
# Walks were seen alike if they are this near in wholeness, and within this factor in detail.
WHOLE_SLACK, DETAIL_FACTOR = 0.12, 2.5


@dataclass(frozen=True)
class Shelf:
    """One modality's walks, with each person's next to one another."""

    sensor: Modality
    embeddings: np.ndarray  # (walks, parts, dim)
    details: np.ndarray  # (walks,), NaN where unknown
    wholes: np.ndarray  # likewise
    people: np.ndarray  # (people,) person numbers
    starts: np.ndarray  # (people + 1,) where each person's walks begin
    compared: Compared | None = None  # where the gallery has surveys
    _strangers: dict[Metric, Strangers] = field(default_factory=dict)

    @cached_property
    def sample(self) -> "Shelf":
        """Enough people and walks to describe the site."""
        places = _evenly(len(self.people), SITE_SAMPLE)
        rows = np.concatenate(
            [self.starts[p] + _evenly(self.starts[p + 1] - self.starts[p], WALKS_SAMPLED) for p in places]
        )
        owners = self.people[np.searchsorted(self.starts, rows, side="right") - 1]
        return shelve(self.sensor, self.embeddings[rows], owners, self.details[rows], self.wholes[rows])

    def strangers(self, metric: Metric) -> Strangers:
        """How its own people fare when each searches the others, with their first walk and with their last."""
        if metric not in self._strangers:
            sample = self.sample
            rows = np.r_[sample.starts[:-1], sample.starts[1:] - 1]
            distances = sample.nearest(distance(sample.embeddings[rows], sample.embeddings, metric))
            distances[sample.owners()[rows, None] == sample.people] = np.inf
            self._strangers[metric] = Strangers.among(distances)
        return self._strangers[metric]

    def distances(self, model: "Recognizer", probe: Template) -> np.ndarray:
        """To each walk, without the sensors' means where surveys give them."""
        if self.compared is None:
            return model.distance(probe.embedding[None], self.embeddings)[0]
        return self.compared.distances(probe, model.metric)

    def odds(self, probe: Template) -> np.ndarray:
        """How many times likelier its stature makes each walk to be the probe's person's."""
        return self.compared.odds(probe) if self.compared else np.ones(len(self.embeddings), np.float32)

    def nearest(self, to_walks: np.ndarray) -> np.ndarray:
        """Map distances (..., walks) to each person's least, (..., people)."""
        return nearest_of_each(to_walks, self.starts[:-1])

    def seen_like(self, walk: Template) -> np.ndarray:
        """Which walks are about as whole and as detailed as `walk`. An unjudged one is like no other."""
        factors = np.nan_to_num(self.details / (walk.detail or np.nan), nan=1)
        as_whole = np.abs(self.wholes - (walk.whole or np.nan)) <= WHOLE_SLACK
        return as_whole & (factors <= DETAIL_FACTOR) & (factors >= 1 / DETAIL_FACTOR)

    def owners(self) -> np.ndarray:
        return np.repeat(self.people, np.diff(self.starts))

    def walks_of(self, place: int) -> slice:
        return slice(self.starts[place], self.starts[place + 1])

    def template(self, walk: int) -> Template:
        detail, whole = (
            None if np.isnan(value := column[walk]) else float(value) for column in (self.details, self.wholes)
        )
        return Template(self.embeddings[walk], self.sensor, detail, whole)


def _evenly(count: int, most: int) -> np.ndarray:
    return np.arange(min(count, most)) * count // min(count, most)


def shelve(
    sensor: Modality, embeddings: np.ndarray, owners: np.ndarray, details: np.ndarray, wholes: np.ndarray
) -> Shelf:
    """`owners` gives each walk's person, and is sorted."""
    people, starts = np.unique(owners, return_index=True)
    return Shelf(sensor, embeddings, details, wholes, people, np.append(starts, len(owners)))


def shelves_of(walks: Iterable[tuple[int, Template]]) -> dict[Modality, Shelf]:
    """From templates, each with its person's number. Those that cannot be used are left out."""
    shelves, usable = {}, sorted((walk for walk in walks if not walk[1].fault), key=lambda walk: walk[0])
    for sensor in Modality:
        if own := [
            (walk.embedding, owner, walk.detail, walk.whole) for owner, walk in usable if walk.modality is sensor
        ]:
            embeddings, owners, details, wholes = zip(*own, strict=True)
            shelves[sensor] = shelve(
                sensor, np.array(embeddings), np.array(owners), *np.array([details, wholes], float)
            )
    return shelves


def load_shelves(db: sqlite3.Connection, shape: tuple[int, int], surveys: Surveys) -> dict[Modality, Shelf]:
    numbers = ["detail", "whole", *(["survey", "stature", "stature_error"] if surveys.by_number else [])]
    row = np.dtype([("person", "i8"), *((name, "f8") for name in numbers), ("embedding", f"V{4 * np.prod(shape)}")])
    counts = db.execute(
        "SELECT modality, count(*), sum(length(embedding) != ?) FROM walks GROUP BY modality",
        [row["embedding"].itemsize],
    ).fetchall()
    shelves = {}
    for modality, count, damaged in counts:
        if damaged:
            raise TcfdnetError("The gallery is damaged: an embedding has the wrong size. Restore a backup.")
        query = f"SELECT person, {', '.join(numbers)}, embedding FROM walks WHERE modality = ? ORDER BY person"
        rows = np.fromiter(db.execute(query, [modality]), row, count)
        embeddings = rows["embedding"][:, None].view("<f4").reshape(count, *shape)
        shelf = shelve(Modality(modality), embeddings, rows["person"], rows["detail"], rows["whole"])
        if surveys.by_number:
            measures = np.nan_to_num(rows["survey"]).astype(int), rows["stature"], rows["stature_error"]
            shelf = replace(shelf, compared=Compared(surveys, shelf.sensor, embeddings, *measures))
        shelves[shelf.sensor] = shelf
    return shelves
