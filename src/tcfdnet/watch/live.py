"""A source that does not wait: one thread receives it, and connects again whenever it is lost."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.clock import SET_BACK_S
from tcfdnet.io.source import each_alone
from tcfdnet.io.tape import Stored
from tcfdnet.walk import Modality
from tcfdnet.watch.backlog import Arrival, Backlog
from tcfdnet.watch.feed import STOPPED, Decode, Health, Stretch
from tcfdnet.watch.timebase import Timebase

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 15.0
STEADY_S = 3.0  # a connection that lasted this long starts the back-off afresh
FIRST_FRAME_S, SILENCE_S = 15.0, 3.0
GLANCE_S = 0.25
SILENT, ENDED, RESTARTED = "It sends no frames.", "The stream ended.", "Its clock was set back."


@dataclass
class Connection:
    modality: Modality
    stored: Iterator[Stored]
    decode: Decode = each_alone
    own_offset: Callable[[], float | None] = lambda: None  # from its stamps to the wall clock, by its own account
    trusted: bool = False  # that account is right even if ours differs
    may_race: bool = False
    finite: bool = False  # it is a recording, so it is read whole, and once


Connect = Callable[[], AbstractContextManager[Connection]]


def pauses() -> Iterator[float]:
    """Between tries."""
    pause = FIRST_RETRY_S
    while True:
        yield pause
        pause = min(2 * pause, LAST_RETRY_S)


class LiveFeed:
    def __init__(self, connect: Connect, health: Health, stop: threading.Event, *, again: bool, may_drop: bool) -> None:
        self._connect, self._health, self._stop = connect, health, stop
        self._again, self._may_drop = again, may_drop
        # In order: each connection with its backlog, and why each was lost or refused. None ends them.
        self._news: queue.SimpleQueue[tuple[Connection, Backlog] | str | None] = queue.SimpleQueue()

    def stretches(self) -> Iterator[Stretch]:
        # A daemon, since nothing can call back a read from a pipe or from someone's iterable.
        receiver = threading.Thread(target=self._receive, name=f"receive {self._health.sensor}", daemon=True)
        receiver.start()
        self._expected = time.monotonic() + FIRST_FRAME_S
        failure = None
        while not self._stop.is_set():
            try:
                news = self._news.get(timeout=GLANCE_S)
            except queue.Empty:
                self._note_if_overdue()
                continue
            if news is None:
                if failure:
                    raise TcfdnetError(failure)
                return
            if isinstance(news, str):
                self._health.set("offline", failure := news)
            else:
                failure = None
                yield from self._stretches_of(*news)
        receiver.join(4 * GLANCE_S)

    def _note_if_overdue(self) -> None:
        if self._health.state == "starting" and time.monotonic() > self._expected:
            self._health.set("offline", SILENT)

    def _stretches_of(self, connection: Connection, backlog: Backlog) -> Iterator[Stretch]:
        try:
            while not self._stop.is_set():
                if first := backlog.get(GLANCE_S):
                    if not first.key:
                        continue
                    stretch = Stretch(connection.modality, connection.decode)
                    stretch.stored = self._stored(first, backlog, stretch)
                    yield stretch
                elif backlog.ended:
                    return
                else:
                    self._note_if_overdue()
        finally:
            backlog.end(STOPPED)

    def _stored(self, first: Arrival, backlog: Backlog, stretch: Stretch) -> Iterator[Stored]:
        for arrival in chain([first], iter(lambda: self._next(backlog), None)):
            self._health.frames += 1
            if (stamp := arrival.stored.stamp) is not None:
                stretch.mark(stamp, arrival.offset, arrival.clock)
            yield arrival.stored
        stretch.ended = STOPPED if self._stop.is_set() else backlog.ended or SILENT
        if stretch.ended == SILENT:
            self._health.set("offline", SILENT)

    def _next(self, backlog: Backlog) -> Arrival | None:
        deadline = time.monotonic() + SILENCE_S
        while not self._stop.is_set():
            arrival = backlog.get(GLANCE_S)
            if arrival or backlog.ended or (self._may_drop and time.monotonic() > deadline):
                return arrival
        return None

    def _receive(self) -> None:
        waits = pauses()
        while not self._stop.is_set():
            began, finite = None, False
            try:
                with self._connect() as connection:
                    began, finite = time.monotonic(), connection.finite
                    self._drain(connection)
                if finite or not self._again:
                    break
                self._news.put(ENDED)
            except Exception as error:
                self._news.put(_reason(error))
                if finite or not self._again:
                    break
            if began and time.monotonic() - began > STEADY_S:
                waits = pauses()
            self._stop.wait(next(waits))
        self._news.put(None)

    def _drain(self, connection: Connection) -> None:
        def afresh() -> tuple[Backlog, Timebase]:
            backlog = Backlog(self._health, self._may_drop and not connection.finite)
            self._news.put((connection, backlog))
            return backlog, Timebase(connection.may_race or connection.finite)

        (backlog, timebase), last, dating = afresh(), None, (0.0, "")
        try:
            for stored in connection.stored:
                if self._stop.is_set():
                    break
                if (stamp := stored.stamp) is not None:
                    if last is not None and stamp < last - SET_BACK_S:
                        backlog.end(RESTARTED)
                        backlog, timebase = afresh()
                    own, last = connection.own_offset(), stamp
                    dating = (own, "stream") if own is not None and connection.trusted else timebase.offset(stamp, own)
                backlog.put(Arrival(stored, getattr(stored.content, "is_keyframe", True), *dating))
        except Exception as error:
            backlog.end(_reason(error))
            raise
        backlog.end(STOPPED if self._stop.is_set() else ENDED)


def _reason(error: Exception) -> str:
    """Without the address, which FFmpeg's errors quote whole."""
    if isinstance(error, TcfdnetError):
        return str(error)
    cause = getattr(error, "strerror", None) or ("No answer in time" if isinstance(error, TimeoutError) else None)
    if cause == "Immediate exit requested":  # how FFmpeg reports our time limit
        cause = "No answer in time"
    return f"{cause or type(error).__name__}."
