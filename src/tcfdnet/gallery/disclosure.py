"""What a person may be told: all that the gallery holds about them, and what else may hold some."""

import base64
import json
import re
import sqlite3
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tcfdnet.gallery import audit, maker, passes, people
from tcfdnet.gallery.database import iso, setting
from tcfdnet.shipped import find_shipped

RECORD_VERSION = 1

ABOUT = {
    "record": "All that a gait recognition gallery holds about one person. Each time says its zone, with Z for UTC.",
    "id": "Their number in the gallery's log.",
    "retention_days": "Each walk is erased this long after its enrolment; null if it is kept until removed.",
    "model": "The fingerprint of the model that made the embeddings, which mean nothing to any other.",
    "log": "Each use of their data, newest first. A 'search' named them; as a 'candidate' they were only listed.",
    "walks": "One entry for each time that a camera or a LiDAR saw them walk and they were enrolled.",
    "walks.sensor": "The named sensor that saw the walk.",
    "walks.measured": "Their height and its standard error, their speed and their stride, in metres and seconds.",
    "walks.basis": "The consent or other legal basis that was noted.",
    "walks.detail": "How finely they were seen: pixels tall for a camera, points a scan for a LiDAR.",
    "walks.whole": "How much of the body was in view, where that was measured.",
    "walks.embedding": "The numbers that describe their build and movement, with which other walks are compared.",
    "walks.kept_npz_base64": "The silhouettes or point clouds, if they were kept: a NumPy .npz file in Base64.",
    "pass_days": "Each pass is erased this long after it was recorded; null if passes are kept for good.",
    "passes": "Each time that a watched sensor saw someone pass who was taken for them, and its walk if that is kept.",
    "nearest_to": "The times of unknown people's kept walks that resemble them more than anyone else enrolled.",
}
MEASURES = "stature", "stature_error", "pace", "stride"
COPIES = {
    "backup": "backup(s)",
    "migrate": "gallery file(s) from before or after a migration",
    "download": "downloaded list(s) or log(s)",
    "export": "export(s) of their record",
}


def record(db: sqlite3.Connection, person: int) -> dict[str, Any]:
    name, shape = people.name_of(db, person) or "", setting(db, "shape")
    rows = db.execute(
        "SELECT id, modality, enrolled_at, basis, detail, whole, embedding, frames,"
        f" sensor, {', '.join(MEASURES)}"
        " FROM walks LEFT JOIN kept ON walk = id WHERE person = ? ORDER BY id",
        [person],
    )
    return {
        "version": RECORD_VERSION,
        "name": name,
        "exported": iso(time.time()),
        "about": ABOUT,
        "id": person,
        "retention_days": setting(db, "retention_days"),
        "model": setting(db, "model"),
        "log": [asdict(event) for event in audit.events_about(db, person, name)],
        "walks": [
            {
                "id": number,
                "modality": modality,
                "enrolled": iso(at),
                "basis": basis,
                "sensor": sensor,
                "measured": {key: value for key, value in zip(MEASURES, sizes, strict=True) if value is not None},
                "detail": detail,
                "whole": whole,
                "embedding": np.frombuffer(embedding, "<f4").reshape(shape).tolist(),
                "kept_npz_base64": _encoded(frames),
            }
            for number, modality, at, basis, detail, whole, embedding, frames, sensor, *sizes in rows
        ],
        "pass_days": passes.period(db),
        "passes": [
            vars(each) | {"kept_npz_base64": _encoded(passes.kept_frames(db, each.id)) if each.kept_until else None}
            for each in passes.of_person(db, person)
        ],
        "nearest_to": [
            iso(at)
            for (at,) in db.execute("SELECT at FROM passes JOIN kept_passes ON pass = id WHERE nearest = ?", [person])
        ],
    }


def _encoded(frames: bytes | None) -> str | None:
    return base64.b64encode(frames).decode() if frames else None


def readable(document: dict[str, Any]) -> bytes:
    """Indented JSON, with names in their own letters and each list of numbers on one line."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return re.sub(r"\[\n[-+.\de,\s]+\]", lambda numbers: "".join(numbers[0].split()), text).encode() + b"\n"


def held_elsewhere(db: sqlite3.Connection, gallery: Path, person: int) -> list[str]:
    """What erasing them does not reach. Their name is left out, since it is about to be erased."""
    # Lists and copies of the whole gallery hold them if they were made since their first entry in the log.
    made = db.execute(
        """
        SELECT action, count(*), max(at) FROM log
        WHERE id > (SELECT min(id) FROM log WHERE person = :person)
            AND (action IN ('backup', 'migrate', 'download') OR action = 'export' AND person = :person)
        GROUP BY action
        """,
        {"person": person},
    )
    places = [f"{count} {COPIES[action]}, the latest made on {iso(at)[:10]}." for action, count, at in made]
    if db.execute("SELECT 1 FROM log WHERE action = 'watch' LIMIT 1").fetchall():
        places.append("Whatever took their passes from watch: its output or log, an MQTT broker, or a webhook.")
    if others := len(people.alike(db, people.name_of(db, person) or "")) - 1:
        places.append(f"{others} other record(s) in this gallery, under a name that differs only by case or accents.")
    if not find_shipped(setting(db, "model")):
        found = [folder for folder in maker.folders(gallery, setting(db, "model_folders", [])) if folder.is_dir()]
        places.append(
            f"This gallery's model{f' in {found[0]}' if found else ''}, if it was trained on their walks. Its run"
            " folder then holds their name and walks too. Delete the run, train without them, and migrate."
        )
    return [*places, "Your recordings of them, and any dataset, training run or model made from those."]
