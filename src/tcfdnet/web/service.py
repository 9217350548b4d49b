"""What the routes share: the server's state, and a request's parameters, which come in the query or as form fields."""

from collections.abc import Callable
from dataclasses import dataclass

from flask import current_app, request

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery
from tcfdnet.gallery.text import clean_name
from tcfdnet.web.uploads import Uploads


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
