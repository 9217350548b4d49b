"""The routes that look after the gallery. docs/web.md describes each."""

import io
import math
import re
from typing import Any

from flask import Blueprint, Response, request, send_file

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Event, Person
from tcfdnet.gallery.disclosure import readable
from tcfdnet.spreadsheet import to_csv
from tcfdnet.web.service import counted, download, flag, name, number, part, service

NO_GALLERY_YET: dict[str, Any] = {
    "people": 0,
    "walks": 0,
    "model": None,
    "retention_days": None,
    "pass_days": None,
    "calibrated": [],
    "warnings": [],
    "changes": {"used": None, "corrected": None},
}

api = Blueprint("gallery", __name__, url_prefix="/api")


@api.get("/gallery")
def summary() -> dict[str, Any]:
    gallery = service().gallery
    facts = {"file": gallery.path.name, "sample": service().sample, "simulated_model": gallery.model.simulated}
    return facts | ({"changes": gallery.changes()} | gallery.summary() if gallery.exists() else NO_GALLERY_YET)


@api.put("/retention")
def set_retention() -> dict[str, Any]:
    gallery, days = service().gallery, _days("days")
    if flag("dry_run"):
        due = gallery.overdue(days)
        return {"dry_run": True, "days": days, "erased_walks": due.walks, "erased_people": due.people}
    replaces = (_days("replaces") or math.inf) if "replaces" in request.values else None
    return {"erased_walks": gallery.expire(days, erases=number("erases"), replaces=replaces)}


@api.get("/people")
def people() -> Response:
    gallery = service().gallery
    return counted(_people(), gallery.count_people(_containing()) if gallery.exists() else 0)


@api.get("/people.csv")
def people_csv() -> Response:
    return download("people", to_csv(Person, _people()))


@api.get("/log")
def log() -> Response:
    gallery = service().gallery
    return counted(_events(), gallery.count_events(**_log_filters()) if gallery.exists() else 0)


@api.get("/log.csv")
def log_csv() -> Response:
    return download("log", to_csv(Event, _events()))


@api.get("/misfits")
def misfits() -> list[dict[str, Any]]:
    return [vars(misfit) for misfit in service().gallery.check()]


@api.get("/person")
def export() -> Response:
    record = service().gallery.export(name(), id=number("id"))
    file = re.sub(r'[\\/:*?"<>|]', "_", f"{record['name']} - gait record.json")
    return send_file(io.BytesIO(readable(record)), "application/json", as_attachment=True, download_name=file)


@api.patch("/person")
def rename() -> dict[str, Any]:
    service().gallery.rename(name(), name("new_name"), id=number("id"), confirm=flag("confirm"))
    return {"name": name("new_name")}


@api.delete("/person")
def remove() -> dict[str, Any]:
    gallery, person = service().gallery, number("id")
    elsewhere, had = gallery.held_elsewhere(name(), id=person), len(gallery.walks(name(), id=person))
    count = gallery.remove(name(), walk=number("walk"), id=person, erases=number("erases"))
    return {"erased_walks": count} | ({} if count < had else {"held_elsewhere": elsewhere})


@api.get("/person/walks")
def walks() -> list[dict[str, Any]]:
    return [vars(walk) for walk in service().gallery.walks(name(), id=number("id"))]


@api.post("/person/merge")
def merge() -> dict[str, Any]:
    count = service().gallery.merge(name(), name("into"), id=number("id"), into_id=number("into_id"))
    return {"name": name("into"), "moved_walks": count}


@api.patch("/walk")
def move() -> dict[str, Any]:
    if (walk := number("walk")) is None:
        raise TcfdnetError("Give the id of the walk to move, as walk.")
    return {"name": name(), "new_person": service().gallery.move(walk, name(), confirm=flag("confirm"))}


def _days(key: str) -> float | None:
    text = request.values.get(key, "")
    try:
        return None if text == "never" else float(text)
    except ValueError:
        raise TcfdnetError(f"Give the period as a number of days, such as 180, not {text!r}.") from None


def _containing() -> str:
    return request.values.get("containing", "")


def _log_filters() -> dict[str, Any]:
    return {"containing": _containing(), "action": request.values.get("action", "")}


def _people() -> list[Person]:
    gallery = service().gallery
    return gallery.people(_containing(), *part()) if gallery.exists() else []


def _events() -> list[Event]:
    gallery = service().gallery
    return gallery.events(*part(), **_log_filters()) if gallery.exists() else []
