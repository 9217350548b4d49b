"""A gallery's named sensors, their surveys and the links between them, within a transaction."""

import math
import sqlite3
import time
from dataclasses import dataclass, replace

import msgspec

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.comparison import STATURE_SPREAD_M
from tcfdnet.gallery.database import iso, log, mark_changed, setting
from tcfdnet.gallery.template import Template
from tcfdnet.gallery.text import clean_name
from tcfdnet.survey.drift import Drift
from tcfdnet.survey.learned import Survey
from tcfdnet.survey.paths import Link
from tcfdnet.walk import Modality

# A walk that was enrolled without a sensor's name has none, and its modality stands in for it. An earlier survey stays
# for as long as walks that it measured do. `sound_walk` is the last that was enrolled while the passes fitted well.
TABLES = """
CREATE TABLE sensors (name TEXT PRIMARY KEY, modality TEXT NOT NULL, survey INTEGER, drift TEXT, sound_walk INTEGER);
CREATE TABLE surveys (id INTEGER PRIMARY KEY AUTOINCREMENT, sensor TEXT NOT NULL, at REAL NOT NULL, json TEXT NOT NULL);
CREATE TABLE links (first TEXT NOT NULL, second TEXT NOT NULL, dated INTEGER NOT NULL, json TEXT NOT NULL);
ALTER TABLE walks ADD COLUMN sensor TEXT;
ALTER TABLE walks ADD COLUMN survey INTEGER;
ALTER TABLE walks ADD COLUMN stature REAL;
ALTER TABLE walks ADD COLUMN stature_error REAL;
ALTER TABLE walks ADD COLUMN pace REAL;
ALTER TABLE walks ADD COLUMN stride REAL
"""
SOUND = 0.3  # of the strain at which a sensor seems to have moved


@dataclass(frozen=True)
class Sensor:
    name: str
    modality: str
    surveyed: str | None  # when
    passes: int  # that its survey saw
    moved: bool
    walks: int  # enrolled


def clean_sensor(name: str) -> str:
    try:
        return clean_name(name)
    except TcfdnetError as error:
        raise TcfdnetError(f"That cannot name a sensor. {error}") from error


def is_known(db: sqlite3.Connection, name: str, modality: Modality) -> bool:
    """A name that belongs to the other kind of sensor is refused."""
    row = db.execute("SELECT modality FROM sensors WHERE name = ?", [name]).fetchone()
    if row and row[0] != modality:
        raise TcfdnetError(f"The sensor {name} is a {row[0]}, but this is a {modality} walk.")
    return bool(row)


def register(db: sqlite3.Connection, name: str | None, modality: Modality) -> None:
    if name is not None and not is_known(db, name, modality):
        db.execute("INSERT INTO sensors (name, modality) VALUES (?, ?)", [name, modality])


def listed(db: sqlite3.Connection) -> list[Sensor]:
    rows = db.execute(
        "SELECT name, modality, at, coalesce(json ->> 'passes', 0), drift,"
        " (SELECT count(*) FROM walks WHERE walks.sensor = name)"
        " FROM sensors LEFT JOIN surveys ON surveys.id = sensors.survey ORDER BY name"
    )
    return [
        Sensor(name, modality, at and iso(at), passes, _decoded(drift, Drift).strain(passes) >= 1, walks)
        for name, modality, at, passes, drift, walks in rows
    ]


def surveys(db: sqlite3.Connection) -> dict[int, Survey]:
    return {number: _decoded(text, Survey) for number, text in db.execute("SELECT id, json FROM surveys")}


def current(db: sqlite3.Connection) -> dict[str, int]:
    """The number of each surveyed sensor's latest survey."""
    return dict(db.execute("SELECT name, survey FROM sensors WHERE survey NOT NULL"))


def store(db: sqlite3.Connection, name: str, modality: Modality, survey: Survey) -> None:
    """The sensor's walks that no survey has measured get this one's mean."""
    register(db, name, modality)
    number = db.execute("INSERT INTO surveys VALUES (NULL, ?, ?, ?)", [name, time.time(), _encoded(survey)]).lastrowid
    db.execute("UPDATE walks SET survey = ? WHERE sensor = ? AND survey IS NULL", [number, name])
    _make_current(db, name, number)
    log(db, "survey", note=f"{name}, {survey.passes} passes")


def forget(db: sqlite3.Connection, name: str) -> None:
    """Drop all of a sensor's surveys, and what they measured."""
    if name not in current(db):
        raise TcfdnetError(f"The gallery holds no survey of {name}.")
    _unmeasure(db, "sensor = ?", [name])
    _make_current(db, name, None)
    log(db, "survey", note=f"{name}, forgotten")


def drop_habits(db: sqlite3.Connection) -> None:
    """For another model, whose embeddings they do not describe."""
    db.execute("UPDATE surveys SET json = json_remove(json, '$.habits')")


def links(db: sqlite3.Connection) -> dict[tuple[str, str], tuple[Link, bool]]:
    """Each with whether its offset is between clocks that tell the date, rather than between two recordings' starts."""
    rows = db.execute("SELECT first, second, dated, json FROM links")
    return {(first, second): (_decoded(text, Link), bool(dated)) for first, second, dated, text in rows}


def store_link(db: sqlite3.Connection, first: str, second: str, link: Link, dated: bool) -> None:
    db.execute("INSERT INTO links VALUES (?, ?, ?, ?)", [first, second, dated, _encoded(link)])


def heed(db: sqlite3.Connection, walk: Template, note: bool = True) -> tuple[Template, list[str]]:
    """`walk` without what a survey made of it, if that no longer holds; and warnings. `note` counts it as a pass."""
    if note:
        register(db, walk.sensor, walk.modality)
    query = "SELECT sensors.survey, drift, json ->> 'passes' FROM sensors JOIN surveys ON id = survey WHERE name = ?"
    number, text, passes = db.execute(query, [walk.sensor]).fetchone() or (None, None, 0)
    if walk.survey is None:
        return walk, _unsurveyed(db, walk) if walk.sensor and not number else []
    if walk.survey != number:
        kept = db.execute("SELECT 1 FROM surveys WHERE id = ?", [walk.survey]).fetchone()
        return walk if kept else _unmeasured(walk), []
    drift = _decoded(text, Drift)
    if note and walk.oddness and not walk.fault:
        before, drift = drift, drift.after(walk.oddness)
        _note(db, str(walk.sensor), drift, before.strain(passes), drift.strain(passes))
    if drift.strain(passes) < 1:
        if walk.modality is Modality.CAMERA and walk.stature_error:  # a degree of sag is several centimetres
            walk = replace(walk, stature_error=math.hypot(walk.stature_error, STATURE_SPREAD_M * drift.bias(passes)))
        return walk, []
    return _unmeasured(walk), [
        f"Recent passes no longer fit the survey of {walk.sensor}, so it is not used. If the sensor has moved, run "
        "tcfdnet survey again."
    ]


def _note(db: sqlite3.Connection, name: str, drift: Drift, was: float, strain: float) -> None:
    db.execute("UPDATE sensors SET drift = ? WHERE name = ?", [_encoded(drift), name])
    if was < SOUND:
        db.execute("UPDATE sensors SET sound_walk = ? WHERE name = ?", [setting(db, "last_walk"), name])
    if was < 1 <= strain:
        _unmeasure(db, "sensor = ?1 AND id > (SELECT sound_walk FROM sensors WHERE name = ?1)", [name])
        log(db, "survey", note=f"{name} seems to have moved")


def _unsurveyed(db: sqlite3.Connection, walk: Template) -> list[str]:
    """In case the name was mistyped."""
    query = "SELECT name FROM sensors WHERE survey NOT NULL AND modality = ? ORDER BY name"
    others = [name for (name,) in db.execute(query, [walk.modality])]
    return [f"The sensor {walk.sensor} has no survey, unlike {', '.join(others)}."] if others else []


def _unmeasured(walk: Template) -> Template:
    """A LiDAR's metres need no survey."""
    if walk.modality is Modality.LIDAR:
        return replace(walk, survey=None)
    return replace(walk, survey=None, stature=None, stature_error=None, pace=None, stride=None)


def _unmeasure(db: sqlite3.Connection, where: str, values: list[str]) -> None:
    metres = "stature = NULL, stature_error = NULL, pace = NULL, stride = NULL"
    db.execute(f"UPDATE walks SET {metres} WHERE modality = 'camera' AND {where}", values)
    if db.execute(f"UPDATE walks SET survey = NULL WHERE {where}", values).rowcount:
        mark_changed(db)


def _make_current(db: sqlite3.Connection, name: str, number: int | None) -> None:
    db.execute("UPDATE sensors SET survey = ?, drift = NULL WHERE name = ?", [number, name])
    db.execute("DELETE FROM links WHERE ? IN (first, second)", [name])
    in_use = "SELECT survey FROM sensors WHERE survey NOT NULL UNION SELECT survey FROM walks WHERE survey NOT NULL"
    db.execute(f"DELETE FROM surveys WHERE id NOT IN ({in_use})")
    mark_changed(db)


def _encoded(value: msgspec.Struct) -> str:
    return msgspec.json.encode(value).decode()


def _decoded[Kind](text: str | None, kind: type[Kind]) -> Kind:
    try:
        return msgspec.json.decode(text or "{}", type=kind)
    except msgspec.DecodeError as error:
        raise TcfdnetError(f"The gallery is damaged: a survey cannot be read ({error}). Restore a backup.") from error
