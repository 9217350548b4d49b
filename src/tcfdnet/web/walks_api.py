"""The routes that read walks, and enrol or recognise them. docs/web.md describes each."""

from dataclasses import asdict
from typing import Any

from flask import Blueprint, Response, abort, request

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import verify
from tcfdnet.gallery.evidence import DEFAULT_RATE
from tcfdnet.walk import Modality
from tcfdnet.web.scene import has_scene, scene_jpeg
from tcfdnet.web.service import film, flag, name, parameter, service
from tcfdnet.web.uploads import Upload
from tcfdnet.workflows.identify import UnusableWalkError, chosen_of, enroll_found, sightings, unanswered
from tcfdnet.workflows.sample import sample_probe
from tcfdnet.workflows.walks import Findings, Found, ReadOptions

api = Blueprint("walks", __name__, url_prefix="/api")


@api.post("/uploads")
def start_upload() -> tuple[dict[str, Any], int]:
    started = [upload.document() for upload in service().uploads.start(request.files.getlist("files"), _options())]
    return started[0] | {"uploads": started}, 202


@api.post("/uploads/sample")
def sample_upload() -> dict[str, Any]:
    found = sample_probe(parameter("number", int, 0), parameter("modality", Modality, Modality.CAMERA))
    upload = Upload(found.walk.name, Findings([found]), "done", 1.0, simulated=True, size=found.walk.nbytes)
    return service().uploads.hold(upload).document()


@api.get("/uploads/<key>")
def upload_status(key: str) -> dict[str, Any]:
    return service().uploads.get(key).document()


@api.delete("/uploads/<key>")
def drop_upload(key: str) -> dict[str, Any]:
    service().uploads.drop(key)
    return {}


@api.get("/uploads/<key>/frames.png")
def frames(key: str) -> Response:
    return film(_chosen(service().uploads.finished(key)).walk)


@api.get("/uploads/<key>/scene.jpg")
def scene(key: str) -> Response:
    upload = service().uploads.finished(key)
    if not has_scene(found := _chosen(upload)):
        abort(404, "That walk does not keep its place in the scene.")
    return Response(scene_jpeg(found, upload.findings.walks), mimetype="image/jpeg")


@api.post("/enroll")
def enroll() -> dict[str, Any]:
    who, basis, keep_walks, confirm = name(), request.values.get("basis"), flag("keep_walks"), flag("confirm")
    uploads = _uploads()
    if not service().sample and any(upload.simulated for upload in uploads):
        raise TcfdnetError("A simulated walk can be enrolled only in the sample gallery.")
    found = list(map(_chosen, uploads))
    return enroll_found(service().gallery, who, found, basis=basis, keep_walks=keep_walks, confirm=confirm)


@api.post("/identify")
def identify() -> list[dict[str, Any]]:
    gallery, person = service().gallery, parameter("person", int, None)
    top, fpir = parameter("top", int, 5), parameter("fpir", float, DEFAULT_RATE)
    uploads, answers = _uploads(), []
    for upload in uploads:
        try:
            if upload.state == "failed":
                raise UnusableWalkError(upload.error)
            answers += sightings(gallery, upload.findings, upload.source, top=top, fpir=fpir, person=person)
        except UnusableWalkError as error:
            if len(uploads) == 1:
                raise
            answers.append(unanswered(upload.source, str(error)))  # so that it costs no other file its answer
    return answers


@api.post("/verify")
def verify_pair() -> dict[str, Any]:
    gallery, fmr = service().gallery, parameter("fmr", float, DEFAULT_RATE)
    pair = [_chosen(_only(field)) for field in ("first", "second")]
    one, other = gallery.embed([found.walk for found in pair])
    result = gallery.verify(one, other, fmr=fmr) if gallery.exists() else verify(gallery.model, one, other, None, fmr)
    return asdict(result) | {"warnings": [warning for found in pair for warning in found.warnings]}


def _options() -> ReadOptions:
    return ReadOptions(
        fps=parameter("fps", float, None),
        units=parameter("units", str, "m"),
        up=parameter("up", str, "z"),
        sensor_at=parameter("sensor_at", _point, None),
        topics=[topic for topic in request.values.getlist("topic") if topic],
        invert=flag("invert"),
    )


def _point(text: str) -> tuple[float, float, float]:
    x, y, z = map(float, text.split())
    return x, y, z


def _uploads() -> list[Upload]:
    """An earlier upload, or else the files in this request."""
    if "upload" in request.values:
        return [service().uploads.finished(request.values["upload"])]
    return service().uploads.read(request.files.getlist("files"), _options())


def _only(field: str) -> Upload:
    upload, *others = service().uploads.read(request.files.getlist(field), _options())
    if others:
        raise TcfdnetError(f"{field} holds {len(others) + 1} walks or recordings. Send one.")
    return upload


def _chosen(upload: Upload) -> Found:
    if upload.state == "failed":
        raise TcfdnetError(upload.error)
    return chosen_of(upload.findings, upload.source, parameter("person", int, None))
