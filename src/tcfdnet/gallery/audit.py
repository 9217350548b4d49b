"""Reading the audit log, and recording searches in it."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from tcfdnet.gallery.database import iso, log
from tcfdnet.gallery.people import search_text


@dataclass(frozen=True)
class Event:
    at: str
    action: str
    person: int | None
    name: str | None  # None once the person is erased
    note: str | None
    candidates: list[str | None]  # whom a search listed, nearest first; None for someone since erased
    id: int


# The events that name, or list as a candidate, someone whose name contains some text.
MATCHING = """
WITH matching AS (SELECT id FROM people WHERE instr(folded, :name))
SELECT {} FROM log LEFT JOIN people ON people.id = log.person
WHERE (:action = '' OR action = :action) AND (
    :name = '' OR log.person IN matching OR log.id IN (SELECT event FROM shown WHERE shown.person IN matching)
)
"""
COLUMNS = """at, action, log.person, name, note, CASE action WHEN 'search' THEN (
    SELECT json_group_array(json_array(rank, name)) FROM shown LEFT JOIN people ON people.id = shown.person
    WHERE event = log.id
) END, log.id"""


def log_search(db: sqlite3.Connection, sensor: str, named: int | None, candidates: Iterable[int]) -> None:
    event = log(db, "search", named, sensor if named else f"{sensor}, unknown")
    rows = [(event, rank, person) for rank, person in enumerate(candidates, 1)]
    db.executemany("INSERT INTO shown VALUES (?, ?, ?)", rows)


def events(db: sqlite3.Connection, containing: str, action: str, limit: int, offset: int) -> list[Event]:
    rows = db.execute(
        f"{MATCHING.format(COLUMNS)} ORDER BY log.id DESC LIMIT :limit OFFSET :offset",
        _filters(containing, action) | {"limit": limit, "offset": offset},
    )
    return [
        Event(iso(at), what, person, name, note, _in_order(shown), number)
        for at, what, person, name, note, shown, number in rows
    ]


def count(db: sqlite3.Connection, containing: str, action: str) -> int:
    return db.execute(MATCHING.format("count(*)"), _filters(containing, action)).fetchone()[0]


def events_about(db: sqlite3.Connection, person: int, name: str) -> list[Event]:
    """Newest first, with the searches that only listed them, and with no word of anyone else."""
    rows = db.execute(
        """
        SELECT at, action, note, id FROM log WHERE person = :person
        UNION ALL
        SELECT at, 'candidate', 'listed in place ' || rank || ' of a search, and not named', id
        FROM shown JOIN log ON id = event WHERE shown.person = :person AND log.person IS NOT :person
        ORDER BY id DESC
        """,
        {"person": person},
    )
    return [Event(iso(at), action, person, name, note, [], number) for at, action, note, number in rows]


def _filters(containing: str, action: str) -> dict[str, str | int]:
    return {"name": search_text(containing), "action": search_text(action)}


def _in_order(shown: str | None) -> list[str | None]:
    return [name for _, name in sorted(json.loads(shown))] if shown else []
