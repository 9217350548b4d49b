"""The routes for who passed, and for how the sensors fare. docs/web.md describes each."""

import math
from typing import Any

from flask import Blueprint, Response, request

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.passes import Pass
from tcfdnet.gallery.times import period
from tcfdnet.spreadsheet import to_csv
from tcfdnet.web.service import counted, download, film, flag, name, number, part, service

STEPS = 96  # of a timeline: a quarter of an hour each, in a day

api = Blueprint("passes", __name__, url_prefix="/api")


@api.get("/passes")
def passes() -> Response:
    gallery = service().gallery
    return counted(_passes(), gallery.count_passes(**_which()) if gallery.exists() else 0)


@api.get("/passes.csv")
def passes_csv() -> Response:
    return download("passes", to_csv(Pass, _passes()))


@api.get("/watched")
def watched() -> list[dict[str, Any]]:
    gallery = service().gallery
    return [vars(state) for state in gallery.watched()] if gallery.exists() else []


@api.get("/timeline")
def timeline() -> dict[str, Any]:
    gallery, which = service().gallery, _which()
    if not 0 < (step_s := (which["until"] - which["since"]) / STEPS) < math.inf:
        raise TcfdnetError("Give a day, or both since and until.")
    counts = [
        dict(zip(("sensor", "step", "named", "unknown"), row, strict=True)) for row in gallery.tally(step_s, **which)
    ]
    return {"steps": STEPS, "counts": counts, "offline": [vars(gap) for gap in gallery.offline(**which)]}


@api.patch("/pass")
def name_pass() -> dict[str, Any]:
    return vars(service().gallery.name_pass(_number(), None if flag("unknown") else name()))


@api.post("/pass/enroll")
def enroll_pass() -> dict[str, Any]:
    gallery, basis = service().gallery, request.values.get("basis")
    done = gallery.enroll(
        name(), gallery.kept_walk(_number()), basis=basis, keep_walks=flag("keep_walks"), confirm=flag("confirm")
    )
    gallery.name_pass(_number(), done.name, enrolled=True)
    return vars(done) | {"message": done.describe()}


@api.get("/pass/frames.png")
def frames() -> Response:
    return film(service().gallery.kept_walk(_number()))


def _number() -> int:
    if (given := number("pass")) is None:
        raise TcfdnetError("Give the id of the pass, as pass.")
    return given


def _which() -> dict[str, Any]:
    given = request.values
    names = {"sensor": given.get("sensor"), "name": given.get("name"), "containing": given.get("containing", "")}
    return period(given.get("since"), given.get("until"), given.get("day")) | names | {"unknown": flag("unknown")}


def _passes() -> list[Pass]:
    gallery = service().gallery
    return gallery.passes(*part(), newest_first=flag("newest_first"), **_which()) if gallery.exists() else []
