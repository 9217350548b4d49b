"""How likely a stranger is to come as close as a candidate did.

Near a probe, the share of strangers within a distance grows as a power of that distance, the power being the
number of ways in which the model tells people apart. So the nearest few strangers are enough to estimate
shares far smaller than one in their number, whatever the model and the scale of its distances.
"""

from dataclasses import dataclass, replace

import numpy as np

from tcfdnet.errors import TcfdnetError

DEFAULT_RATE = 0.01
TINY = 1e-6  # distances below this are rounding error


def check_rate(rate: float) -> None:
    if not 0 < rate <= 0.5:
        raise TcfdnetError(
            f"The false-positive rate is a share above 0 and up to 0.5, such as 0.01, not {rate:g}."
        )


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
        return cls(
            (count + 1) / (len(strangers) + 1), float(knee), max(float(np.mean(above) - knee), TINY), count
        )

    @classmethod
    def fit_site(cls, strangers: np.ndarray, people: int) -> "Tail":
        """From all pairs of different people's walks, which are far from independent."""
        tail = cls.fit(strangers, len(strangers) // 20)
        return replace(tail, count=people)

    def rarity(self, scores: np.ndarray) -> np.ndarray:
        """x, where one stranger in 10^x is expected to score as high. It keeps the scores' order.

        Above the knee this is the exponential law averaged over our doubt about its slope (a Lomax law),
        which is exact for any `count`. Below it, the line is continued only for the sake of ranking.
        """
        beyond = (scores - self.knee) / self.excess
        nats = self.count * np.log1p(np.maximum(beyond, 0) / self.count) + np.minimum(beyond, 0)
        return nats / np.log(10) - np.log10(self.share)


def any_of(rarity: float, tries: float) -> float:
    """The chance that at least one of `tries` strangers scores as high."""
    return 1.0 if rarity <= 0 else float(-np.expm1(tries * np.log1p(-(10.0**-rarity))))
