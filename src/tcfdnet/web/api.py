"""The JSON API. Parameters come in the query or as form fields; docs/web.md describes each route."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from flask import Blueprint, Response, current_app, request

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery, Person, verify
from tcfdnet.gallery.evidence import DEFAULT_RATE
from tcfdnet.gallery.text import clean_name
from tcfdnet.preprocess import pictures_of
from tcfdnet.reports.preview import film_strip
from tcfdnet.spreadsheet import to_csv
from tcfdnet.walk import Modality
from tcfdnet.web.uploads import Saved, Upload, Uploads
from tcfdnet.workflows.find import Found
from tcfdnet.workflows.identify import enroll_found, identify_found, one_person
from tcfdnet.workflows.sample import sample_probe

PREVIEW_SECONDS = 4
NO_GALLERY_YET: dict[str, Any] = {"people": 0, "walks": 0, "model": None, "retention_days": None, "calibrated": []}

api = Blueprint("api", __name__, url_prefix="/api")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Service:
    gallery: Gallery
    uploads: Uploads
    sample: bool  # the gallery is temporary, and holds simulated people


@api.get("/gallery")
def summary() -> dict[str, Any]:
    gallery = _service().gallery
    facts = {"file": gallery.path.name, "sample": _service().sample, "simulated_model": gallery.model.simulated}
    return facts | (gallery.summary() if gallery.exists() else NO_GALLERY_YET)


@api.put("/retention")
def set_retention() -> dict[str, Any]:
    never = request.values.get("days") == "never"
    return {"erased_walks": _service().gallery.expire(None if never else _parameter("days", float, 0.0))}


@api.get("/people")
def people() -> list[dict[str, Any]]:
    return [vars(person) for person in _people()]


@api.get("/people.csv")
def people_csv() -> Response:
    return Response(to_csv(Person, _people()), mimetype="text/csv")


@api.get("/person")
def export() -> dict[str, Any]:
    return _service().gallery.export(_name())


@api.patch("/person")
def rename() -> dict[str, Any]:
    _service().gallery.rename(_name(), _name("new_name"))
    return {"name": _name("new_name")}


@api.delete("/person")
def remove() -> dict[str, Any]:
    return {"erased_walks": _service().gallery.remove(_name())}


@api.get("/log")
def log() -> list[dict[str, Any]]:
    gallery = _service().gallery
    return [vars(event) for event in gallery.events(_limit())] if gallery.exists() else []


@api.post("/uploads")
def start_upload() -> tuple[dict[str, Any], int]:
    options = _reading_options()
    return _service().uploads.start(Saved(request.files.getlist("files")), options).document(), 202


@api.post("/uploads/sample")
def sample_upload() -> dict[str, Any]:
    found = sample_probe(_parameter("number", int, 0), _parameter("modality", Modality, Modality.CAMERA))
    return _service().uploads.hold(Upload(found.walk.name, [found], "done", 1.0)).document()


@api.get("/uploads/<key>")
def upload_status(key: str) -> dict[str, Any]:
    return _service().uploads.get(key).document()


@api.delete("/uploads/<key>")
def drop_upload(key: str) -> dict[str, Any]:
    _service().uploads.drop(key)
    return {}


@api.get("/uploads/<key>/frames.png")
def frames(key: str) -> Response:
    walk = _chosen(_service().uploads.finished(key)).walk
    pictures = pictures_of(walk)[: max(1, round(PREVIEW_SECONDS * walk.fps))]
    return Response(
        film_strip(pictures, 120), mimetype="image/png", headers={"X-Seconds": str(len(pictures) / walk.fps)}
    )


@api.post("/enroll")
def enroll() -> dict[str, Any]:
    name, basis = _name(), request.values.get("basis")
    keep_walks = _parameter("keep_walks", {"true": True, "false": False}.__getitem__, False)
    return enroll_found(_service().gallery, name, [_chosen(_upload())], basis=basis, keep_walks=keep_walks)


@api.post("/identify")
def identify() -> list[dict[str, Any]]:
    top, fpir = _parameter("top", int, 5), _parameter("fpir", float, DEFAULT_RATE)
    upload, person = _upload(), _parameter("person", int, None)
    found, number = (upload.found, 1) if person is None else ([_chosen(upload)], person)
    return identify_found(_service().gallery, found, upload.source, top=top, fpir=fpir, first_number=number)


@api.post("/verify")
def verify_pair() -> dict[str, Any]:
    gallery, fmr = _service().gallery, _parameter("fmr", float, DEFAULT_RATE)
    first, second = gallery.embed([_chosen(_read(field)).walk for field in ("first", "second")])
    return asdict(verify(gallery.model, first, second, gallery.site() if gallery.exists() else None, fmr))


def _service() -> Service:
    return current_app.extensions["tcfdnet"]


def _parameter(key: str, parse: Callable[[str], Value], default: Value) -> Value:
    text = request.values.get(key, "")
    try:
        return parse(text) if text else default
    except (ValueError, KeyError) as error:
        raise TcfdnetError(f"{text!r} is not a valid value for {key}.") from error


def _name(key: str = "name") -> str:
    return clean_name(request.values.get(key, ""))


def _limit() -> int:
    return min(max(-1, _parameter("limit", int, -1)), 2**62)


def _people() -> list[Person]:
    gallery = _service().gallery
    return gallery.people(request.values.get("containing", ""), _limit()) if gallery.exists() else []


def _reading_options() -> dict[str, Any]:
    return {
        "fps": _parameter("fps", float, None),
        "units": _parameter("units", str, "m"),
        "up": _parameter("up", str, "z"),
        "sensor_at": _parameter("sensor_at", _point, None),
    }


def _point(text: str) -> tuple[float, float, float]:
    x, y, z = map(float, text.split())
    return x, y, z


def _read(field: str) -> Upload:
    options, saved = _reading_options(), Saved(request.files.getlist(field))
    return saved.read(Upload(saved.source), options)


def _upload() -> Upload:
    """An earlier upload, or else the files in this request."""
    return _service().uploads.finished(request.values["upload"]) if "upload" in request.values else _read("files")


def _chosen(upload: Upload) -> Found:
    return one_person(upload.found, upload.source, _parameter("person", int, None))
