"""Who passed which sensor, and when, within a transaction."""

import math
import sqlite3
import time
from dataclasses import dataclass
from typing import Any

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import people
from tcfdnet.gallery.database import local_iso, log, set_setting, setting
from tcfdnet.gallery.text import fold

DEFAULT_DAYS = 30

# `at` and `until` are the footage's times, and `recorded` is ours: a recorder's wrong clock must not expire a pass.
# `cut_short` holds the course of one whose footage ended while they were in view, since later footage may continue it.
# `outbox` holds what is yet to be sent. It is written with the pass, so that no stop can part the two.
TABLES = """
CREATE TABLE passes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    until REAL NOT NULL,
    sensor TEXT NOT NULL,
    person INTEGER REFERENCES people ON DELETE CASCADE,
    reason TEXT NOT NULL,
    direction TEXT,
    clock TEXT NOT NULL,
    chance REAL,
    review TEXT,
    same_as INTEGER,
    cut_short TEXT,
    recorded REAL NOT NULL
);
CREATE INDEX passes_in_order ON passes (at);
CREATE INDEX passes_by_person ON passes (person, at);
CREATE INDEX passes_by_age ON passes (recorded);
CREATE TABLE kept_passes (
    pass INTEGER PRIMARY KEY REFERENCES passes ON DELETE CASCADE,
    expires REAL NOT NULL,
    nearest INTEGER REFERENCES people ON DELETE SET NULL,
    frames BLOB NOT NULL
);
CREATE INDEX kept_passes_by_expiry ON kept_passes (expires);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    destination TEXT NOT NULL,
    pass INTEGER NOT NULL REFERENCES passes ON DELETE CASCADE
);
CREATE INDEX outbox_by_pass ON outbox (pass)
"""

SELECT = """
SELECT passes.id, at, sensor, people.name, reason, direction, round(until - at, 2), clock, chance, review, same_as,
    expires, (SELECT name FROM people WHERE id = nearest)
FROM passes LEFT JOIN people ON people.id = person LEFT JOIN kept_passes ON pass = passes.id
"""


@dataclass
class Pass:
    """One person's time in one sensor's view."""

    id: int  # never reused
    at: str  # when they came into view, in local time with its offset
    sensor: str
    match: str | None
    reason: str
    direction: str | None
    seconds: float
    clock: str  # where the time came from: stream, arrival, file, name or modified
    chance: float | None  # that a stranger would match as well
    review: str | None  # confirmed, corrected or enrolled, once an operator has looked
    same_as: int | None  # the pass of another sensor that saw them too, in which case both gave the answer
    kept_until: str | None  # when its walk is erased, if that was kept
    nearest: str | None  # whom a kept walk resembles most

    def announcement(self) -> dict[str, Any]:
        """What others are told. Whom a stranger resembles is for an operator alone."""
        return {key: value for key, value in vars(self).items() if key not in ("kept_until", "nearest")}


@dataclass(frozen=True)
class Selection:
    """Which passes are meant. Times are seconds since 1970, and `until` is the first moment that is left out."""

    since: float = -math.inf
    until: float = math.inf
    sensor: str | None = None
    name: str | None = None  # whatever its case or accents
    containing: str = ""
    unknown: bool = False

    def where(self) -> tuple[str, list[Any]]:
        conditions: dict[str, list[Any]] = {"at >= ? AND at < ?": [self.since, self.until]}
        if self.sensor:
            conditions["sensor = ?"] = [self.sensor]
        if self.name:
            conditions["person IN (SELECT id FROM people WHERE folded = ?)"] = [people.search_text(self.name)]
        if fold(self.containing):  # the plus has SQLite go by time, which is quicker than by many people
            matching = "+person IN (SELECT id FROM people WHERE instr(folded, ?))"
            conditions[matching] = [people.search_text(self.containing)]
        if self.unknown:
            conditions["person IS NULL"] = []
        return " AND ".join(conditions), [value for values in conditions.values() for value in values]


def listed(db: sqlite3.Connection, chosen: Selection, limit: int, offset: int, newest_first: bool) -> list[Pass]:
    where, values = chosen.where()
    order = "at DESC, passes.id DESC" if newest_first else "at, passes.id"
    return _read(db, f"{where} ORDER BY {order} LIMIT ? OFFSET ?", [*values, limit, offset])


def of_person(db: sqlite3.Connection, person: int) -> list[Pass]:
    return _read(db, "person = ? ORDER BY at", [person])


def numbered(db: sqlite3.Connection, number: int) -> Pass:
    if abs(number) < 2**63 and (found := _read(db, "passes.id = ?", [number])):
        return found[0]
    raise TcfdnetError(f"The gallery holds no pass {number}.")


def count(db: sqlite3.Connection, chosen: Selection) -> int:
    where, values = chosen.where()
    return db.execute(f"SELECT count(*) FROM passes WHERE {where}", values).fetchone()[0]


def tally(db: sqlite3.Connection, chosen: Selection, step_s: float) -> list[tuple[str, int, int, int]]:
    """The sensor, the step of time since the selection's start, and its named and its unknown passes."""
    where, values = chosen.where()
    return db.execute(
        "SELECT sensor, CAST((at - ?) / ? AS INTEGER) AS step, count(person), count(*) - count(person)"
        f" FROM passes WHERE {where} GROUP BY sensor, step",
        [chosen.since, step_s, *values],
    ).fetchall()


def kept_frames(db: sqlite3.Connection, number: int) -> bytes:
    if numbered(db, number).kept_until is None:
        raise TcfdnetError(f"The walk of pass {number} is not kept. Watch with --keep-unknown HOURS to keep some.")
    return db.execute("SELECT frames FROM kept_passes WHERE pass = ?", [number]).fetchone()[0]


def review(db: sqlite3.Connection, number: int, person: int | None, enrolled: bool) -> None:
    """Record an operator's word on who it was."""
    before = numbered(db, number)
    if enrolled:
        verdict, reason = "enrolled", "An operator enrolled this walk."
    elif (person and people.name_of(db, person)) == (before.match or (person and before.nearest)):
        verdict, reason = "confirmed", before.reason if before.match else "An operator confirmed it."
    else:
        verdict, reason = "corrected", "An operator corrected it."
    db.execute(
        "UPDATE passes SET chance = iif(person IS :person, chance, NULL), person = :person, review = :verdict,"
        " reason = :reason WHERE id = :id",
        {"person": person, "verdict": verdict, "reason": reason, "id": number},
    )
    db.execute("UPDATE kept_passes SET nearest = NULL WHERE pass = ?", [number])
    if enrolled:
        db.execute("DELETE FROM kept_passes WHERE pass = ?", [number])
    log(db, "review", person, f"pass {number}, {verdict}")


def period(db: sqlite3.Connection) -> float | None:
    """In days, or None if passes are kept for good."""
    return setting(db, "pass_days", DEFAULT_DAYS) or None


def set_period(db: sqlite3.Connection, days: float | None) -> None:
    set_setting(db, "pass_days", days or 0)
    log(db, "retention", note=f"passes, {days:g} days" if days else "passes, unlimited")


def recorded_before(db: sqlite3.Connection, oldest: float) -> int:
    return db.execute("SELECT count(*) FROM passes WHERE recorded < ?", [oldest]).fetchone()[0]


def kept_too_long(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM kept_passes WHERE expires <= ? LIMIT 1", [time.time()]).fetchall())


def _read(db: sqlite3.Connection, where: str, values: list[Any]) -> list[Pass]:
    return [
        Pass(number, local_iso(at), *said, kept and local_iso(kept), nearest)  # type: ignore[call-arg]
        for number, at, *said, kept, nearest in db.execute(f"{SELECT} WHERE {where}", values)
    ]
