"""How likely a stranger is to come as close as a candidate did.

Near a probe, the share of strangers within a distance grows as a power of that distance, the power being the
number of ways in which the model tells people apart. So the nearest few strangers are enough to estimate
shares far smaller than one in their number, whatever the model and the scale of its distances.
"""

from dataclasses import dataclass

import numpy as np

TINY = 1e-6  # distances below this are rounding error


def closeness(distances: np.ndarray) -> np.ndarray:
    """On this scale, a power of the distance is a straight line."""
    return -np.log10(np.maximum(distances, TINY), dtype=float)


@dataclass(frozen=True)
class Tail:
    """A `share` of strangers score above `knee`, by `excess` on average; `count` of them were seen."""

    share: float
    knee: float
    excess: float
    count: int

    @classmethod
    def fit(cls, strangers: np.ndarray, count: int) -> "Tail":
        """Hill's estimate, from the highest `count` of some strangers' scores."""
        knee, *above = np.partition(strangers, -count - 1)[-count - 1 :]
        return cls((count + 1) / (len(strangers) + 1), float(knee), max(float(np.mean(above) - knee), TINY), count)

    def rarity(self, scores: np.ndarray) -> np.ndarray:
        """x, where one stranger in 10^x is expected to score as high. It keeps the scores' order.

        Above the knee this is the exponential law averaged over our doubt about its slope (a Lomax law),
        which is exact for any `count`. Below it, the line is continued only for the sake of ranking.
        """
        beyond = (scores - self.knee) / self.excess
        nats = self.count * np.log1p(np.maximum(beyond, 0) / self.count) + np.minimum(beyond, 0)
        return nats / np.log(10) - np.log10(self.share)
