"""The retention period, and the clock that it depends on.

Erasure cannot be undone, and clocks are sometimes wrong. So a gallery notes when it was last used, and believes a leap
far ahead only once the clock has gone on from there for a day.
"""

import math
import sqlite3
import time
from dataclasses import dataclass

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.database import DAY_S, all_or_nothing, iso, log, set_setting, setting
from tcfdnet.gallery.erasure import erase_walks

LEAST_LEAP_DAYS, MOST_LEAP_DAYS = 7, 180  # between these, a leap is twice the retention period
NOTE_CLOCK_EVERY_S = 3_600


@dataclass(frozen=True)
class Overdue:
    walks: int
    people: list[str]  # who would be left without a walk, and so erased


def overdue(db: sqlite3.Connection, days: float | None) -> Overdue:
    """What a period of `days` would erase now."""
    oldest = _oldest_allowed(days)
    (walks,) = db.execute("SELECT count(*) FROM walks WHERE enrolled_at < ?", [oldest]).fetchone()
    names = db.execute(
        "SELECT name FROM people WHERE id IN (SELECT person FROM walks WHERE enrolled_at < :oldest)"
        " AND NOT EXISTS (SELECT 1 FROM walks WHERE person = people.id AND enrolled_at >= :oldest) ORDER BY folded",
        {"oldest": oldest},
    )
    return Overdue(walks, [name for (name,) in names])


def set_period(db: sqlite3.Connection, days: float | None) -> int:
    """Whoever sets the period vouches for the clock. Returns how many walks were erased."""
    oldest = _oldest_allowed(days)
    set_setting(db, "retention_days", days)
    log(db, "retention", note=f"{days:g} days" if days else "unlimited")
    _note_clock(db, time.time() if days else None)
    return _erase_before(db, oldest)


def enforce(db: sqlite3.Connection) -> None:
    if (days := setting(db, "retention_days")) is None:
        return
    now, noted, leapt = time.time(), setting(db, "clock"), setting(db, "clock_leapt")
    leap = DAY_S * min(max(2 * days, LEAST_LEAP_DAYS), MOST_LEAP_DAYS)
    if now - noted > leap and (leapt is None or now < leapt + DAY_S):
        if leapt is None or now < leapt - DAY_S:
            with all_or_nothing(db):
                set_setting(db, "clock_leapt", now)
                log(db, "clock", note=f"leapt {(now - noted) / DAY_S:,.0f} days; nothing expires for a day")
        return
    oldest = now - DAY_S * days
    due = db.execute("SELECT 1 FROM walks WHERE enrolled_at < ? LIMIT 1", [oldest]).fetchall()
    if due or leapt or now - noted > NOTE_CLOCK_EVERY_S:
        with all_or_nothing(db):
            if setting(db, "retention_days") == days:  # unless it was changed while we waited
                _note_clock(db, max(now, noted))
                _erase_before(db, oldest)


def doubt(db: sqlite3.Connection) -> str | None:
    if (leapt := setting(db, "clock_leapt")) is None:
        return None
    return (
        f"The gallery was last used on {iso(setting(db, 'clock'))[:10]}, and the clock now says {iso(leapt)[:10]}."
        " In case it is wrong, no walks expire for a day."
    )


def enrolment_time(db: sqlite3.Connection) -> float:
    """Not before the last use: a walk dated by a clock that is behind would expire when the clock is put right."""
    return max(time.time(), setting(db, "clock", 0))


def _note_clock(db: sqlite3.Connection, now: float | None) -> None:
    set_setting(db, "clock", now)
    set_setting(db, "clock_leapt", None)


def _erase_before(db: sqlite3.Connection, oldest: float) -> int:
    return erase_walks(db, "enrolled_at < ?", [oldest], "past the retention period")


def _oldest_allowed(days: float | None) -> float:
    if days is not None and not (math.isfinite(days) and days > 0):
        raise TcfdnetError(f"The retention period must be a positive number of days, not {days:g}.")
    return time.time() - DAY_S * (days or math.inf)
