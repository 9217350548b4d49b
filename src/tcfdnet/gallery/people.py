"""People and their walks, within a transaction: finding, listing and correcting them."""

import sqlite3
from dataclasses import dataclass

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.database import iso, log, mark_corrected
from tcfdnet.gallery.erasure import erase_if_walkless, request_scrub
from tcfdnet.gallery.text import fold, same_name


@dataclass(frozen=True)
class Person:
    name: str
    camera_walks: int
    lidar_walks: int
    kept_walks: int
    first_enrolled: str
    last_enrolled: str
    basis: str | None  # the latest one given
    id: int | None = None  # their number in the log, which no one else ever gets


@dataclass(frozen=True)
class StoredWalk:
    id: int  # never reused
    sensor: str
    enrolled_at: str
    basis: str | None
    kept: bool


def listed(db: sqlite3.Connection, containing: str, limit: int, offset: int) -> list[Person]:
    rows = db.execute(
        """
        SELECT name, sum(modality = 'camera'), sum(modality = 'lidar'), count(kept.walk),
            min(enrolled_at), max(enrolled_at),
            (SELECT basis FROM walks WHERE person = people.id AND basis NOT NULL ORDER BY id DESC), people.id
        FROM people JOIN walks ON person = people.id LEFT JOIN kept ON kept.walk = walks.id
        WHERE people.id IN (SELECT id FROM people WHERE instr(folded, ?) ORDER BY folded, id LIMIT ? OFFSET ?)
        GROUP BY people.id ORDER BY folded, people.id
        """,
        [search_text(containing), limit, offset],
    )
    return [
        Person(name, camera, lidar, kept, iso(first), iso(last), basis, number)
        for name, camera, lidar, kept, first, last, basis, number in rows
    ]


def count(db: sqlite3.Connection, containing: str) -> int:
    return db.execute("SELECT count(*) FROM people WHERE instr(folded, ?)", [search_text(containing)]).fetchone()[0]


def search_text(text: str) -> str:
    """A terminal can hand over bytes that are no text, which SQLite would not take."""
    return fold(text.encode(errors="replace").decode())


def walks_of(db: sqlite3.Connection, person: int) -> list[StoredWalk]:
    rows = db.execute(
        "SELECT id, coalesce(sensor, modality), enrolled_at, basis, walk NOT NULL"
        " FROM walks LEFT JOIN kept ON walk = id WHERE person = ? ORDER BY id",
        [person],
    )
    return [StoredWalk(number, sensor, iso(at), basis, bool(kept)) for number, sensor, at, basis, kept in rows]


def alike(db: sqlite3.Connection, name: str) -> dict[int, str]:
    """Everyone whose name differs from `name` by case or accents at most."""
    return dict(db.execute("SELECT id, name FROM people WHERE folded = ? ORDER BY id", [fold(name)]))


def called(db: sqlite3.Connection, name: str) -> list[int]:
    return [person for person, theirs in alike(db, name).items() if same_name(theirs, name)]


def name_of(db: sqlite3.Connection, person: int) -> str | None:
    row = db.execute("SELECT name FROM people WHERE id = ?", [person]).fetchone()
    return row and row[0]


def name_doubts(db: sqlite3.Connection, name: str, but: int | None = None) -> list[str]:
    """Why a new name may be a slip for one that is there already."""
    return [
        f"{theirs} is in the gallery already, and {name} would be another person."
        for person, theirs in alike(db, name).items()
        if person != but
    ]


def add(db: sqlite3.Connection, name: str) -> int:
    return db.execute("INSERT INTO people (name, folded) VALUES (?, ?)", [name, fold(name)]).lastrowid or 0


def owner_of(db: sqlite3.Connection, walk: int) -> int:
    if abs(walk) < 2**63 and (row := db.execute("SELECT person FROM walks WHERE id = ?", [walk]).fetchone()):
        return row[0]
    raise TcfdnetError(f"The gallery holds no walk {walk}.")


def rename(db: sqlite3.Connection, person: int, name: str) -> None:
    db.execute("UPDATE people SET name = ?, folded = ? WHERE id = ?", [name, fold(name), person])
    log(db, "rename", person)
    mark_corrected(db)


def move(db: sqlite3.Connection, walk: int, source: int, target: int) -> None:
    db.execute("UPDATE walks SET person = ? WHERE id = ?", [target, walk])
    log(db, "move", source, f"walk {walk} taken away")
    log(db, "move", target, f"walk {walk} added")
    mark_corrected(db)
    if not walks_of(db, source):  # whoever matched their only walk matched this one
        _hand_over_passes(db, source, target)
        erase_if_walkless(db, source)
        request_scrub(db)


def merge(db: sqlite3.Connection, source: int, target: int) -> int:
    """Passes and the log follow, so that the person's record stays complete. Returns how many walks moved."""
    _hand_over_passes(db, source, target)
    return merge_walks(db, source, target)


def _hand_over_passes(db: sqlite3.Connection, source: int, target: int) -> None:
    db.execute("UPDATE passes SET person = ? WHERE person = ?", [target, source])
    db.execute("UPDATE kept_passes SET nearest = ? WHERE nearest = ?", [target, source])


def merge_walks(db: sqlite3.Connection, source: int, target: int) -> int:
    """All of a merge in a gallery from before there were passes."""
    moved = db.execute("UPDATE walks SET person = ? WHERE person = ?", [target, source]).rowcount
    for table in "log", "shown":
        db.execute(f"UPDATE {table} SET person = ? WHERE person = ?", [target, source])
    erase_if_walkless(db, source)
    log(db, "merge", target, f"{moved} walk(s) of person {source}")
    mark_corrected(db)
    return moved
