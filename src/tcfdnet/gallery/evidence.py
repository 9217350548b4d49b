"""Scores, and the chance that a stranger would do as well. docs/identifying.md gives the reasoning."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.gallery.index import Shelf
from tcfdnet.gallery.template import Template, lacks_detail
from tcfdnet.scoring.chance import Tail, closeness
from tcfdnet.scoring.distance import distance
from tcfdnet.walk import Modality

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

LEAST_PEOPLE = 5  # of one sensor, to stand in for a site's strangers
LEAST_COHORT = 20

Calibration = dict[str, Tail]  # strangers' scores on this site, by direction


@dataclass(frozen=True)
class Site:
    """What is known of the people who pass these sensors."""

    shelves: dict[Modality, Shelf] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=dict)


class TooThin(Exception):
    """The evidence allows no decision; the message says why."""


def direction(probe: Modality, enrolled: Modality) -> str:
    return f"{probe}_to_{enrolled}"


def cohort_of(model: "Recognizer", sensor: Modality) -> np.ndarray:
    cohort = model.cohort.get(sensor, ())
    return np.asarray(cohort) if len(cohort) >= LEAST_COHORT else np.empty((0, *model.shape), np.float32)


def scores(model: "Recognizer", probe: np.ndarray, distances: np.ndarray, enrolled: Modality) -> np.ndarray:
    """Distances from `probe` to walks of one sensor, on a scale that all probes and both sensors share."""
    cohort = cohort_of(model, enrolled)
    if not len(cohort):
        return closeness(distances)
    strangers = closeness(distance(probe[None], cohort, model.metric)[0])
    return Tail.fit(strangers, len(cohort) // 10).rarity(closeness(distances))


def require_detail(walk: Template, what: str) -> None:
    if lack := lacks_detail(walk):
        raise TooThin(f"{what} is too coarse to tell people apart: {lack}.")


def explain(chance: float, rate: float, tries: str) -> str:
    often = "under 0.01%" if chance < 1e-4 else "most" if chance > 0.5 else f"about {100 * chance:.2g}% of"
    often += " of" if chance < 1e-4 else ""
    return f"A stranger would match this well in {often} {tries}; the limit is {100 * rate:g}%."
