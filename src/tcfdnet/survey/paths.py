"""Which passes of two sensors are one, once it is known how their clocks and their floors are related."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

LEAST_SHARED_S = 0.5
SAMPLES = 5
# In metres. People abreast are 0.5 apart or more.
FURTHEST, CLEARLY_NEARER = 0.4, 0.2


class Path(NamedTuple):
    times: np.ndarray  # seconds on its sensor's clock
    places: np.ndarray  # metres on its sensor's floor, as x + iy

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.interp(times, self.times, self.places)

    def shared(self, other: "Path", offset: float = 0) -> np.ndarray | None:
        """Some of our times at which `other`, whose clock is `offset` ahead, is in view too."""
        start, end = max(self.times[0], other.times[0] - offset), min(self.times[-1], other.times[-1] - offset)
        return np.linspace(start, end, SAMPLES) if end - start >= LEAST_SHARED_S else None


class Link(msgspec.Struct, frozen=True):
    """From a first sensor's times and places to a second's."""

    offset: float  # seconds by which the second's clock is ahead
    turn: float  # radians
    scale: float
    shift: tuple[float, float]  # where the first stands, on the second's floor

    def carried(self, path: Path) -> Path:
        return Path(path.times + self.offset, self.scale * np.exp(1j * self.turn) * path.places + complex(*self.shift))


def concurrent(firsts: Sequence[Path], seconds: Sequence[Path], offset: float = 0) -> np.ndarray:
    """The numbers (pairs, 2) of those that are in view together."""
    ours, theirs = (np.reshape([path.times[[0, -1]] for path in paths], (-1, 2)) for paths in (firsts, seconds))
    shared = np.minimum(ours[:, 1:], theirs[:, 1] - offset) - np.maximum(ours[:, :1], theirs[:, 0] - offset)
    return np.argwhere(shared >= LEAST_SHARED_S + 1e-6)


def pair(firsts: Sequence[Path], seconds: Sequence[Path], link: Link) -> dict[tuple[int, int], float]:
    """Each sure pair's numbers, and the metres between its paths. A pass that two people could be is left out."""
    carried, apart = [link.carried(path) for path in firsts], {}
    for first, second in concurrent(carried, seconds).tolist():
        if (times := carried[first].shared(seconds[second])) is not None:
            metres = float(np.sqrt(np.mean(np.abs(carried[first].at(times) - seconds[second].at(times)) ** 2)))
            if metres < FURTHEST + CLEARLY_NEARER:
                apart[first, second] = metres
    pairs: dict[tuple[int, int], float] = {}
    for (first, second), metres in sorted(apart.items(), key=lambda item: item[1]):
        # Parts of one broken track are not in view together, and so are no rivals.
        rivals = (
            distance
            for (one, other), distance in apart.items()
            if (one == first) != (other == second)
            and carried[first].shared(carried[one]) is not None
            and seconds[second].shared(seconds[other]) is not None
        )
        free = not any(one == first or other == second for one, other in pairs)
        if free and metres < FURTHEST and min(rivals, default=np.inf) > metres + CLEARLY_NEARER:
            pairs[first, second] = metres
    return pairs
