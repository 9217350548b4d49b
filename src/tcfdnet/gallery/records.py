"""Looking after a gallery: everything that needs no model."""

import base64
import math
import sqlite3
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file
from tcfdnet.gallery import database
from tcfdnet.gallery.database import erase_walks, log, set_setting, setting, transaction
from tcfdnet.gallery.text import clean_name

RECORD_VERSION = 1


@dataclass(frozen=True)
class Person:
    name: str
    camera_walks: int
    lidar_walks: int
    kept_walks: int
    first_enrolled: str
    last_enrolled: str
    basis: str | None  # the latest one given


@dataclass(frozen=True)
class Event:
    at: str
    action: str
    person: int | None
    name: str | None  # None once the person is erased
    note: str | None


class Records:
    """The people in a gallery file, and its log."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)

    def exists(self) -> bool:
        return database.exists(self.path)

    def require(self) -> None:
        """Refuse a missing or unreadable gallery, before slower work that needs it."""
        with transaction(self.path):
            pass

    def people(self, containing: str = "", limit: int = -1) -> list[Person]:
        """In order of name; all of them, or the first `limit` whose names contain some text."""
        with transaction(self.path) as db:
            rows = db.execute(
                """
                SELECT name, sum(modality = 'camera'), sum(modality = 'lidar'), count(kept.walk),
                    min(enrolled_at), max(enrolled_at),
                    (SELECT basis FROM walks WHERE person = people.id AND basis NOT NULL ORDER BY id DESC)
                FROM people JOIN walks ON person = people.id LEFT JOIN kept ON kept.walk = walks.id
                WHERE instr(lower(name), lower(?)) GROUP BY name ORDER BY name LIMIT ?
                """,
                [containing, limit],
            ).fetchall()
        return [
            Person(name, camera, lidar, kept, _iso(first), _iso(last), basis)
            for name, camera, lidar, kept, first, last, basis in rows
        ]

    def summary(self) -> dict[str, Any]:
        with transaction(self.path) as db:
            return {
                "people": db.execute("SELECT count(*) FROM people").fetchone()[0],
                "walks": db.execute("SELECT count(*) FROM walks").fetchone()[0],
                "model": setting(db, "model"),
                "retention_days": setting(db, "retention_days"),
                "calibrated": sorted(setting(db, "calibration", {})),
            }

    def events(self, limit: int = -1) -> list[Event]:
        """The log, newest first."""
        with transaction(self.path) as db:
            return _events(db, "1", [], limit)

    def rename(self, name: str, new_name: str) -> None:
        new_name = clean_name(new_name)
        with transaction(self.path, write=True) as db:
            person = self._find(db, name)
            if db.execute("SELECT 1 FROM people WHERE name = ? AND id != ?", [new_name, person]).fetchone():
                raise TcfdnetError(f"{self.path} already holds someone named {new_name}.")
            db.execute("UPDATE people SET name = ? WHERE id = ?", [new_name, person])
            log(db, "rename", person)

    def remove(self, name: str) -> int:
        """Erase a person's name, embeddings and kept walks from the file. Returns how many walks they had."""
        with transaction(self.path, write=True) as db:
            return erase_walks(db, "person = ?", [self._find(db, name)], "on request")

    def expire(self, days: float | None) -> int:
        """Erase walks older than `days`, now and at every later use; `None` keeps them. Returns the count."""
        if days is not None and not (math.isfinite(days) and days > 0):
            raise TcfdnetError(f"The retention period must be a positive number of days, not {days:g}.")
        with transaction(self.path, write=True) as db:
            db.execute("DELETE FROM settings WHERE key = 'retention_days'")
            if days:
                set_setting(db, "retention_days", days)
            log(db, "retention", note=f"{days:g} days" if days else "unlimited")
            return database.erase_expired(db)

    def export(self, name: str) -> dict[str, Any]:
        """All that the gallery holds about one person, ready for JSON."""
        with transaction(self.path, write=True) as db:
            person = self._find(db, name)
            log(db, "export", person)
            rows = db.execute(
                "SELECT modality, enrolled_at, basis, embedding, frames"
                " FROM walks LEFT JOIN kept ON walk = id WHERE person = ? ORDER BY id",
                [person],
            )
            shape = setting(db, "shape")
            walks = [
                {
                    "modality": modality,
                    "enrolled": _iso(at),
                    "basis": basis,
                    "embedding": np.frombuffer(embedding, "<f4").reshape(shape).tolist(),
                    "kept_npz_base64": frames and base64.b64encode(frames).decode(),
                }
                for modality, at, basis, embedding, frames in rows
            ]
            return {
                "version": RECORD_VERSION,
                "name": clean_name(name),
                "model": setting(db, "model"),
                "walks": walks,
                "log": [asdict(event) for event in _events(db, "person = ?", [person], -1)],
            }

    def backup(self, out: str | PathLike[str]) -> None:
        """Write a consistent copy, which is itself a gallery, even while others are enrolling."""
        with atomic_file(Path(out)) as draft:
            self._copy_to(draft)
        with transaction(self.path, write=True) as db:
            log(db, "backup")

    def _copy_to(self, draft: Path) -> None:
        draft.touch(0o600)
        with transaction(self.path) as db, database.connect(draft) as copy:
            db.backup(copy)

    def _find(self, db: sqlite3.Connection, name: str) -> int:
        if row := db.execute("SELECT id FROM people WHERE name = ?", [clean_name(name)]).fetchone():
            return row[0]
        raise TcfdnetError(f"{self.path} holds no one named {name}.")


def _events(db: sqlite3.Connection, where: str, values: list[Any], limit: int) -> list[Event]:
    rows = db.execute(
        "SELECT at, action, person, name, note FROM log LEFT JOIN people ON people.id = person"
        f" WHERE {where} ORDER BY log.id DESC LIMIT ?",
        [*values, limit],
    )
    return [Event(_iso(at), *rest) for at, *rest in rows]


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
