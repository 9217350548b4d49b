"""Whether a sensor's recent passes still fit its survey."""

from collections.abc import Sequence

import msgspec
import numpy as np

# A knock shows within a few passes, and a sag within a few dozen.
MEMORIES = np.array([5, 15, 60])  # passes
STANDARD_ERRORS, BY_CHANCE = 4.5, 2.0
MOST = 4.0  # one pass counts for at most this many standard deviations
SAME_AGAIN = 0.25


class Drift(msgspec.Struct, frozen=True):
    """Running means of the passes' oddness, which fall again if the sensor is put back."""

    means: list[list[float]] = []  # for each memory, and each kind of oddness
    last: float | None = None  # the latest pass's, roughly

    def after(self, oddness: Sequence[float]) -> "Drift":
        # One tall person who passes again and again is no evidence.
        if self.last is not None and abs(oddness[0] - self.last) < SAME_AGAIN and max(map(abs, oddness)) < MOST:
            return self
        means = np.array(self.means or np.zeros((len(MEMORIES), len(oddness))))
        means += (np.clip(oddness, -MOST, MOST) - means) / MEMORIES[:, None]
        return Drift(means.tolist(), round(oddness[0], 1))

    def strain(self, surveyed: int) -> float:
        """1 or more if the sensor seems to have moved since a survey of that many passes."""
        return float(np.max(np.abs(self.means) / (STANDARD_ERRORS * _errors(surveyed)[:, None]))) if self.means else 0

    def bias(self, surveyed: int) -> float:
        """The standard deviations by which the first oddness may be off, as far as chance does not explain it."""
        if not self.means:
            return 0
        return float(np.sqrt(np.max(np.array(self.means)[:, 0] ** 2 - (BY_CHANCE * _errors(surveyed)) ** 2, initial=0)))


def _errors(surveyed: int) -> np.ndarray:
    return np.sqrt(1 / (2 * MEMORIES - 1) + 1 / surveyed)
