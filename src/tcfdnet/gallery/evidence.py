"""Scores, and the chance that a stranger would do as well. docs/identifying.md gives the reasoning."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.index import Shelf
from tcfdnet.gallery.template import Template
from tcfdnet.scoring.distance import distance
from tcfdnet.scoring.outlier import Crowd, centred_directions, chance_of_standing_out
from tcfdnet.scoring.tail import Tail, closeness
from tcfdnet.walk import Modality, direction

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

DEFAULT_RATE = 0.01
LEAST_PEOPLE = 5  # of one sensor, to stand in for a site's strangers
LEAST_COHORT = 20
# Below these, so few people match their own walks that too many of the names given would be false.
LEAST_DETAIL = {Modality.CAMERA: (48, "pixels tall"), Modality.LIDAR: (128, "points a scan")}

Calibration = dict[str, Tail]  # the closeness of this site's strangers, by direction

_crowds: "WeakKeyDictionary[Recognizer, dict[tuple[Modality, Modality], Crowd]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Site:
    """What is known of the people who pass these sensors."""

    shelves: dict[Modality, Shelf] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=dict)

    def calibrated_chance(self, model: "Recognizer", probe: Template, other: Template) -> float | None:
        """That one stranger would come as close to `probe` as `other`, if that direction is calibrated."""
        tail = self.calibration.get(direction(probe.modality, other.modality))
        return tail.chance(closeness(apart(model, probe, other))[0]) if tail else None


class TooThin(Exception):
    """The evidence allows no decision; the message says why."""


def check_rate(rate: float) -> None:
    if not 0 < rate <= 0.5:
        raise TcfdnetError(f"The false-positive rate is a share above 0 and up to 0.5, such as 0.01, not {rate:g}.")


def apart(model: "Recognizer", first: Template, second: Template) -> np.ndarray:
    return distance(first.embedding[None], second.embedding[None], model.metric)[0]


def cohort_of(model: "Recognizer", sensor: Modality) -> np.ndarray:
    usable = all(len(model.cohort.get(each, ())) >= LEAST_COHORT for each in Modality)
    return model.cohort[sensor] if usable else np.empty((0, *model.shape), np.float32)


def scores(model: "Recognizer", probe: np.ndarray, distances: np.ndarray, enrolled: Modality) -> np.ndarray:
    """Distances from `probe` to walks of one sensor, on a scale that all probes and both sensors share."""
    cohort = cohort_of(model, enrolled)
    if not len(cohort):
        return closeness(distances)
    strangers = closeness(distance(probe[None], cohort, model.metric)[0])
    return Tail.fit(strangers, len(cohort) // 10).rarity(closeness(distances))


def uncalibrated_chance(model: "Recognizer", probe: Template, other: Template, people: np.ndarray) -> float:
    """That one stranger would resemble `probe` as `other` does, judging by `people` seen as `other` was."""
    cohort = _crowd_of(model, probe.modality, other.modality)
    return chance_of_standing_out(probe.embedding, np.concatenate([other.embedding[None], people]), cohort)


def _crowd_of(model: "Recognizer", probe: Modality, enrolled: Modality) -> Crowd | None:
    """The model's cohort, fitted once for each direction and kept for as long as the model is."""
    fitted, sensors = _crowds.setdefault(model, {}), (probe, enrolled)
    if sensors not in fitted and len(cohort_of(model, probe)):
        fitted[sensors] = Crowd(*(centred_directions(cohort_of(model, sensor)) for sensor in sensors))
    return fitted.get(sensors)


def require_detail(walk: Template, what: str) -> None:
    least, unit = LEAST_DETAIL[walk.modality]
    if walk.detail is not None and walk.detail < least:
        raise TooThin(f"{what} is too coarse to judge uncalibrated: {walk.detail:.0f} {unit}; {least} are needed.")


def explain(chance: float, rate: float, tries: str) -> str:
    often = "under 0.01% of" if chance < 1e-4 else f"about {100 * chance:.2g}% of" if chance <= 0.5 else "most"
    return f"A stranger would match this well in {often} {tries}; the limit is {100 * rate:g}%."
