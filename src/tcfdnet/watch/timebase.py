"""From a live source's stamps to the wall clock."""

import math
import time
from collections import deque

WINDOW_S = 5.0
DRIFT = 1e-3  # more than any crystal's
TRUSTED_S = 2.0


class Timebase:
    """The network only ever delays a frame, so the least delay of the last few seconds is the truest.

    A source that `may_race`, such as a pipe, can send a recording at any speed. Its passes then keep their spacing.
    """

    def __init__(self, may_race: bool) -> None:
        self._may_race = may_race
        self._delays: deque[tuple[float, float]] = deque()  # each with its stamp, and less than all after it
        self._first: float | None = None
        self._floor = -math.inf

    def offset(self, stamp: float, own: float | None) -> tuple[float, str]:
        """What to add to `stamp`, and by which clock. The stream's `own` is believed if it agrees with ours."""
        now = time.monotonic()
        self._first = stamp if self._first is None else self._first
        while self._delays and self._delays[-1][1] >= now - stamp:
            self._delays.pop()
        self._delays.append((stamp, now - stamp))
        while self._delays[0][0] < stamp - WINDOW_S:
            self._delays.popleft()
        least, elapsed = self._delays[0][1], stamp - self._first
        if self._may_race and elapsed <= WINDOW_S:
            self._floor = least
        arrival = max(least, self._floor - DRIFT * elapsed) + time.time() - now
        return (own, "stream") if own is not None and abs(own - arrival) < TRUSTED_S else (arrival, "arrival")
