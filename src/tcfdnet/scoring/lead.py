"""How far the nearest person leads the next few, and how often a stranger's nearest would lead as far.

Near a probe, the share of people within a distance grows as a power of that distance. The gaps between the logarithms
of the nearest distances are then independent and exponential, however alike a site's people are and however many.
A stranger's lead therefore follows one law, up to a scale that the site's own people reveal.
"""

from dataclasses import dataclass

import numpy as np

from tcfdnet.scoring.tail import closeness

RUNNERS_UP = 4
# The lead is the sum of the first four gaps with these weights, in units of the first gap's mean.
_WEIGHTS = (1 - np.arange(RUNNERS_UP) / RUNNERS_UP) / np.arange(1, RUNNERS_UP + 1)
_MEAN_LEAD, _TAIL_FACTOR = _WEIGHTS.sum(), 1 / np.prod(1 - _WEIGHTS[1:])
ISOLATION_SHARE = 0.5


@dataclass(frozen=True)
class Strangers:
    """What a stranger's search looks like on average, in `closeness`."""

    lead: float
    runners_up: float
    margin: float = 0  # taken off every rarity

    @classmethod
    def among(cls, distances: np.ndarray) -> "Strangers":
        """From strangers' distances (searches, people). Those that do not count are infinite."""
        nearest = closeness(np.sort(distances, axis=1)[:, : RUNNERS_UP + 1])
        nearest = nearest[:, np.isfinite(nearest).all(axis=0)]
        runners_up = nearest[:, 1:].mean(axis=1)
        return cls(max(float(np.mean(nearest[:, 0] - runners_up)), 1e-6), float(np.median(runners_up)))

    def rarity(self, distances: np.ndarray, runners_up: np.ndarray) -> np.ndarray:
        """x for each of `distances`, where one stranger's search in 10^x has a person as far ahead of `runners_up`.

        A probe that is far from all the runners-up was seen in some unusual way, and would be near anyone else who
        was. So part of that isolation does not count toward a lead.
        """
        level = closeness(runners_up).mean()
        level += ISOLATION_SHARE * max(self.runners_up - level, 0)
        return self.gap_rarity(closeness(distances) - level) - np.log10(_TAIL_FACTOR) - self.margin

    def gap_rarity(self, gaps: np.ndarray) -> np.ndarray:
        """Likewise for the gap between the nearest two alone."""
        return gaps * _MEAN_LEAD / self.lead / np.log(10)
