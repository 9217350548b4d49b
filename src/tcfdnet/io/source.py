"""A source: timed frames from one sensor, read once and forward, be it a file, a folder, a bag's topic or a pipe."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice, repeat
from typing import Any, NamedTuple

import numpy as np

from tcfdnet.io.clock import Clock, agree, rate_of
from tcfdnet.io.reading import DamagedError
from tcfdnet.io.tape import Stored, Tape
from tcfdnet.walk import DEFAULT_FPS, Modality
from tcfdnet.walk.cutouts import Placement

OPENING_FRAMES = 16  # from which the usual rate is taken

# Gives a grey or RGB(A) image, or (N, 3) points in the file's own coordinates.
Load = Callable[[], np.ndarray]
# A stamp and its frame, or None in place of a frame that is spoilt.
Decoded = tuple[float | None, Load | None]


class Frame(NamedTuple):
    number: int  # from 0
    time: float  # seconds since the first
    data: np.ndarray
    cut: bool = False  # the clock was set back here, so anything may have happened since the frame before


class Glimpse(NamedTuple):
    """A frame that is yet to come, which costs little unless it is loaded."""

    time: float
    load: Load


class StoredWalk(NamedTuple):
    """What an .npz says of its walk besides the frames."""

    start: float = 0.0  # the first frame's time in the recording that it came from
    stature: float | None = None
    placement: Placement | None = None
    ours: bool = False  # `write_walk` wrote it, from what was taken for one person's walk
    timed: bool = False


def assumed(name: str, fps: float) -> str:
    return (
        f"{name} has no frame times, so {fps:g} frames a second was assumed. "
        "A wrong rate costs accuracy: set the right one with --fps."
    )


def each_alone(stored: Iterator[Stored]) -> Iterator[Decoded]:
    return ((stamp, load) for stamp, _, load in stored)


@dataclass
class Source:
    name: str
    modality: Modality
    tape: Tape
    count: int = 0  # as declared, which a damaged file may not honour; 0 if unknown
    # Starts afresh on each call. Without it, what is stored is each frame's `Load`.
    decode: Callable[[Iterator[Stored]], Iterator[Decoded]] = each_alone
    stamped: bool = True  # whether it is worth looking ahead for stamps
    given_fps: float | None = None  # the user's
    stated_fps: float | None = None  # the file's
    hinted_fps: float | None = None  # a better guess than the sensor's usual rate
    began: float | None = None  # in seconds since 1970
    dated: float | None = None  # likewise, by a video's own tag, which is too coarse to pair sensors by
    stored_walk: StoredWalk = field(default_factory=StoredWalk)
    warnings: list[str] = field(default_factory=list)  # filled in as frames are read

    @classmethod
    def of(
        cls,
        name: str,
        modality: Modality,
        frames: Iterable[np.ndarray],
        count: int,
        times: Iterable[float] | None = None,
    ) -> "Source":
        """From frames that are already decoded."""
        pairs = zip(repeat(None) if times is None else times, frames, strict=False)
        stored = (Stored(time, frame.nbytes, partial(np.asarray, frame)) for time, frame in pairs)
        return cls(name, modality, Tape(stored), count, stamped=times is not None)

    @cached_property
    def _stamped_fps(self) -> float | None:
        stamps = islice(self._stamps(), OPENING_FRAMES if self.stamped else 0)
        return rate_of(np.sort([stamp for stamp in stamps if stamp is not None]))

    @cached_property
    def fps(self) -> float:
        """The usual rate, as the source opens."""
        own = self.stated_fps or self._stamped_fps or self.hinted_fps
        return self.given_fps or own or DEFAULT_FPS[self.modality]

    @property
    def rate_assumed(self) -> bool:
        return not (self.given_fps or self.stated_fps or self._stamped_fps)

    def rate_at(self, times: np.ndarray, numbers: np.ndarray | None = None) -> float:
        """The rate of some of the frames, which need not be the usual one."""
        rate = rate_of(times, numbers)
        return self.fps if rate is None or agree(rate, self.fps) else rate

    def frames(self, *, strict: bool = False, read: Callable[[float, Load], Any] | None = None) -> Iterator[Frame]:
        """Every frame, once. Damage is noted in `warnings`.

        If `strict`, a frame that cannot be loaded is refused instead: in a walk, its file can be named and mended.
        `read` is given each frame's time and `Load`, and makes its `data`, so that it may leave some unloaded.
        """
        spoilt: list[float] = []
        number, time, loading = 0, 0.0, False
        try:
            for time, cut, load in self._timed(self.tape.play(), spoilt):
                loading = True
                data = read(time, load) if read else load()
                loading = False
                yield Frame(number, time, data, cut)
                number += 1
        except DamagedError as error:
            if number == 0 or (strict and loading):
                raise
            spoilt = [when for when in spoilt if when < time - 0.5]
            declared = f" of {self.count:,}" if self.count > number else ""
            where = f"reading stopped at frame {number:,}{declared}, {time:.1f} s in"
            self.warnings.append(f"{self.name} is damaged: {where}." + (f" {error}" if loading else ""))
        if spoilt:
            when = (
                f"at {spoilt[0]:.1f}" if spoilt[-1] < spoilt[0] + 0.1 else f"from {spoilt[0]:.1f} to {spoilt[-1]:.1f}"
            )
            self.warnings.append(f"{self.name} is damaged: frames are missing or spoilt {when} s.")

    def ahead(self) -> Iterator[Glimpse]:
        """The frames to come, up to any damage. Call it before `frames`, and go only as far as the tape `reaches`."""
        timed = self._timed(self.tape.look(), [])

        def glimpses() -> Iterator[Glimpse]:
            with suppress(DamagedError):
                yield from (Glimpse(time, load) for time, _, load in timed)

        return glimpses()

    def _stamps(self) -> Iterator[float | None]:
        with suppress(DamagedError):
            for count, stored in enumerate(self.tape.look(), start=1):
                yield stored.stamp
                if not self.tape.reaches(count):
                    return

    def stored_in_time(self) -> Iterator[Stored]:
        """In place of `frames`: each still to be decoded, and stamped with its seconds since the first."""
        clock = self._clock()
        return (stored._replace(stamp=clock.tick(stored.stamp)[0]) for stored in self.tape.play())

    def loads_of(self, stored: Iterator[Stored]) -> Iterator[Glimpse]:
        """The frames of a run of `stored_in_time`, timed from the first of them."""
        return (Glimpse(time, load) for time, _, load in self._timed(stored, []))

    def _clock(self) -> Clock:
        own = self._stamped_fps
        overridden = self.given_fps and not agree(self.stated_fps or own, self.given_fps)
        return Clock(self.fps, (own or self.fps) if overridden or own is None else None)

    def _timed(self, stored: Iterator[Stored], spoilt: list[float]) -> Iterator[tuple[float, bool, Load]]:
        clock = self._clock()

        def timed() -> Iterator[tuple[float, bool, Load]]:
            time = None
            for stamp, load in self.decode(stored):
                if load:
                    time, cut = clock.tick(stamp)
                    yield time, cut, load
                elif time is not None:  # a stream that was joined late begins with frames that cannot be decoded
                    spoilt[1:] = [time]

        return timed()
