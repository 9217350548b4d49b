"""When each sensor was watched and how it fares, within a transaction. Without it, silence would read as absence."""

import math
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass

from tcfdnet.gallery.database import local_iso
from tcfdnet.gallery.passes import Selection

HEARTBEAT_S = 5  # how often a watcher writes here
SILENT_S = 6 * HEARTBEAT_S
SHORTEST_GAP_S = 2
NOT_RUNNING = "The watcher was not running."
NOT_YET = "It was not watched yet."

# A span of `coverage` grows while its footage is unbroken. `ended` says why it stopped, unless the watcher was killed.
# `recordings` holds how far each file of a watched folder was read. A path may spell a name, so it is hashed.
TABLES = """
CREATE TABLE watched (
    sensor TEXT PRIMARY KEY,
    modality TEXT,
    source TEXT NOT NULL,
    state TEXT NOT NULL,
    detail TEXT,
    frames INTEGER NOT NULL,
    dropped INTEGER NOT NULL,
    heard REAL NOT NULL
);
CREATE TABLE coverage (
    id TEXT PRIMARY KEY,
    sensor TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL NOT NULL,
    ended TEXT,
    recorded REAL NOT NULL
);
CREATE INDEX coverage_in_order ON coverage (sensor, until);
CREATE INDEX coverage_by_age ON coverage (recorded);
CREATE TABLE recordings (
    sensor TEXT NOT NULL,
    path_hash BLOB NOT NULL,
    head_hash BLOB NOT NULL,
    size INTEGER NOT NULL,
    modified REAL NOT NULL,
    began REAL NOT NULL,
    reached REAL NOT NULL,
    done INTEGER NOT NULL,
    PRIMARY KEY (sensor, path_hash)
) WITHOUT ROWID
"""


@dataclass(frozen=True)
class SensorState:
    sensor: str
    modality: str | None  # unknown until its first frame
    source: str  # without any password, path or query of an address
    state: str  # starting, watching, waiting (for a recording), offline or stopped
    detail: str | None
    frames: int  # since the watcher started, like `dropped`
    dropped: int
    heard: str  # when the watcher last said so


@dataclass(frozen=True)
class Gap:
    """A time of which nothing was seen."""

    sensor: str
    since: str
    until: str
    seconds: float
    reason: str


def states(db: sqlite3.Connection) -> list[SensorState]:
    found = []
    for sensor, modality, source, state, detail, frames, dropped, heard in db.execute(
        "SELECT * FROM watched ORDER BY sensor"
    ):
        if state != "stopped" and time.time() - heard > SILENT_S:
            state, detail = "stopped", "The watcher is not running."
        found.append(SensorState(sensor, modality, source, state, detail, frames, dropped, local_iso(heard)))
    return found


def gaps(db: sqlite3.Connection, chosen: Selection) -> list[Gap]:
    """Those within the selection's times and up to now, oldest first."""
    found = [
        (since, until, state.sensor, reason)
        for state in states(db)
        if chosen.sensor in (None, "", state.sensor)
        for since, until, reason in _gaps_of(db, state, chosen.since, min(chosen.until, time.time()))
        if until - since >= SHORTEST_GAP_S
    ]
    return [
        Gap(sensor, local_iso(since), local_iso(until), round(until - since, 1), reason)
        for since, until, sensor, reason in sorted(found)
    ]


def _gaps_of(
    db: sqlite3.Connection, state: SensorState, start: float, stop: float
) -> Iterator[tuple[float, float, str]]:
    spans = "SELECT since, until, ended FROM coverage WHERE sensor = ? AND"
    before = db.execute(f"{spans} until < ? ORDER BY until DESC LIMIT 1", [state.sensor, start]).fetchall()
    reached, reason = start, before[0][2] if before else NOT_YET
    for since, until, ended in db.execute(f"{spans} until >= ? ORDER BY since", [state.sensor, start]).fetchall():
        if since > reached > -math.inf:
            yield reached, min(since, stop), reason or NOT_RUNNING
        if until >= reached:
            reached, reason = until, ended
    # A span that is growing lags by a heartbeat.
    growing = reason is None and state.state == "watching" and time.time() - reached < SILENT_S
    if reached > -math.inf and not growing:
        yield reached, stop, reason or (NOT_RUNNING if state.state == "stopped" else "No later footage was read yet.")
