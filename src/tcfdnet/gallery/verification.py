"""Whether two walks are by one person."""

from dataclasses import dataclass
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
from tcfdnet.gallery.template import Template
from tcfdnet.scoring.chance import DEFAULT_RATE, any_of, check_rate
from tcfdnet.scoring.distance import distance
from tcfdnet.scoring.outlier import chance_of_standing_out

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

CROWDING = 30


@dataclass(frozen=True)
class Verification:
    same: bool | None  # None where the evidence is too thin to say
    score: float
    chance: float | None
    reason: str


def verify(
    model: "Recognizer",
    first: Template,
    second: Template,
    site: Site | None = None,
    fmr: float = DEFAULT_RATE,
) -> Verification:
    """The same person, if different people would match as well in under `fmr` of comparisons."""
    check_rate(fmr)
    apart = distance(first.embedding[None], second.embedding[None], model.metric)[0]
    orders = [
        (a, b, float(scores(model, a.embedding, apart, b.modality)[0]))
        for a, b in ((first, second), (second, first))
    ]
    score = min(score for _, _, score in orders)
    try:
        require_detail(first, "The first walk")
        require_detail(second, "The second walk")
        on_site = [
            chance for order in orders if site and (chance := _on_site(model, site, *order)) is not None
        ]
        chance = max(on_site) if on_site else _anywhere(model, first, second, score, fmr)
    except TooThin as doubt:
        return Verification(None, score, None, str(doubt))
    return Verification(chance <= fmr, score, chance, explain(chance, fmr, "comparisons"))


def _on_site(model: "Recognizer", site: Site, probe: Template, other: Template, score: float) -> float | None:
    if tail := site.calibration.get(direction(probe.modality, other.modality)):
        return any_of(float(tail.rarity(np.array(score))), 1)
    shelf = site.shelves.get(other.modality)
    if shelf is None or len(shelf.people) < LEAST_PEOPLE:
        return None
    people = np.concatenate([other.embedding[None], shelf.means(shelf.sample)])
    return chance_of_standing_out(probe.embedding, people, cohort_of(model, other.modality))


def _anywhere(model: "Recognizer", first: Template, second: Template, score: float, fmr: float) -> float:
    return any_of(score, CROWDING)
