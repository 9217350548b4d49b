"""Writing one sensor's passes into the gallery, each once, together with how far its footage was read."""

import json
import secrets
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tcfdnet.extract.found import Course
from tcfdnet.gallery import passes, people, retention
from tcfdnet.gallery.passes import Pass
from tcfdnet.gallery.transactions import transaction
from tcfdnet.watch.clips import Bookmark
from tcfdnet.watch.feed import Health

SAME_END_S = 1.0  # between two readings of one pass
LONGEST_CUT_S = 6.0  # across which someone is taken to have walked on
LONGEST_PASS_S = 3_600


@dataclass
class Seen:
    """A pass, before it is recorded."""

    at: float
    until: float
    clock: str
    direction: str | None
    course: Course | None
    cut_short: bool  # the footage ended with them in view
    joined_late: bool  # it began with them in view
    replayed: bool  # an earlier run has read this far
    reason: str = ""
    person: int | None = None
    chance: float | None = None
    nearest: int | None = None
    same_as: int | None = None
    frames: bytes | None = None  # to keep
    keep_s: float = 0.0


@dataclass
class Span:
    since: float
    until: float
    ended: str | None = None
    settled: float = 0.0  # up to when every pass is recorded. A kill would lose a later one, so no more is claimed
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class ErasedMeanwhileError(Exception):
    """The person whom a pass matched has just been erased or merged."""


class Ledger:
    def __init__(self, gallery: Path, health: Health, source: str, destinations: Sequence[str]) -> None:
        self.modality: str | None = None
        self.progress: Callable[[], dict[bytes, Bookmark | None]] = dict
        self._gallery, self._health, self._source, self._destinations = gallery, health, source, destinations
        self._sensor = health.sensor
        self._spans: list[Span] = []  # until they are saved for the last time
        self._bookmarks: dict[bytes, Bookmark | None] = {}
        self._accounted: deque[int] = deque(maxlen=200)  # passes that this stretch has added or met again
        self._begun, self._lock = False, threading.Lock()

    def bookmarks(self) -> list[Bookmark]:
        with transaction(self._gallery) as db:
            query = f"SELECT {', '.join(Bookmark._fields)} FROM recordings WHERE sensor = ?"
            return [Bookmark(*row) for row in db.execute(query, [self._sensor])]

    def begin_stretch(self) -> None:
        self._accounted.clear()

    def begin_span(self, at: float) -> Span:
        self._begun = True
        self._spans.append(span := Span(at, at, settled=at))
        return span

    def save(self) -> None:
        if self._health.state == "offline" and not self._begun:  # an empty span, so that the gap after it has a cause
            self._begun = True
            self._spans.append(Span(time.time(), time.time(), self._health.detail))
        with self._saving():
            pass

    def record(self, seen: Seen) -> tuple[Pass, bool]:
        """The pass as it now stands, and whether it is news: one that was met before is, only if it gained a name."""
        with self._saving() as db:
            if any(person and not people.name_of(db, person) for person in (seen.person, seen.nearest)):
                raise ErasedMeanwhileError
            if number := self._beginning_of(db, seen):
                news = self._continue(db, number, seen)
            elif number := self._repeat_of(db, seen):
                news = False
            else:
                number, news = self._add(db, seen), True
            if news:
                rows = [(destination, number) for destination in self._destinations]
                db.executemany("INSERT INTO outbox (destination, pass) VALUES (?, ?)", rows)
            recorded = passes.numbered(db, number)
        self._accounted.append(number)
        return recorded, news

    @contextmanager
    def _saving(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            health, spans = self._health, [(span, span.ended) for span in list(self._spans)]
            self._bookmarks |= self.progress()
            with transaction(self._gallery, write=True) as db:
                yield db
                now = retention.enrolment_time(db)
                state = self.modality, self._source, health.state, health.detail, health.frames, health.dropped
                db.execute("REPLACE INTO watched VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [self._sensor, *state, time.time()])
                db.executemany(
                    "INSERT INTO coverage VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
                    " ON CONFLICT DO UPDATE SET until = max(since, ?4), ended = ?5, recorded = ?6",
                    [(s.id, self._sensor, s.since, s.until if why else s.settled, why, now) for s, why in spans],
                )
                for key, bookmark in self._bookmarks.items():
                    db.execute("DELETE FROM recordings WHERE sensor = ? AND path_hash = ?", [self._sensor, key])
                    if bookmark:
                        db.execute("INSERT INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [self._sensor, *bookmark])
            self._bookmarks = {}
            for span, ended in spans:
                if ended:
                    self._spans.remove(span)

    def _near(self, db: sqlite3.Connection, seen: Seen, earliest_end: float, latest_end: float) -> list[tuple]:
        return db.execute(
            "SELECT id, until, direction, person, cut_short FROM passes"
            " WHERE at BETWEEN ? AND ? AND sensor = ? AND until BETWEEN ? AND ?",
            [seen.at - LONGEST_PASS_S, seen.until, self._sensor, earliest_end, latest_end],
        ).fetchall()

    def _repeat_of(self, db: sqlite3.Connection, seen: Seen) -> int | None:
        """Each recorded pass stands for one, so that the second of two people abreast is not taken for the first."""
        near = self._near(db, seen, seen.until - SAME_END_S, seen.until + SAME_END_S) if seen.replayed else []
        fits = [
            (direction != seen.direction, abs(until - seen.until), number)
            for number, until, direction, _, _ in near
            if number not in self._accounted
        ]
        return min(fits)[-1] if fits else None

    def _beginning_of(self, db: sqlite3.Connection, seen: Seen) -> int | None:
        """A pass that was cut short, of which this is the rest, or the whole."""
        if not (seen.joined_late or seen.replayed) or seen.course is None:
            return None
        earliest = seen.at - (LONGEST_CUT_S if seen.joined_late else 0)
        fits = []
        for number, until, _, person, cut_short in self._near(db, seen, earliest, seen.until - 0.1):
            if cut_short and (None in (person, seen.person) or person == seen.person):
                (first, last), (resumed, end) = np.array(json.loads(cut_short)), np.array(seen.course)
                way, overlaps = last - first, seen.at < until - SAME_END_S / 2
                walks_on = way @ (end - resumed) >= 0 and (overlaps or way @ (resumed - last) >= -0.2 * (way @ way))
                if walks_on and not (overlaps and number in self._accounted):
                    fits.append(
                        (person != seen.person, float(np.hypot(*(resumed - (first if overlaps else last)))), number)
                    )
        return min(fits)[-1] if fits else None

    def _add(self, db: sqlite3.Connection, seen: Seen) -> int:
        cut_short = json.dumps(seen.course) if seen.cut_short and seen.course else None
        number = db.execute(
            "INSERT INTO passes"
            " (at, until, sensor, person, reason, direction, clock, chance, same_as, cut_short, recorded)"
            " VALUES (:at, :until, :sensor, :person, :reason, :direction, :clock, :chance, :same_as, :cut_short, :now)",
            vars(seen) | {"sensor": self._sensor, "cut_short": cut_short, "now": retention.enrolment_time(db)},
        ).lastrowid
        assert number
        self._keep(db, number, seen)
        if seen.same_as:
            self._answer(db, seen.same_as, seen, "review IS NULL")
        return number

    def _continue(self, db: sqlite3.Connection, number: int, seen: Seen) -> bool:
        db.execute(
            "UPDATE passes SET until = ?, direction = coalesce(direction, ?), cut_short = ? WHERE id = ?",
            [seen.until, seen.direction, json.dumps(seen.course) if seen.cut_short else None, number],
        )
        answered = seen.person or seen.nearest
        changed = answered and self._answer(db, number, seen, "review IS NULL AND person IS NULL")
        if changed:
            self._keep(db, number, seen)
        return bool(changed and seen.person)

    def _answer(self, db: sqlite3.Connection, number: int, seen: Seen, condition: str) -> bool:
        query = f"UPDATE passes SET person = ?, reason = ?, chance = ? WHERE id = ? AND {condition}"
        changed = db.execute(query, [seen.person, seen.reason, seen.chance, number]).rowcount > 0
        if changed and seen.person:
            db.execute("DELETE FROM kept_passes WHERE pass = ?", [number])
        return changed

    def _keep(self, db: sqlite3.Connection, number: int, seen: Seen) -> None:
        if seen.frames:
            row = number, time.time() + seen.keep_s, seen.nearest, seen.frames
            db.execute("REPLACE INTO kept_passes VALUES (?, ?, ?, ?)", row)
