"""A gallery's named sensors, within a transaction."""

import sqlite3

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.text import clean_name
from tcfdnet.walk import Modality

# A walk that was enrolled without a sensor's name has none, and its modality stands in for it.
TABLES = """
CREATE TABLE sensors (name TEXT PRIMARY KEY, modality TEXT NOT NULL);
ALTER TABLE walks ADD COLUMN sensor TEXT;
ALTER TABLE walks ADD COLUMN survey INTEGER;
ALTER TABLE walks ADD COLUMN stature REAL;
ALTER TABLE walks ADD COLUMN stature_error REAL;
ALTER TABLE walks ADD COLUMN pace REAL;
ALTER TABLE walks ADD COLUMN stride REAL
"""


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
