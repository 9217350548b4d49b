"""Which of a source's frames are looked at."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from tcfdnet.io.reading import DamagedError
from tcfdnet.io.source import Frame, Load, Source
from tcfdnet.walk.checks import NoWalkerError

PERIOD_S = 0.1  # the gait model needs no more frames than this gives
OPENING_S = 4.0
READY = 4
_SKIPPED = object()


def paced(source: Source, read: Callable[[Load], object]) -> Iterator[Frame]:
    """The frame nearest to each tenth of a second after the last, with what `read` makes of it as its data."""
    taken, before = -np.inf, 0.0

    def if_due(time: float, load: Load) -> object:
        nonlocal taken, before
        step, before = time - before, time
        # A rate that is only assumed may be several times too high, and is checked against the walker's steps.
        if time - taken + 0.51 * step < PERIOD_S and not source.rate_assumed:
            return _SKIPPED
        taken = time
        return read(load)

    cut = False
    for frame in source.frames(read=if_due):
        cut |= frame.cut
        if frame.data is not _SKIPPED:
            yield frame._replace(cut=cut)
            cut = False


def on_a_thread[Item](items: Iterator[Item]) -> Generator[Item, None, None]:
    """Keeps a few items ready. Close it before what `items` reads is closed."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(READY))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def opening(source: Source, most: int) -> Iterator[np.ndarray]:
    """Frames spread over the first seconds, since someone may be in view from the start. Nothing else looks ahead."""
    due = 0.0
    with suppress(DamagedError):  # it is met again when the frames are read
        for count, (time, load) in enumerate(source.ahead(), start=1):
            if time >= OPENING_S:
                return
            if time >= due:
                due += OPENING_S / most
                yield load()
            if not source.tape.reaches(count):
                return


class Unrest:
    """Counts the frames in which the whole scene moved, so that nobody could be looked for."""

    def __init__(self) -> None:
        self._restless = self._total = 0
        self._since = 0.0

    def note(self, time: float, restless: bool) -> None:
        self._since = self._since if self._restless else time
        self._restless += restless
        self._total += 1

    def report(self, source: Source, cause: str) -> None:
        if self._restless > self._total / 2:
            source.warnings.append(
                f"Nobody could be looked for in most of {source.name}, as its scene never stands still."
            )
            raise NoWalkerError(f"No walker found in {source.name}: {cause}")
        if self._restless > 1 / PERIOD_S:
            source.warnings.append(
                f"{source.name}: nobody could be looked for in {self._restless:,} frames, from {self._since:.1f} s on, "
                "as the whole scene changes in them."
            )
