"""Whether two walks are by one person."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.gallery import evidence
from tcfdnet.gallery.comparison import Compared, Surveys, weighed
from tcfdnet.gallery.evidence import DEFAULT_RATE, LEAST_PEOPLE, Site
from tcfdnet.gallery.search import shared_defect
from tcfdnet.gallery.template import Template
from tcfdnet.scoring.lead import RUNNERS_UP
from tcfdnet.scoring.tail import closeness

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

UNSEEN_DEFECT = 1.0  # off the score where one walk has a defect, which the judge may have missed in the other
MOST_ISOLATION = 0.75  # in strangers' leads; a walk further than this from a site's people is not of that site


@dataclass(frozen=True)
class Verification:
    same: bool | None  # None where the evidence is too thin to say
    score: float  # x stands for a chance of one in 10^x
    chance: float | None
    reason: str
    warnings: list[str] = field(default_factory=list)


def verify(
    model: "Recognizer",
    first: Template,
    second: Template,
    site: Site | None = None,
    fmr: float = DEFAULT_RATE,
    surveys: Surveys | None = None,
) -> Verification:
    """The same person, if different people would match as well in under `fmr` of comparisons.

    Each walk takes a turn as the probe and the worse result counts, so their order does not matter.
    """
    evidence.check_rate(fmr)
    for walk, which in (first, "first"), (second, "second"):
        if walk.fault:
            return Verification(None, 0.0, None, f"The {which} walk cannot be used: {walk.fault}.")
    site, orders = site or Site(), [(first, second), (second, first)]
    apart = model.distance(first.embedding[None], second.embedding[None])[0]
    surveyed, by_surveys = apart, None
    if surveys and (first.survey or second.survey):
        compared = Compared.of(surveys, second)
        against = compared.odds(first).clip(max=1)  # two walks alone cannot show how common their stature is
        apart, surveyed = weighed(apart, against), weighed(compared.distances(first, model.metric), against)
        if surveys.strangers(second.survey) and not (first.defect and second.defect):
            by_surveys = compared.rarities(first, model.metric)
    on_site = [_on_site(model, site, *order, surveyed) for order in orders if order[1].modality in site.shelves]
    if (scores := [score for score in on_site if score is not None]) and len(scores) == len(on_site):
        score = min(scores)
    elif by_surveys is not None:
        score = float(by_surveys[0])
    else:
        score = min(float(evidence.pair_rarity(model, a, b.modality, apart)[0]) for a, b in orders)
        if doubt := _doubt(model, first, second):
            return Verification(None, float(evidence.withheld(np.array(score), fmr)), None, doubt)
        # A calibration can only ask for more: nothing says that these two walks are of its site.
        tails = filter(None, (site.calibrated(a.modality, b.modality) for a, b in orders))
        score = min([score, *(float(tail.rarity(closeness(apart))[0]) for tail in tails)])
    if first.modality is second.modality and bool(first.defect) != bool(second.defect):
        score -= UNSEEN_DEFECT
    chance = evidence.chance_of(score)
    return Verification(chance <= fmr, score, chance, evidence.explain(score, fmr, "comparisons"))


def _doubt(model: "Recognizer", first: Template, second: Template) -> str | None:
    if first.defect and second.defect:
        return (
            f"The first walk {first.defect}, and so may be near the second for that reason alone. "
            f"Give a gallery of {LEAST_PEOPLE} people or more who were seen in that way, with --gallery."
        )
    if not evidence.has_cohort(model, first.modality, second.modality):
        return "This model has no cohort of strangers to judge by. Give a gallery of the site with --gallery."
    return None


def _on_site(model: "Recognizer", site: Site, probe: Template, other: Template, apart: np.ndarray) -> float | None:
    """The score of `other` as one more person of the gallery, or `None` if its people are no guide."""
    shelf = site.shelves[other.modality]
    to_walks = shelf.distances(model, probe)
    if shared_defect(probe, other):
        to_walks[~shelf.seen_like(other)] = np.inf
    distances = np.sort(shelf.nearest(to_walks))
    distances = distances[np.isfinite(distances)]
    if len(distances) < LEAST_PEOPLE:
        return None
    strangers = evidence.strangers_at(model, shelf, probe.modality)
    if evidence.chance_of(float(strangers.rarity(distances[:1], distances[1:LEAST_PEOPLE])[0])) <= DEFAULT_RATE:
        distances = distances[1:]  # the probe's own person is enrolled, and is no stranger
    runners_up = distances[:RUNNERS_UP]
    # Whether the walks are of this site is told from the one that the shelf's own sensor saw.
    around = np.sort(shelf.nearest(model.distance(other.embedding[None], shelf.embeddings)[0]))[1:LEAST_PEOPLE]
    own = evidence.strangers_at(model, shelf, shelf.sensor)
    if own.runners_up - closeness(around).mean() > MOST_ISOLATION * own.lead:
        return None
    lead, rank = max(float(strangers.rarity(apart, runners_up)[0]), 0), 1 + np.searchsorted(distances, apart[0])
    return float(lead + np.log10((len(distances) + 1) / rank))
