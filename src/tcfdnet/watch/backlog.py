"""Frames that have arrived and wait their turn. They are dropped rather than left to grow old."""

import math
import threading
import time
from collections import deque
from typing import NamedTuple

from tcfdnet.io.tape import Stored
from tcfdnet.watch.feed import Health

MAX_LAG_S = 5.0
CAUGHT_UP_S = 1.0
MAX_BYTES = 96 * 2**20
MAX_FRAMES = 2_000
EARLY_S = 0.25


class Arrival(NamedTuple):
    stored: Stored
    key: bool  # it can be decoded without those before it
    offset: float  # from its stamp to the wall clock
    clock: str


class Backlog:
    """Footage that comes faster than it was filmed is a recording, so its sender is made to wait instead."""

    def __init__(self, health: Health, may_drop: bool = True) -> None:
        self.ended: str | None = None  # why no more will come
        self._health, self._may_drop = health, may_drop
        self._waiting: deque[tuple[float, Arrival]] = deque()  # each with when it is due
        self._changed = threading.Condition()
        self._bytes, self._anchor, self._needs_key = 0, math.nan, False

    def put(self, arrival: Arrival) -> None:
        stamp = arrival.stored.stamp
        with self._changed:
            now = time.monotonic()
            if stamp is not None and (not self._waiting or math.isnan(self._anchor)):
                self._anchor = now - stamp
            due = now if stamp is None else max(now, self._anchor + stamp)
            while self._is_full() and not self.ended and (due > time.monotonic() + EARLY_S or not self._may_drop):
                self._changed.wait(0.1)
            self._shed()
            if self._needs_key and not arrival.key:
                self._health.dropped += 1
                return
            self._needs_key, self._bytes = False, self._bytes + arrival.stored.size
            self._waiting.append((due, arrival))
            self._changed.notify_all()

    def get(self, patience_s: float) -> Arrival | None:
        """None if nothing came in time, or nothing will."""
        with self._changed:
            self._shed()
            self._changed.wait_for(lambda: self._waiting or self.ended, patience_s)
            self._health.lag_s = self._lag()
            self._changed.notify_all()
            return self._take() if self._waiting else None

    def end(self, reason: str) -> None:
        with self._changed:
            self.ended = self.ended or reason
            self._changed.notify_all()

    def _is_full(self) -> bool:
        return self._bytes > MAX_BYTES or len(self._waiting) >= MAX_FRAMES

    def _lag(self) -> float:
        return max(time.monotonic() - self._waiting[0][0], 0) if self._waiting else 0.0

    def _take(self) -> Arrival:
        _, arrival = self._waiting.popleft()
        self._bytes -= arrival.stored.size
        return arrival

    def _shed(self) -> None:
        """Many at once: a whole walk and a gap are worth more than two ragged walks."""
        overflowing = self._bytes > MAX_BYTES and self._lag() > 0
        if not (self._may_drop and (self._lag() > MAX_LAG_S or overflowing)):
            return
        while self._waiting and (
            self._lag() > CAUGHT_UP_S or self._bytes > MAX_BYTES / 2 or not self._waiting[0][1].key
        ):
            self._take()
            self._health.dropped += 1
        self._needs_key = not self._waiting
