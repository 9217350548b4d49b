"""Ranking people against a probe, and deciding whether the first may be named."""

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.gallery.evidence import (
    LEAST_PEOPLE,
    Site,
    TooThin,
    cohort_of,
    direction,
    explain,
    require_detail,
    scores,
)
from tcfdnet.gallery.index import Shelf
from tcfdnet.gallery.template import Template
from tcfdnet.scoring.chance import any_of, check_rate
from tcfdnet.scoring.distance import distance
from tcfdnet.scoring.outlier import chance_of_standing_out

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer


@dataclass(frozen=True)
class Ranking:
    scores: dict[int, float]  # by person number, best first
    named: int | None
    chance: float | None
    reason: str


@dataclass(frozen=True)
class _Leader:
    person: int
    place: int  # on the shelf
    walk: Template  # their nearest
    score: float


def search(model: "Recognizer", site: Site, probe: Template, top: int, rate: float) -> Ranking:
    """People are ranked by their nearest walk, and every walk is compared."""
    check_rate(rate)
    if not site.shelves:
        return Ranking({}, None, None, "The gallery is empty.")
    leaders = [_leaders(model, probe, shelf, top) for shelf in site.shelves.values()]
    best: dict[int, float] = {}
    for leader in sorted(chain(*leaders), key=lambda leader: -leader.score):
        if len(best) < top:
            best.setdefault(leader.person, leader.score)
    person = next(iter(best))

    chances, doubts = [], []
    for first, *_ in leaders:
        try:
            chance = _chance(model, site, probe, first)
            chances.append(chance if first.person == person else 1.0)
        except TooThin as doubt:
            doubts.append(str(doubt))
    if not chances:
        return Ranking(best, None, None, " ".join(dict.fromkeys(doubts)))
    chance = min(1.0, min(chances) * len(chances))  # each sensor's walks give a stranger another try
    return Ranking(best, person if chance <= rate else None, chance, explain(chance, rate, "searches"))


def _leaders(model: "Recognizer", probe: Template, shelf: Shelf, count: int) -> list[_Leader]:
    distances = distance(probe.embedding[None], shelf.embeddings, model.metric)[0]
    nearest = np.minimum.reduceat(distances, shelf.starts[:-1])
    places = np.argpartition(nearest, min(count, len(nearest) - 1))[:count]
    places = places[np.lexsort((places, nearest[places]))]
    leaders = []
    for place, score in zip(
        places, scores(model, probe.embedding, nearest[places], shelf.sensor), strict=True
    ):
        walks = shelf.walks_of(place)
        walk = shelf.template(walks.start + distances[walks].argmin())
        leaders.append(_Leader(int(shelf.people[place]), place, walk, float(score)))
    return leaders


def _chance(model: "Recognizer", site: Site, probe: Template, first: _Leader) -> float:
    """That a stranger would match someone on `first`'s shelf as well as the probe matches them."""
    shelf = site.shelves[first.walk.modality]
    require_detail(probe, "The walk")
    require_detail(first.walk, "The nearest enrolled walk")
    if tail := site.calibration.get(direction(probe.modality, shelf.sensor)):
        return any_of(float(tail.rarity(np.array(first.score))), len(shelf.embeddings))
    size = len(shelf.people)
    if size < LEAST_PEOPLE:
        raise TooThin(
            f"With {size} enrolled by {shelf.sensor}, there is no telling how alike strangers are here."
            f" Enrol {LEAST_PEOPLE} people or more, or run tcfdnet gallery calibrate."
        )
    people = shelf.means(np.append(first.place, shelf.sample[shelf.sample != first.place]))
    return min(1.0, size * chance_of_standing_out(probe.embedding, people, cohort_of(model, shelf.sensor)))
