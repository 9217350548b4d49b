"""A gallery's tables, and bringing those of an earlier format up to date."""

import sqlite3
from pathlib import Path

from tcfdnet.files import refuse_newer
from tcfdnet.gallery import coverage, passes, people, sensors
from tcfdnet.gallery.database import not_a_gallery, set_setting, setting
from tcfdnet.gallery.text import fold, tidy

FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"TCFD")

# A name is stored in `people` alone. The log holds person numbers, which are never reused, and no file
# paths, which often spell a name. Erasing a person therefore takes their name out of the log too.
FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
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

# `folded` is the name as it is searched and sorted. `shown` holds the candidates that each search listed.
FORMAT_2 = """
ALTER TABLE people ADD COLUMN folded TEXT;
UPDATE people SET folded = fold(name);
CREATE INDEX people_in_order ON people (folded);
ALTER TABLE walks ADD COLUMN whole REAL;
CREATE TABLE shown (
    event INTEGER NOT NULL REFERENCES log,
    rank INTEGER NOT NULL,
    person INTEGER NOT NULL,
    PRIMARY KEY (event, rank)
) WITHOUT ROWID
"""


def version_of(db: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file, as a killed first enrolment leaves. Any other kind of file is refused."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchall()[0]
    if tables and application != APPLICATION_ID:
        raise not_a_gallery(path)
    refuse_newer(path, version, FORMAT_VERSION)
    return version if tables else 0


def upgrade(db: sqlite3.Connection, path: Path) -> None:
    """Within a transaction. A new gallery takes every step, so that it cannot differ from an upgraded one."""
    for step in [_to_format_1, _to_format_2, _to_format_3][version_of(db, path) :]:
        step(db)
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _to_format_1(db: sqlite3.Connection) -> None:
    _run(db, FORMAT_1)


def _to_format_2(db: sqlite3.Connection) -> None:
    db.create_function("fold", 1, fold)
    _run(db, FORMAT_2)
    set_setting(db, "last_walk", db.execute("SELECT coalesce(max(id), 0) FROM walks").fetchone()[0])
    if setting(db, "retention_days"):
        set_setting(db, "clock", db.execute("SELECT at FROM log ORDER BY id DESC LIMIT 1").fetchone()[0])
    # Format 1 let invisible characters into names, and so made several records of one person.
    for person, name in db.execute("SELECT id, name FROM people WHERE name GLOB '*[^ -~]*' ORDER BY id").fetchall():
        if (visible := tidy(name)) == name:
            continue
        if twin := next((other for other in people.called(db, visible) if other != person), None):
            people.merge_walks(db, person, twin)
        else:
            people.rename(db, person, visible or _unused_name(db, f"Unnamed {person}"))


def _to_format_3(db: sqlite3.Connection) -> None:
    _run(db, sensors.TABLES)
    _run(db, passes.TABLES)
    _run(db, coverage.TABLES)


def _unused_name(db: sqlite3.Connection, name: str) -> str:
    return _unused_name(db, f"{name}'") if people.called(db, name) else name


def _run(db: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";"):  # `executescript` would commit
        db.execute(statement)
