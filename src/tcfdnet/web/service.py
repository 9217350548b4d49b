"""What the routes share: the server's state, a request's parameters from its query or form, and kinds of answer."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from flask import Response, current_app, request, send_file

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery
from tcfdnet.gallery.text import clean_name
from tcfdnet.preprocess import pictures_of
from tcfdnet.reports.preview import film_strip
from tcfdnet.walk import Walk
from tcfdnet.web.uploads import Uploads

PREVIEW_SECONDS = 4


@dataclass(frozen=True)
class Service:
    gallery: Gallery
    uploads: Uploads
    sample: bool  # the gallery is temporary, and holds simulated people


def service() -> Service:
    return current_app.extensions["tcfdnet"]


def parameter[Value](key: str, parse: Callable[[str], Value], default: Value) -> Value:
    text = request.values.get(key, "")
    try:
        return parse(text) if text else default
    except (ValueError, KeyError) as error:
        raise TcfdnetError(f"{text!r} is not a valid value for {key}.") from error


def flag(key: str) -> bool:
    return parameter(key, {"true": True, "false": False}.__getitem__, False)


def name(key: str = "name") -> str:
    return clean_name(request.values.get(key, ""))


def number(key: str) -> int | None:
    """For a parameter that narrows what is done: left empty by mistake, it must not widen it."""
    if request.values.get(key) == "":
        raise TcfdnetError(f"{key} is empty. Give a number, or leave it out.")
    return parameter(key, int, None)


def part() -> tuple[int, int]:
    """The limit and the offset, within what SQLite takes."""
    return min(max(-1, parameter("limit", int, -1)), 2**62), min(max(0, parameter("offset", int, 0)), 2**62)


def counted(rows: list[Any], total: int) -> Response:
    response = Response(msgspec.json.encode(rows), mimetype="application/json")
    response.headers["X-Total-Count"] = str(total)
    return response


def download(what: str, table: bytes) -> Response:
    if service().gallery.exists():
        service().gallery.log_use("download", what)
    return send_file(io.BytesIO(table), "text/csv", as_attachment=True, download_name=f"{what}.csv")


def film(walk: Walk) -> Response:
    pictures = pictures_of(walk)[: max(1, round(PREVIEW_SECONDS * walk.fps))]
    seconds = str(len(pictures) / walk.fps)
    return Response(film_strip(pictures, 120), mimetype="image/png", headers={"X-Seconds": seconds})
