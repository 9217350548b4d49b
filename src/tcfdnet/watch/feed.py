"""What every kind of source gives the watcher: stretches of footage, dated by the wall clock."""

import logging
import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from tcfdnet.io.source import Decoded, Source
from tcfdnet.io.tape import Stored, Tape
from tcfdnet.walk import Modality

MARKS = 1_000
EXACT_S = 0.02
STOPPED = "The watcher was stopped."

Decode = Callable[[Iterator[Stored]], Iterator[Decoded]]
log = logging.getLogger("tcfdnet.watch")


class Interrupted(Exception):
    """Leaves passes unfinished, where the same footage will be read again."""


@dataclass
class Health:
    sensor: str
    state: str = "starting"
    detail: str | None = None
    frames: int = 0
    dropped: int = 0
    lag_s: float = 0.0
    on_change: Callable[[], None] = lambda: None

    @property
    def at_work(self) -> bool:
        return self.state in ("watching", "waiting")

    def set(self, state: str, detail: str | None = None) -> None:
        if (state, detail) == (self.state, self.detail):
            return
        if state == "offline":
            log.warning("%s is offline. %s", self.sensor, detail)
        elif state == "watching" and not self.at_work:
            log.info("Watching %s.", self.sensor)
        self.state, self.detail = state, detail
        self.on_change()


class _Mark(NamedTuple):
    stamp: float
    offset: float  # from the stamps that follow to the wall clock
    clock: str


@dataclass
class Stretch:
    """Footage that is read as one recording. Its feed fills in the rest as `stored` is read."""

    modality: Modality
    decode: Decode
    stored: Iterator[Stored] = field(default_factory=lambda: iter(()))
    ended: str | None = None  # why
    seen_until: float = -math.inf  # the stamp up to which an earlier run has read it
    origin: float = 0.0  # the first frame's stamp, from which extraction counts its seconds
    reached: float = -math.inf  # the stamp of the latest frame that was looked at
    _marks: deque[_Mark] = field(default_factory=lambda: deque(maxlen=MARKS))

    def mark(self, stamp: float, offset: float, clock: str) -> None:
        last = self._marks[-1] if self._marks else None
        if last is None or last.clock != clock or abs(last.offset - offset) > EXACT_S:
            self._marks.append(_Mark(stamp, offset, clock))

    def dated(self, seconds: float) -> tuple[float, str]:
        """The wall-clock time of a moment in the stretch, and which clock says so."""
        stamp = self.origin + seconds
        mark = self._marks[max(bisect_right(self._marks, stamp + EXACT_S, key=lambda mark: mark.stamp) - 1, 0)]
        return stamp + mark.offset, mark.clock

    def source(self, name: str) -> Source:
        return Source(name, self.modality, Tape(self.stored), decode=self._forward)

    def _forward(self, stored: Iterator[Stored]) -> Iterator[Decoded]:
        """With stamps that only advance, a source's seconds stay a fixed step from them."""
        last = None
        for stamp, load in self.decode(stored):
            if load and stamp is not None and (last is None or stamp > last + 1e-3):
                self.origin, last = stamp if last is None else self.origin, stamp
                yield stamp, load


class Feed(Protocol):
    def stretches(self) -> Iterator[Stretch]:
        """Until it is stopped or its source ends. Each is read, or given up, before the next is asked for."""
