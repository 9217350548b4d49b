"""One sensor's work: its footage to passes, and each pass into the gallery."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from tcfdnet.errors import TcfdnetError
from tcfdnet.extract.detection import Moment
from tcfdnet.extract.found import Found, Missed, NoWalkerError
from tcfdnet.extract.passes import scene_passes
from tcfdnet.extract.selection import PATIENCE_S
from tcfdnet.gallery import sensors
from tcfdnet.gallery.coverage import SHORTEST_GAP_S
from tcfdnet.gallery.passes import Pass
from tcfdnet.gallery.transactions import transaction
from tcfdnet.io.source import Source
from tcfdnet.watch.answers import Answers
from tcfdnet.watch.direction import direction_of
from tcfdnet.watch.feed import STOPPED, Health, Interrupted, Stretch, log
from tcfdnet.watch.ledger import SAME_END_S, Ledger, Seen, Span
from tcfdnet.watch.live import pauses
from tcfdnet.watch.recordings import RecordingsFeed
from tcfdnet.watch.settings import Sensor
from tcfdnet.watch.sources import feed_of, label_of

SETTLED_S = 10.0  # of footage after its end, by which extraction has surely given up a pass
EDGE_S = 0.35  # a pass that ends this near a break in the footage was cut short by it
WARM_UP_S = 1.5  # one that begins this soon after a break may have begun in it
BREAK_S = 1.0
LONGEST_UNSETTLED_S = 15.0  # where someone is always in view
OVERLOADED, NO_FRAMES = "Frames were dropped, as the machine could not keep up.", "Its footage has a gap."
BLIND = "The whole scene moved, so nobody could be looked for."


class SensorWatch:
    def __init__(
        self, sensor: Sensor, health: Health, gallery: Path, destinations: list[str], stop: threading.Event, once: bool
    ) -> None:
        self.health, self.ledger = health, Ledger(gallery, health, label_of(sensor), destinations)
        self.failure: str | None = None  # why its source ended badly
        self._sensor, self._options, self._gallery, self._stop = sensor, sensor.reading(), gallery, stop
        self._feed = feed_of(sensor, health, stop, self.ledger.bookmarks, once)
        self.is_live = not isinstance(self._feed, RecordingsFeed)
        if isinstance(self._feed, RecordingsFeed):
            self.ledger.progress = self._feed.progress
        self._span: Span | None = None
        self._breaks: deque[tuple[float, float]] = deque(maxlen=20)  # the seconds at which footage stops and resumes

    def run(self, answers: Answers, announce: Callable[[Pass, float], None]) -> None:
        """Until it is stopped or its source ends. `announce` is also told how long ago the pass ended."""
        try:
            for stretch in self._feed.stretches():
                self._watch(stretch, answers, announce)
        except Exception as error:
            self.failure = _reason(error)
        self.health.set("stopped", self.failure or (STOPPED if self._stop.is_set() else "Its source has ended."))

    def _watch(self, stretch: Stretch, answers: Answers, announce: Callable[[Pass, float], None]) -> None:
        name, self.failure = self.health.sensor, None
        self.ledger.modality = stretch.modality
        self.ledger.begin_stretch()
        try:
            self._check_kind(stretch)
            with suppress(NoWalkerError):
                for passed in scene_passes(stretch.source(name), self._options, lambda *a: self._moments(stretch, *a)):
                    if stretch.origin + passed.end_s > stretch.seen_until - SETTLED_S:
                        seen = self._seen(passed, stretch)
                        recorded, news = self._patiently(lambda: answers.record(passed, seen, name, self.ledger))  # noqa: B023
                        if news:
                            announce(recorded, time.time() - seen.until)
        except Interrupted:
            stretch.ended = STOPPED
        except Exception as error:  # what spoils one stretch must not end the watch
            self.failure = stretch.ended = _reason(error)
            self.health.set("offline", self.failure)
            self._stop.wait(1)
        self._end_span(stretch.ended or STOPPED)

    def _check_kind(self, stretch: Stretch) -> None:
        with transaction(self._gallery) as db:
            sensors.is_known(db, self.health.sensor, stretch.modality)

    def _patiently[Result](self, action: Callable[[], Result]) -> Result:
        """A gallery that is full or locked costs time, but no pass."""
        for pause in pauses():
            try:
                return action()
            except TcfdnetError as error:
                self.health.set("offline", f"A pass cannot be recorded yet. {error}")
                if self._stop.wait(pause):
                    break
        raise Interrupted

    def _moments(self, stretch: Stretch, moments: Iterator[Moment], source: Source) -> Iterator[Moment]:
        """Notes what was watched, as the tracker comes to it."""
        self._breaks.clear()
        before, busy, dropped = -BREAK_S - 1, 0.0, self.health.dropped
        for moment in moments:
            at = stretch.dated(moment.time)[0]
            if moment.time - before > BREAK_S:
                self._breaks.append((before, moment.time))
                overloaded, dropped = self.health.dropped > dropped, self.health.dropped
                if overloaded or moment.time - before > SHORTEST_GAP_S:
                    self._end_span(OVERLOADED if overloaded else NO_FRAMES)
            if moment.blind:
                self._end_span(BLIND)
            else:
                self._span = self._span or self.ledger.begin_span(at)
                busy = moment.time if moment.detections else busy
                waiting_s = LONGEST_UNSETTLED_S if moment.time - busy < 2 * PATIENCE_S else 0
                self._span.until, self._span.settled = at, max(self._span.settled, at - waiting_s)
            stretch.reached, before = stretch.origin + moment.time, moment.time
            self.health.set("watching", BLIND if moment.blind else None)
            while source.warnings:
                log.warning("%s", source.warnings.pop(0))
            yield moment
        self._breaks.append((before, float("inf")))

    def _end_span(self, reason: str) -> None:
        if self._span:
            self._span.ended, self._span = reason, None

    def _seen(self, passed: Found | Missed, stretch: Stretch) -> Seen:
        until, clock = stretch.dated(passed.end_s)
        return Seen(
            at=until - (passed.end_s - passed.start_s),
            until=until,
            clock=clock,
            direction=direction_of(passed, self._sensor.entering),
            course=passed.course,
            cut_short=any(abs(passed.end_s - stops) < EDGE_S for stops, _ in self._breaks),
            joined_late=any(0 <= passed.start_s - resumes < WARM_UP_S for _, resumes in self._breaks),
            replayed=stretch.origin + passed.start_s < stretch.seen_until + SAME_END_S,
        )


def _reason(error: Exception) -> str:
    if not isinstance(error, TcfdnetError):
        log.error("This is a fault in tcfdnet.", exc_info=error)
    return str(error) if isinstance(error, TcfdnetError) else f"{type(error).__name__} while looking for people."
