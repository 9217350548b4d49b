"""What strangers look like, on a site and in a model's cohort. docs/identifying.md gives the reasoning."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.index import SITE_SAMPLE, Shelf
from tcfdnet.gallery.template import Template
from tcfdnet.scoring.lead import RUNNERS_UP, Strangers
from tcfdnet.scoring.tail import Tail, closeness
from tcfdnet.walk import Modality, direction

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

DEFAULT_RATE = 0.01
LEAST_PEOPLE = RUNNERS_UP + 1
LEAST_COHORT = 20
COHORT_SEARCHES = 1000


class Caution(NamedTuple):
    """How far the cohort is trusted for one pair of sensors. Set on real and simulated sets: see the measurements."""

    weight: int  # it counts for as much as this many of the site's people
    margin: float  # off a search's score
    crowding: float  # on an unknown site, near strangers are taken to be this many times commoner than in it


# Walks by one sensor may share its view and its errors, which walks by two cannot. Between LiDAR walks, stature alone
# can put the runners-up far away, so that long leads are commoner than their law says.
CAUTIONS = {(Modality.CAMERA,) * 2: Caution(7, 0, 1500), (Modality.LIDAR,) * 2: Caution(7, 0.35, 300)}
ACROSS_SENSORS = Caution(150, 0, 13)

Calibration = dict[str, Tail]  # the closeness of this site's strangers, by direction

_cohorts: "WeakKeyDictionary[Recognizer, dict[tuple[Modality, Modality, int], Strangers]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Site:
    """What is known of the people who pass these sensors."""

    shelves: dict[Modality, Shelf] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=dict)

    def calibrated(self, probe: Modality, enrolled: Modality) -> Tail | None:
        return self.calibration.get(direction(probe, enrolled))


def check_rate(rate: float) -> None:
    if not 0 < rate <= 0.5:
        raise TcfdnetError(f"The false-positive rate is a share above 0 and up to 0.5, such as 0.01, not {rate:g}.")


def has_cohort(model: "Recognizer", *sensors: Modality) -> bool:
    return all(len(model.cohort.get(sensor, ())) >= LEAST_COHORT for sensor in sensors)


def strangers_at(model: "Recognizer", shelf: Shelf, probe: Modality) -> Strangers:
    """Each enrolled person searches the others as a stranger, and the cohort steadies what that shows.

    Those searches are within one sensor. They say less of searches by the other, and nothing of how near those come.
    """
    size, own = min(len(shelf.people), SITE_SAMPLE), shelf.strangers(model.metric)
    weight, margin, _ = CAUTIONS.get((probe, shelf.sensor), ACROSS_SENSORS)
    runners_up = own.runners_up if probe is shelf.sensor else -np.inf
    if not has_cohort(model, probe, shelf.sensor):
        return Strangers(
            own.lead * (1 + 1.5 / size**0.5), runners_up, margin
        )  # so few may show too small a lead by luck
    usual = _in_cohort(model, probe, shelf.sensor, size).lead
    ratio = own.lead / _in_cohort(model, shelf.sensor, shelf.sensor, size - 1).lead
    return Strangers(usual * (weight + size * ratio) / (weight + size), runners_up, margin)


def _in_cohort(model: "Recognizer", probe: Modality, enrolled: Modality, size: int) -> Strangers:
    """Searches of galleries of `size` cut from the cohort, made once and kept for as long as the model is."""
    known, key = _cohorts.setdefault(model, {}), (probe, enrolled, size)
    if key not in known:
        people = model.cohort[enrolled]
        galleries = max(len(people) // size, 1)
        distances = model.distance(model.cohort[probe][: -(-COHORT_SEARCHES // min(galleries, 8))], people)
        np.fill_diagonal(distances, np.inf)  # row i is one person in both
        searches = distances[:, : galleries * size].reshape(-1, min(size, len(people)))
        known[key] = Strangers.among(searches[np.isfinite(searches).all(axis=1) | (size > 2 * LEAST_PEOPLE)])
    return known[key]


def pair_rarity(model: "Recognizer", probe: Template, enrolled: Modality, distances: np.ndarray) -> np.ndarray:
    """x for each distance, where one stranger in 10^x would come as near on a site of which nothing is known."""
    if not has_cohort(model, enrolled):
        return closeness(distances)
    cohort = closeness(model.distance(probe.embedding[None], model.cohort[enrolled])[0])
    crowding = CAUTIONS.get((probe.modality, enrolled), ACROSS_SENSORS).crowding
    return Tail.fit(cohort, len(cohort) // 10).rarity(closeness(distances)) - np.log10(crowding)


def chance_of(score: float) -> float:
    return 10 ** -max(score, 0.0)


def explain(score: float, rate: float, tries: str) -> str:
    """The verdict, and then the one number that gave it."""
    chance, needed = chance_of(score), -np.log10(rate)
    often = "under 0.01% of" if chance < 1e-4 else f"about {100 * chance:.2g}% of" if chance <= 0.5 else "most"
    return (
        f"{'Close enough' if chance <= rate else 'Not close enough'}: a stranger would match this well in {often} "
        f"{tries}, and the limit is {100 * rate:g}% (score {np.floor(100 * score) / 100:.2f}; {needed:.3g} is needed)."
    )


def withheld(scores: np.ndarray, rate: float) -> np.ndarray:
    """Scores that allow no decision, lowered together until the best is under what a name needs."""
    return scores - max(scores.max() + np.log10(2 * rate), 0)
