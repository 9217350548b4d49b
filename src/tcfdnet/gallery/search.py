"""Ranking people against a probe, and deciding whether the first may be named."""

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.gallery.evidence import (
    LEAST_PEOPLE,
    Site,
    TooThin,
    check_rate,
    explain,
    require_detail,
    scores,
    uncalibrated_chance,
)
from tcfdnet.gallery.index import Shelf
from tcfdnet.gallery.template import Template
from tcfdnet.scoring.distance import distance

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
    leaders = [_leaders(model, probe, shelf, max(top, 2)) for shelf in site.shelves.values()]
    best: dict[int, float] = {}
    for leader in sorted(chain(*leaders), key=lambda leader: -leader.score):
        if len(best) < top:
            best.setdefault(leader.person, leader.score)
    return Ranking(best, *_decide(model, site, probe, leaders, next(iter(best)), rate))


def _decide(
    model: "Recognizer", site: Site, probe: Template, leaders: list[list[_Leader]], person: int, rate: float
) -> tuple[int | None, float | None, str]:
    chances: dict[int, float] = {}
    doubts: dict[int, str] = {}
    sensors = set()
    for leader in chain(*(shelf[:2] for shelf in leaders)):
        try:
            chances[leader.person] = min(_chance(model, site, probe, leader), chances.get(leader.person, 1))
            sensors.add(leader.walk.modality)
        except TooThin as doubt:
            doubts.setdefault(leader.person, str(doubt))
    if person not in chances:
        return None, None, doubts[person]
    # Each sensor's walks give a stranger another try.
    chances = {someone: min(1.0, chance * len(sensors)) for someone, chance in chances.items()}
    chance = chances.pop(person)
    if chance <= rate and min(chances.values(), default=1) <= rate:
        return None, chance, "Two people match well enough to be named. One may be enrolled under two names."
    return person if chance <= rate else None, chance, explain(chance, rate, "searches")


def _leaders(model: "Recognizer", probe: Template, shelf: Shelf, count: int) -> list[_Leader]:
    distances = distance(probe.embedding[None], shelf.embeddings, model.metric)[0]
    nearest = np.minimum.reduceat(distances, shelf.starts[:-1])
    places = np.argpartition(nearest, min(count, len(nearest) - 1))[:count]
    places = places[np.lexsort((places, nearest[places]))]
    leaders = []
    for place, score in zip(places, scores(model, probe.embedding, nearest[places], shelf.sensor), strict=True):
        walks = shelf.walks_of(place)
        walk = shelf.template(walks.start + distances[walks].argmin())
        leaders.append(_Leader(int(shelf.people[place]), place, walk, float(score)))
    return leaders


def _chance(model: "Recognizer", site: Site, probe: Template, leader: _Leader) -> float:
    """That a stranger would match someone on `leader`'s shelf as well as the probe matches them."""
    shelf = site.shelves[leader.walk.modality]
    size, mean = len(shelf.people), Template(shelf.means(np.array([leader.place]))[0], shelf.sensor)
    if (chance := site.calibrated_chance(model, probe, mean)) is not None:
        return size * chance
    require_detail(probe, "The walk")
    require_detail(leader.walk, "The nearest enrolled walk")
    if size < LEAST_PEOPLE:
        raise TooThin(
            f"With {size} enrolled by {shelf.sensor}, there is no telling how alike strangers are here."
            f" Enrol {LEAST_PEOPLE} people or more, or run tcfdnet gallery calibrate."
        )
    places, means = shelf.sample
    return size * uncalibrated_chance(model, probe, mean, means[places != leader.place])
