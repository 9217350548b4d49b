"""The gallery file: its schema, its transactions, and erasure that leaves no bytes behind."""

import json
import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import refuse_newer, writing

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"TCFD")
LOCK_WAIT_S = 120
DAY_S = 86_400

# A name is stored once, in `people`. The log holds person numbers, which are never reused, and no file
# paths, which often spell a name. Erasing a person therefore takes their name out of the log too.
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE);
CREATE TABLE walks (
    id INTEGER PRIMARY KEY,
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    modality TEXT NOT NULL,
    enrolled_at REAL NOT NULL,
    basis TEXT,
    detail REAL,
    embedding BLOB NOT NULL
);
CREATE INDEX walks_by_person ON walks (person);
CREATE INDEX walks_by_age ON walks (enrolled_at);
CREATE TABLE kept (walk INTEGER PRIMARY KEY REFERENCES walks ON DELETE CASCADE, frames BLOB NOT NULL);
CREATE TABLE log (id INTEGER PRIMARY KEY, at REAL NOT NULL, action TEXT NOT NULL, person INTEGER, note TEXT)
"""


def exists(path: Path) -> bool:
    """What a killed first enrolment leaves counts as no gallery. Any other kind of file is refused."""
    if not path.exists():
        return False
    with connect(path) as db:
        return _has_schema(db, path)


@contextmanager
def transaction(path: Path, *, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
    """One all-or-nothing use of the gallery, in which no walk is past the retention period.

    Each use has its own connection, so that threads and processes need nothing more to share a gallery.
    """
    with _creating(path) if create else nullcontext(), connect(path) as db:
        if _has_schema(db, path):
            _expire(db)
            _scrub(db)
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if not _has_schema(db, path):
            if not create:
                raise _no_gallery(path)
            for statement in SCHEMA.split(";"):
                db.execute(statement)
        yield db
        db.execute("COMMIT")
        _scrub(db)


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise _not_a_gallery(path) if path.exists() else _no_gallery(path)
    address = f"{path.resolve().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, LOCK_WAIT_S, isolation_level=None, uri=True)) as db:
            # The default rollback journal is deleted at each commit; a write-ahead log would keep old pages.
            db.executescript(
                "PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;"
                "PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF"
            )
            yield db
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise _not_a_gallery(path) from error
        raise TcfdnetError(f"Cannot use the gallery {path}: {error}.") from error


def setting(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT json FROM settings WHERE key = ?", [key]).fetchone()
    return json.loads(row[0]) if row else default


def set_setting(db: sqlite3.Connection, key: str, value: Any) -> None:
    db.execute("REPLACE INTO settings VALUES (?, ?)", [key, json.dumps(value)])


def log(db: sqlite3.Connection, action: str, person: int | None = None, note: str | None = None) -> None:
    db.execute("INSERT INTO log VALUES (NULL, ?, ?, ?, ?)", [time.time(), action, person, note])


def mark_changed(db: sqlite3.Connection) -> None:
    """Tell every process to reload its embeddings. Random, since a restored copy would repeat a count."""
    set_setting(db, "revision", secrets.token_hex(8))


def erase_walks(db: sqlite3.Connection, where: str, values: list[Any], why: str) -> int:
    """Erase the walks that match the SQL condition `where`, and anyone left without a walk."""
    counts = db.execute(f"SELECT person, count(*) FROM walks WHERE {where} GROUP BY person", values).fetchall()
    db.execute(f"DELETE FROM walks WHERE {where}", values)
    for person, count in counts:
        db.execute(
            "DELETE FROM people WHERE id = ? AND NOT EXISTS (SELECT 1 FROM walks WHERE person = ?)", [person] * 2
        )
        log(db, "erase", person, f"{count} walk(s), {why}")
    if counts:
        mark_changed(db)
        set_setting(db, "needs_scrub", True)
    return sum(count for _, count in counts)


def erase_expired(db: sqlite3.Connection) -> int:
    return erase_walks(db, "enrolled_at < ?", [_oldest_allowed(db)], "past the retention period")


def _oldest_allowed(db: sqlite3.Connection) -> float:
    return time.time() - DAY_S * setting(db, "retention_days", float("inf"))


def _expire(db: sqlite3.Connection) -> None:
    if db.execute("SELECT 1 FROM walks WHERE enrolled_at < ? LIMIT 1", [_oldest_allowed(db)]).fetchall():
        db.execute("BEGIN IMMEDIATE")
        erase_expired(db)
        db.execute("COMMIT")


def _scrub(db: sqlite3.Connection) -> None:
    """Rewrite the file after an erasure: `secure_delete` misses the stale copies that page splits leave.

    The request is stored with the erasure, so that the next use finishes a scrub that was interrupted.
    """
    if setting(db, "needs_scrub"):
        revision = db.execute("SELECT json FROM settings WHERE key = 'revision'").fetchall()[0]
        db.execute("VACUUM")
        # If another process has changed the gallery since, its erasure may still need the request.
        db.execute(
            "DELETE FROM settings WHERE key = 'needs_scrub' AND (SELECT json FROM settings WHERE key = 'revision') = ?",
            revision,
        )


def _has_schema(db: sqlite3.Connection, path: Path) -> bool:
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchall()[0]
    if tables and application != APPLICATION_ID:
        raise _not_a_gallery(path)
    refuse_newer(path, version, FORMAT_VERSION)
    return bool(tables)


@contextmanager
def _creating(path: Path) -> Iterator[None]:
    """Provide a private file if there is none, and take it away again if nothing gets written."""
    with writing(path):
        if not path.exists() or _is_empty(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            path.chmod(0o600)
        ours = path.stat()
    try:
        yield
    finally:
        if _is_empty(path):
            path.unlink(missing_ok=True)
    # Another writer that failed at the same moment may have taken it away under us.
    if not (path.exists() and os.path.samestat(ours, path.stat())):
        raise TcfdnetError(f"{path} was deleted during the enrolment. Enrol again.")


def _is_empty(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == 0


def _no_gallery(path: Path) -> TcfdnetError:
    return TcfdnetError(f"There is no gallery at {path}. Enrolling the first person creates one.")


def _not_a_gallery(path: Path) -> TcfdnetError:
    return TcfdnetError(f"{path} is not a tcfdnet gallery. The gallery file comes first on the command line.")
