"""Whether two walks are by one person."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tcfdnet.gallery import evidence
from tcfdnet.gallery.evidence import DEFAULT_RATE, LEAST_PEOPLE, Site, TooThin
from tcfdnet.gallery.template import Template
from tcfdnet.walk import Modality

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

# With nothing known of a site, close strangers are taken to be this many times commoner than in the cohort.
# That covered a simulated site with kinds of body and gait that the model had never seen.
CROWDING = 30


@dataclass(frozen=True)
class Verification:
    same: bool | None  # None where the evidence is too thin to say
    score: float
    chance: float | None
    reason: str


def verify(
    model: "Recognizer", first: Template, second: Template, site: Site | None = None, fmr: float = DEFAULT_RATE
) -> Verification:
    """The same person, if different people would match as well in under `fmr` of comparisons.

    Each walk takes a turn as the probe and the worse result counts, so their order does not matter.
    """
    evidence.check_rate(fmr)
    site, orders = site or Site(), [(first, second), (second, first)]
    apart = evidence.apart(model, first, second)
    score = min(float(evidence.scores(model, a.embedding, apart, b.modality)[0]) for a, b in orders)
    chances = [chance for order in orders if (chance := site.calibrated_chance(model, *order)) is not None]
    try:
        chance = max(chances or _uncalibrated(model, site, orders, score))
    except TooThin as doubt:
        return Verification(None, score, None, str(doubt))
    return Verification(chance <= fmr, score, chance, evidence.explain(chance, fmr, "comparisons"))


def _uncalibrated(
    model: "Recognizer", site: Site, orders: list[tuple[Template, Template]], score: float
) -> list[float]:
    chances = []
    for (probe, other), which in zip(orders, ["The first walk", "The second walk"], strict=True):
        evidence.require_detail(probe, which)
        shelf = site.shelves.get(other.modality)
        if shelf and len(shelf.people) >= LEAST_PEOPLE:
            chances.append(evidence.uncalibrated_chance(model, probe, other, shelf.sample[1]))
    if not chances and not len(evidence.cohort_of(model, Modality.CAMERA)):
        raise TooThin("This model has no cohort of strangers to judge by. Give a gallery of the site with --gallery.")
    return chances or [min(1.0, CROWDING * 10 ** -max(score, 0))]
