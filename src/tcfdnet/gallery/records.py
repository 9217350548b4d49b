"""Looking after a gallery: everything that needs no model."""

import logging
import sqlite3
from os import PathLike
from pathlib import Path
from typing import Any

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import audit, copies, coverage, disclosure, erasure, kept, passes, people, retention, transactions
from tcfdnet.gallery.audit import Event
from tcfdnet.gallery.coverage import Gap, SensorState
from tcfdnet.gallery.database import connect, log, setting
from tcfdnet.gallery.passes import Pass, Selection
from tcfdnet.gallery.people import Person, StoredWalk
from tcfdnet.gallery.refusals import NeedsConfirming, Stale
from tcfdnet.gallery.retention import Overdue
from tcfdnet.gallery.text import clean_name, same_name
from tcfdnet.gallery.transactions import transaction
from tcfdnet.walk import Walk


class Records:
    """The people in a gallery file, and its log.

    A name can pass to someone else between showing a person and acting on them. Give their `id` too, as `people` listed
    it, and the call raises `Stale` rather than act on another.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)

    def exists(self) -> bool:
        return transactions.exists(self.path)

    def require(self) -> None:
        """Refuse a missing or unreadable gallery, before slower work that needs it."""
        with transaction(self.path):
            pass

    def summary(self) -> dict[str, Any]:
        with transaction(self.path) as db:
            warnings = retention.doubt(db), setting(db, "needs_scrub") and erasure.UNFINISHED
            return {
                "people": db.execute("SELECT count(*) FROM people").fetchone()[0],
                "walks": db.execute("SELECT count(*) FROM walks").fetchone()[0],
                "model": setting(db, "model"),
                "retention_days": setting(db, "retention_days"),
                "pass_days": passes.period(db),
                "calibrated": sorted(setting(db, "calibration", {})),
                "warnings": list(filter(None, warnings)),
            }

    def changes(self) -> dict[str, Any]:
        """Values that change with every logged use, and with every correction or erasure."""
        with transaction(self.path) as db:
            latest = db.execute("SELECT id, at FROM log ORDER BY id DESC LIMIT 1").fetchone()
            return {"used": str(latest), "corrected": setting(db, "corrected")}

    def people(self, containing: str = "", limit: int = -1, offset: int = 0) -> list[Person]:
        """In order of name, those whose names contain some text. Neither heeds case or accents."""
        with transaction(self.path) as db:
            return people.listed(db, containing, limit, offset)

    def count_people(self, containing: str = "") -> int:
        with transaction(self.path) as db:
            return people.count(db, containing)

    def knows(self, name: str) -> bool:
        """Whatever its case or accents."""
        with transaction(self.path) as db:
            return bool(people.alike(db, clean_name(name)))

    def walks(self, name: str, *, id: int | None = None) -> list[StoredWalk]:
        with transaction(self.path) as db:
            return people.walks_of(db, self._find(db, name, id))

    def events(self, limit: int = -1, offset: int = 0, *, containing: str = "", action: str = "") -> list[Event]:
        """The log, newest first; or only one kind of action, or what concerns names that contain some text."""
        with transaction(self.path) as db:
            return audit.events(db, containing, action, limit, offset)

    def count_events(self, *, containing: str = "", action: str = "") -> int:
        with transaction(self.path) as db:
            return audit.count(db, containing, action)

    def rename(self, name: str, new_name: str, *, id: int | None = None, confirm: bool = False) -> None:
        new_name = clean_name(new_name)
        with transaction(self.path, write=True) as db:
            person = self._find(db, name, id)
            if set(people.called(db, new_name)) - {person}:
                raise TcfdnetError(f"{self.path} already holds someone named {new_name}. If they are one, merge them.")
            if not confirm and (doubts := people.name_doubts(db, new_name, but=person)):
                raise NeedsConfirming(*doubts)
            people.rename(db, person, new_name)

    def move(self, walk: int, name: str, *, confirm: bool = False) -> bool:
        """Give a walk to a known or a new person, and return whether they are new. No one stays without a walk."""
        name = clean_name(name)
        with transaction(self.path, write=True) as db:
            source, known = people.owner_of(db, walk), people.called(db, name)
            if source in known:
                raise TcfdnetError(f"Walk {walk} is {name}'s already.")
            if not (known or confirm) and (doubts := people.name_doubts(db, name)):
                raise NeedsConfirming(*doubts)
            people.move(db, walk, source, known[0] if known else people.add(db, name))
            return not known

    def merge(self, name: str, into: str, *, id: int | None = None, into_id: int | None = None) -> int:
        """Make two records one person, called `into`. Returns how many walks they gained."""
        with transaction(self.path, write=True) as db:
            source, target = self._find(db, name, id), self._find(db, into, into_id)
            if source == target:
                raise TcfdnetError("Merging takes two different people.")
            return people.merge(db, source, target)

    def remove(self, name: str, *, walk: int | None = None, id: int | None = None, erases: int | None = None) -> int:
        """Erase a person's name, walks and passes from the file, or one `walk`. Returns how many walks.

        `erases` is the count that the user agreed to; any other is `Stale`.
        """
        with transaction(self.path, write=True) as db:
            person = self._find(db, name, id)
            if walk is not None and people.owner_of(db, walk) != person:
                raise TcfdnetError(f"Walk {walk} is not {name}'s.")
            erasure.require_room(self.path)
            where, value = ("person = ?", person) if walk is None else ("id = ?", walk)
            return _as_agreed(erasure.erase_walks(db, where, [value], "on request"), erases)

    def held_elsewhere(self, name: str, *, id: int | None = None) -> list[str]:
        """What may still hold a person once they are erased, as sentences. Ask before `remove`."""
        with transaction(self.path) as db:
            return disclosure.held_elsewhere(db, self.path, self._find(db, name, id))

    def overdue(self, days: float | None) -> Overdue:
        """What `expire(days)` would erase."""
        with transaction(self.path) as db:
            return retention.overdue(db, days)

    def expire(self, days: float | None, *, erases: int | None = None, replaces: float | None = None) -> int:
        """Erase walks older than `days`, now and at every later use; `None` keeps them. Returns the count.

        `erases` is the count that the user agreed to, and `replaces` the period that they saw, with infinity for none.
        """
        with transaction(self.path, write=True) as db:
            if replaces not in (None, setting(db, "retention_days", float("inf"))):
                raise Stale("The retention period")
            if count := _as_agreed(retention.set_period(db, days), erases):
                erasure.require_room(self.path)
            return count

    def passes(self, limit: int = -1, offset: int = 0, *, newest_first: bool = False, **which: Any) -> list[Pass]:
        """Who passed. Here and below, `which` are the fields of a `Selection`, such as `since` and `name`."""
        with transaction(self.path) as db:
            return passes.listed(db, Selection(**which), limit, offset, newest_first)

    def count_passes(self, **which: Any) -> int:
        with transaction(self.path) as db:
            return passes.count(db, Selection(**which))

    def tally(self, step_s: float, **which: Any) -> list[tuple[str, int, int, int]]:
        """For each sensor and step of time from `since`, how many passes were named and how many were not."""
        with transaction(self.path) as db:
            return passes.tally(db, Selection(**which), step_s)

    def offline(self, **which: Any) -> list[Gap]:
        """When a sensor saw nothing, so that anyone may have passed."""
        with transaction(self.path) as db:
            return coverage.gaps(db, Selection(**which))

    def watched(self) -> list[SensorState]:
        with transaction(self.path) as db:
            return coverage.states(db)

    def kept_walk(self, number: int) -> Walk:
        """The walk of an unknown pass, for as long as it is kept."""
        with transaction(self.path) as db:
            return kept.unpack(passes.kept_frames(db, number)).seen_by(passes.numbered(db, number).sensor)

    def name_pass(self, number: int, name: str | None, *, enrolled: bool = False) -> Pass:
        """Confirm or correct who passed; None is someone unknown. `enrolled` drops a kept walk that is now theirs."""
        with transaction(self.path, write=True) as db:
            passes.review(db, number, None if name is None else self._find(db, name, None), enrolled)
            return passes.numbered(db, number)

    def expire_passes(self, days: float | None, *, dry_run: bool = False) -> int:
        """Erase passes `days` after they were recorded, now and at every later use. Returns the count."""
        with transaction(self.path, write=not dry_run) as db:
            return retention.overdue_passes(db, days) if dry_run else retention.set_pass_period(db, days)

    def export(self, name: str, *, id: int | None = None) -> dict[str, Any]:
        """All that the gallery holds about one person, ready for JSON."""
        with transaction(self.path, write=True) as db:
            person = self._find(db, name, id)
            log(db, "export", person)
            return disclosure.record(db, person)

    def backup(self, out: str | PathLike[str]) -> None:
        """Write a consistent copy, which is itself a gallery, even while others are enrolling."""
        with copies.copy_of(self.path, Path(out)) as draft:
            self._copy_to(draft)
        self.log_use("backup")

    def log_use(self, action: str, note: str | None = None) -> None:
        """Log a use that only read the gallery, and so stands even if its disk is full or read-only."""
        try:
            with transaction(self.path, write=True) as db:
                log(db, action, note=note)
        except TcfdnetError as error:
            logging.getLogger(__name__).warning("The %s is not in the gallery's log. %s", action, error)

    def _copy_to(self, draft: Path) -> None:
        draft.touch(0o600)
        with connect(draft) as copy:
            with transaction(self.path) as db:
                setting(db, "model")  # takes the lock, for which a backup would wait without end
                db.backup(copy)
            if setting(copy, "needs_scrub"):
                erasure.scrub(copy, draft)

    def _find(self, db: sqlite3.Connection, name: str, id: int | None) -> int:
        name = clean_name(name)
        alike = people.alike(db, name)
        person = next((person for person, theirs in alike.items() if same_name(theirs, name)), None)
        if id not in (None, person):
            raise Stale("That person's name or record")
        if person is None:
            hint = f" Did you mean {' or '.join(alike.values())}?" if alike else ""
            raise TcfdnetError(f"{self.path} holds no one named {name}.{hint}")
        return person


def _as_agreed(count: int, agreed: int | None) -> int:
    if agreed not in (None, count):
        raise Stale("The number of walks to erase")
    return count
