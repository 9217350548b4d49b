"""A connection to a gallery file, its settings, and writing to its log."""

import json
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from tcfdnet.errors import TcfdnetError

LOCK_WAIT_S = 120
DAY_S = 86_400

# The default rollback journal is deleted at each commit; a write-ahead log would keep old pages.
# What SQLite sorts or sets aside stays in memory, since its temporary folder may be on an unencrypted disk.
PRAGMAS = """
PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY;
PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF
"""


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise not_a_gallery(path) if path.exists() else no_gallery(path)
    address = f"{path.resolve().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, timeout=LOCK_WAIT_S, isolation_level=None, uri=True)) as db:
            db.executescript(PRAGMAS)
            yield db
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise not_a_gallery(path) from error
        raise TcfdnetError(f"Cannot use the gallery {path}: {error}.") from error


@contextmanager
def all_or_nothing(db: sqlite3.Connection, *, write: bool = True) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with db:
        yield


def beside(path: Path, purpose: str) -> Path:
    """Where the gallery keeps something while it works, as SQLite keeps `site.db-journal`."""
    return Path(f"{path.resolve()}-{purpose}")


def setting(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    rows = db.execute("SELECT json FROM settings WHERE key = ?", [key]).fetchall()
    return json.loads(rows[0][0]) if rows else default


def set_setting(db: sqlite3.Connection, key: str, value: Any) -> None:
    """`None` removes it."""
    if value is None:
        db.execute("DELETE FROM settings WHERE key = ?", [key])
    else:
        db.execute("REPLACE INTO settings VALUES (?, ?)", [key, json.dumps(value)])


def log(db: sqlite3.Connection, action: str, person: int | None = None, note: str | None = None) -> int | None:
    return db.execute("INSERT INTO log VALUES (NULL, ?, ?, ?, ?)", [time.time(), action, person, note]).lastrowid


def mark_changed(db: sqlite3.Connection) -> None:
    """Tell every process to reload its embeddings. Random, since a restored copy would repeat a count."""
    set_setting(db, "revision", secrets.token_hex(8))


def mark_corrected(db: sqlite3.Connection) -> None:
    """Tell open pages too that the names in earlier answers may no longer hold."""
    mark_changed(db)
    set_setting(db, "corrected", secrets.token_hex(8))


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def local_iso(seconds: float) -> str:
    minute, milliseconds = divmod(round(1000 * seconds), 60_000)
    start = _local_minute(minute, time.tzname)
    return f"{start[:17]}{milliseconds / 1000:06.3f}{start[19:]}"


@lru_cache(8)
def _local_minute(minute: int, _zone: tuple[str, str]) -> str:
    """Finding the offset takes most of the time of a long list."""
    return datetime.fromtimestamp(60 * minute, UTC).astimezone().isoformat()


def no_gallery(path: Path) -> TcfdnetError:
    return TcfdnetError(f"There is no gallery at {path}. Enrolling the first person creates one.")


def not_a_gallery(path: Path) -> TcfdnetError:
    return TcfdnetError(f"{path} is not a tcfdnet gallery. The gallery file comes first on the command line.")
