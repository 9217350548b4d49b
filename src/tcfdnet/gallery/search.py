"""Ranking people against a probe, and deciding whether the first may be named."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.gallery.comparison import weighed
from tcfdnet.gallery.evidence import (
    LEAST_PEOPLE,
    Site,
    chance_of,
    check_rate,
    explain,
    pair_rarity,
    strangers_at,
    withheld,
)
from tcfdnet.gallery.index import Shelf
from tcfdnet.gallery.template import Template
from tcfdnet.scoring.lead import RUNNERS_UP
from tcfdnet.scoring.tail import TINY, closeness

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

LOOKALIKES = 10
TWO_PEOPLE = "Two people match about equally well. One may be enrolled under two names."


@dataclass(frozen=True)
class Ranking:
    scores: dict[int, float]  # by person number, best first; x stands for a chance of one in 10^x
    named: int | None
    chance: float | None
    reason: str
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Standings:
    """The nearest people on one shelf, nearest first."""

    people: np.ndarray
    scores: np.ndarray
    doubt: str | None = None  # why they allow no decision
    margin: float = np.inf  # the score of the gap between the first two


def search(model: "Recognizer", site: Site, probe: Template | Sequence[Template], top: int, rate: float) -> Ranking:
    """People are ranked by their nearest walk, and every walk is compared. Several probes are one pass."""
    check_rate(rate)
    given = [probe] if isinstance(probe, Template) else probe
    usable = [one for one in given if not one.fault]
    if not (probes := [one for one in usable if not one.defect] or usable[:1]):
        return Ranking({}, None, None, f"The walk cannot be used: {given[0].fault}.")
    if not site.shelves:
        return Ranking({}, None, None, "The gallery is empty.")
    shelves = [_standings(model, site, shelf, probes, max(top, 2)) for shelf in site.shelves.values()]
    # Each sensor's walks give a stranger another try.
    tries = np.log10(max(sum(shelf.doubt is None for shelf in shelves), 1))
    best: dict[int, tuple[float, Standings]] = {}
    for shelf in shelves:
        scores = withheld(shelf.scores, rate) if shelf.doubt else shelf.scores - tries
        for person, score in zip(shelf.people.tolist(), scores.tolist(), strict=True):
            if person not in best or score > best[person][0]:
                best[person] = score, shelf
    people = sorted(best, key=lambda person: -best[person][0])
    scores, source = np.array([best[person][0] for person in people]), best[people[0]][1]
    doubt = source.doubt
    if (
        len(people) > 1
        and chance_of(scores[1]) <= rate
        and (best[people[1]][1] is not source or chance_of(source.margin) > rate)
    ):
        scores, doubt = withheld(scores, rate), TWO_PEOPLE
    ranked, chance = dict(zip(people[:top], scores.tolist(), strict=False)), chance_of(float(scores[0]))
    if doubt:
        return Ranking(ranked, None, None, doubt)
    return Ranking(ranked, people[0] if chance <= rate else None, chance, explain(float(scores[0]), rate, "searches"))


def _standings(model: "Recognizer", site: Site, shelf: Shelf, probes: Sequence[Template], count: int) -> Standings:
    # Averaging steadies a stranger's lead, so several probes are judged as the one whose strangers lead by most.
    probe = max(probes, key=lambda one: one.modality is shelf.sensor)
    to_walks = np.prod([shelf.distances(model, one) for one in probes], axis=0) ** (1 / len(probes))
    odds = np.prod([shelf.odds(one) for one in probes], axis=0) ** (1 / len(probes)) if shelf.compared else None
    ranked = to_walks if odds is None else weighed(to_walks, odds)
    to_people = shelf.nearest(ranked)
    places = _nearest(to_people, max(count, LEAST_PEOPLE))
    people, distances = shelf.people[places], to_people[places]
    walks = shelf.walks_of(places[0])
    row = walks.start + int(ranked[walks].argmin())
    leader = shelf.template(row)

    others, doubt = to_people if odds is None else shelf.nearest(to_walks), None
    if shared_defect(probe, leader):
        others = shelf.nearest(np.where(shelf.seen_like(leader), to_walks, np.inf))
        doubt = (
            f"The walk {probe.defect}, and the nearest enrolled walk may be near for that reason alone. "
            f"Enrol {LEAST_PEOPLE} people or more who were seen in that way, or enrol this person again in full view."
        )
    nearest = _nearest(others, LEAST_PEOPLE)
    runners_up = others[nearest[(nearest != places[0]) & np.isfinite(others[nearest])]][:RUNNERS_UP]
    if len(runners_up) == RUNNERS_UP:
        strangers = strangers_at(model, shelf, probe.modality)
        margin = float(strangers.gap_rarity(-np.diff(closeness(distances[:2])))[0])
        scores = strangers.rarity(distances * (to_walks[row] / max(distances[0], TINY)), runners_up)
        return Standings(
            people, scores + (0 if odds is None else stature_score(odds[row], odds, to_walks)), None, margin
        )
    tries = np.log10(len(shelf.people))
    if not doubt and (rarities := _among_few(model, site, shelf, probe)) is not None:
        scores = -shelf.nearest(-rarities)[places]
        order = np.argsort(-scores, kind="stable")
        return Standings(people[order], scores[order] - tries, None, 0)
    doubt = doubt or (
        f"With {len(shelf.people)} enrolled by {shelf.sensor}, there is no telling how alike strangers are here."
        f" Enrol {LEAST_PEOPLE} people or more, survey the sensor, or run tcfdnet gallery calibrate."
    )
    return Standings(people, pair_rarity(model, probe, shelf.sensor, distances) - tries, doubt)


def _nearest(distances: np.ndarray, count: int) -> np.ndarray:
    places = np.argpartition(distances, min(count, len(distances) - 1))[:count]
    return places[np.lexsort((places, distances[places]))]


def stature_score(own: float, odds: np.ndarray, distances: np.ndarray) -> float:
    """What a walk's stature adds to its score: its odds over the mean of the walks that look most like the probe.

    A stranger's chance is shared out by those weights, as in a weighted Bonferroni test, and so does not grow.
    """
    return float(np.log10(own / np.mean([own, *odds[_nearest(distances, LOOKALIKES)]])))


def _among_few(model: "Recognizer", site: Site, shelf: Shelf, probe: Template) -> np.ndarray | None:
    """Each walk's rarity by a calibration, or else by the surveys. Stature can then only count against a match."""
    if tail := site.calibrated(probe.modality, shelf.sensor):
        distances = model.distance(probe.embedding[None], shelf.embeddings)[0]
        return tail.rarity(closeness(weighed(distances, shelf.odds(probe).clip(max=1))))
    return shelf.compared.rarities(probe, model.metric) if shelf.compared else None


def shared_defect(probe: Template, enrolled: Template) -> bool:
    """Whether the two may be alike for how they were seen. A walk that was enrolled unjudged may be partial."""
    unjudged = enrolled.whole is None and (probe.whole or 1) < 1
    return bool(probe.defect and (enrolled.defect or unjudged))
