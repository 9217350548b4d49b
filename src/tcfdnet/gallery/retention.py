"""The retention periods of walks and of passes, and the clock that they depend on.

Erasure cannot be undone, and clocks are sometimes wrong. So a gallery notes when it was last used, and believes a leap
far ahead only once the clock has gone on from there for a day.
"""

import math
import sqlite3
import time
from dataclasses import dataclass

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import passes
from tcfdnet.gallery.database import DAY_S, all_or_nothing, iso, log, set_setting, setting
from tcfdnet.gallery.erasure import erase_walks, request_scrub

LEAST_LEAP_DAYS, MOST_LEAP_DAYS = 7, 180  # between these, a leap is twice the retention period
NOTE_CLOCK_EVERY_S = 3_600
# Passes expire all day long, and rewriting a file of a million holds up its watcher for seconds.
SCRUB_EVERY_S = {"kept_scraps": 3_600, "pass_scraps": DAY_S}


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


def overdue_passes(db: sqlite3.Connection, days: float | None) -> int:
    return passes.recorded_before(db, _oldest_allowed(days))


def set_pass_period(db: sqlite3.Connection, days: float | None) -> int:
    """Returns how many passes were erased."""
    oldest = _oldest_allowed(days)
    passes.set_period(db, days)
    if erased := _erase_passes_before(db, oldest):
        request_scrub(db)
    return erased


def enforce(db: sqlite3.Connection) -> None:
    _enforce_periods(db)
    if passes.kept_too_long(db):  # whatever the clock does: these are strangers' walks
        with all_or_nothing(db):
            db.execute("DELETE FROM kept_passes WHERE expires <= ?", [time.time()])
            set_setting(db, "kept_scraps", True)
    since_scrub = abs(time.time() - setting(db, "passes_scrubbed", 0))
    if any(since_scrub > pause and setting(db, scraps) for scraps, pause in SCRUB_EVERY_S.items()):
        with all_or_nothing(db):
            set_setting(db, "needs_scrub", True)
            set_setting(db, "passes_scrubbed", time.time())
            for scraps in SCRUB_EVERY_S:
                set_setting(db, scraps, None)


def _periods(db: sqlite3.Connection) -> tuple[float | None, float | None]:
    """The days for which walks and passes are kept; None where nothing is to expire."""
    (watched,) = db.execute("SELECT EXISTS (SELECT 1 FROM passes) OR EXISTS (SELECT 1 FROM watched)").fetchone()
    return setting(db, "retention_days"), passes.period(db) if watched else None


def _enforce_periods(db: sqlite3.Connection) -> None:
    if not any(periods := _periods(db)):
        return
    now, leapt = time.time(), setting(db, "clock_leapt")
    noted = setting(db, "clock", now - 2 * NOTE_CLOCK_EVERY_S)
    leap = DAY_S * min(max(2 * min(filter(None, periods)), LEAST_LEAP_DAYS), MOST_LEAP_DAYS)
    if now - noted > leap and (leapt is None or now < leapt + DAY_S):
        if leapt is None or now < leapt - DAY_S:
            with all_or_nothing(db):
                set_setting(db, "clock_leapt", now)
                log(db, "clock", note=f"leapt {(now - noted) / DAY_S:,.0f} days; nothing expires for a day")
        return
    oldest_walk, oldest_pass = map(_oldest_allowed, periods)
    (due,) = db.execute(
        "SELECT EXISTS (SELECT 1 FROM walks WHERE enrolled_at < ?) OR EXISTS (SELECT 1 FROM passes WHERE recorded < ?)",
        [oldest_walk, oldest_pass],
    ).fetchone()
    if due or leapt or now - noted > NOTE_CLOCK_EVERY_S:
        with all_or_nothing(db):
            if _periods(db) == periods:  # unless they were changed while we waited
                _note_clock(db, max(now, noted))
                _erase_before(db, oldest_walk)
                if _erase_passes_before(db, oldest_pass):
                    set_setting(db, "pass_scraps", True)


def _erase_passes_before(db: sqlite3.Connection, oldest: float) -> int:
    """The times watched go with them, or it would seem that no one passed."""
    db.execute("DELETE FROM coverage WHERE recorded < ?", [oldest])
    db.execute("DELETE FROM watched WHERE heard < ?", [oldest])
    ended = db.execute("SELECT max(until), sensor FROM passes WHERE recorded < ? GROUP BY sensor", [oldest]).fetchall()
    db.executemany("UPDATE coverage SET since = ?1 WHERE sensor = ?2 AND ?1 BETWEEN since AND until", ended)
    return db.execute("DELETE FROM passes WHERE recorded < ?", [oldest]).rowcount


def doubt(db: sqlite3.Connection) -> str | None:
    if (leapt := setting(db, "clock_leapt")) is None:
        return None
    return (
        f"The gallery was last used on {iso(setting(db, 'clock'))[:10]}, and the clock now says {iso(leapt)[:10]}."
        " In case it is wrong, nothing expires for a day."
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
