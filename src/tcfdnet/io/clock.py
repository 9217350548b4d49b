"""From the stamps that a recorder gave its frames, to seconds that only go forward."""

import numpy as np

SET_BACK_S = 0.5  # less than this is jitter
PAUSE_S = 1.5
AGREEMENT = 0.02


def rate_of(times: np.ndarray, numbers: np.ndarray | None = None) -> float | None:
    """Frames a second, from times that may have gaps and rounding. `numbers` counts frames that were left out."""
    steps = np.diff(times) / (1 if numbers is None else np.diff(numbers))
    usual = np.sort(steps)[(len(steps) - 1) // 2] if len(steps) else 0
    if usual <= 0:
        return None
    return float(f"{1 / steps[np.abs(steps / usual - 1) < 0.4].mean():.5g}")


def agree(rate: float | None, other: float) -> bool:
    return rate is not None and abs(rate / other - 1) < AGREEMENT


class Clock:
    """Gives each frame its seconds since the first.

    Frames are counted at `fps` where they have no stamp, or where that rate `overrides` their stamps' own.
    A pause in the recording stays one even then.
    """

    def __init__(self, fps: float, overrides: float | None = None) -> None:
        self._period = 1 / fps
        self._pause = max(PAUSE_S, 5 / overrides) if overrides else 0.0
        self._time: float | None = None
        self._stamp: float | None = None
        self._lead = 0.0  # by which frames with stale stamps have run ahead of them

    def tick(self, stamp: float | None) -> tuple[float, bool]:
        """The next frame's time, and whether the recorder's clock was set back before it."""
        step = None if stamp is None or self._stamp is None else stamp - self._stamp
        set_back = step is not None and bool(step < -SET_BACK_S)
        if step is None or set_back or (self._pause and step < self._pause):
            passed, self._lead = self._period, 0.0
        else:
            passed = max(step - self._lead, min(self._period / 4, 0.005))
            self._lead += passed - step
        self._time = 0.0 if self._time is None else self._time + passed
        self._stamp = stamp
        return round(float(self._time), 6), set_back
