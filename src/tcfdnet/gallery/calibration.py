"""How near a site's strangers come, from labelled walks. It serves where too few are enrolled to show that."""

from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.gallery.evidence import DEFAULT_RATE, Calibration
from tcfdnet.gallery.index import Shelf
from tcfdnet.scoring.tail import Tail, closeness
from tcfdnet.walk import Modality, direction

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

LEAST_PEOPLE = 10
TAIL_SHARE, LEAST_TAIL = 0.025, 15  # the closest pairs of people, from which the rest is extrapolated
PEOPLE_A_COUNT = 2  # pairs share people, so the slope is only as sure as if one pair in this many people were seen


@dataclass(frozen=True)
class Calibrated:
    people: int
    different_pairs: int
    same_pairs: int
    same_pairs_passed: float | None  # percent, one to one at the default false match rate


def fit_calibration(model: "Recognizer", shelves: dict[Modality, Shelf]) -> tuple[Calibration, dict[str, Calibrated]]:
    """Each direction whose sensors both saw enough people."""
    usable = [shelf.sample for shelf in shelves.values() if len(shelf.people) >= LEAST_PEOPLE]
    fits = {direction(a.sensor, b.sensor): _fit(model, a, b) for a, b in product(usable, repeat=2)}
    return {key: tail for key, (tail, _) in fits.items()}, {key: result for key, (_, result) in fits.items()}


def _fit(model: "Recognizer", probes: Shelf, enrolled: Shelf) -> tuple[Tail, Calibrated]:
    """Two people count once, by their nearest walks, so more walks of them never make strangers seem rarer."""
    distances = model.distance(probes.embeddings, enrolled.embeddings)
    by_person, others = probes.nearest(enrolled.nearest(distances).T).T, probes.people[:, None] != enrolled.people
    same = probes.owners()[:, None] == enrolled.owners()
    if probes is enrolled:
        others, same = np.triu(others), np.triu(same, 1)
    different, people = closeness(by_person[others]), min(len(probes.people), len(enrolled.people))
    tail = Tail.fit(different, max(round(TAIL_SHARE * len(different)), LEAST_TAIL))
    tail = replace(tail, count=min(tail.count, people // PEOPLE_A_COUNT))
    genuine = tail.rarity(closeness(distances[same]))
    passed = 100 * float(np.mean(genuine >= -np.log10(DEFAULT_RATE))) if len(genuine) else None
    return tail, Calibrated(people, len(different), len(genuine), passed)
