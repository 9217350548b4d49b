"""The HTTP API in OpenAPI 3.1. Answers that are the library's own records are described from their classes."""

import re
from functools import cache
from typing import Any, NamedTuple

import msgspec

from tcfdnet.gallery import Enrolment, Event, Identification, Misfit, Person, StoredWalk, Verification
from tcfdnet.gallery.coverage import SensorState
from tcfdnet.gallery.passes import Pass


class Route(NamedTuple):
    summary: str
    parameters: str = ""  # with a star after each that is required
    answer: Any = dict  # the type of a JSON answer, or another's media type
    status: str = "200"


READING = "fps units up sensor_at topic invert"
WALKS = f"files upload person sensor {READING}"
WHICH = "since until day sensor name containing unknown"
ROUTES = {
    "POST /api/identify": Route("Say who is in each walk", f"{WALKS} top fpir", list[Identification]),
    "POST /api/enroll": Route("Add walks to a person", f"name* {WALKS} basis keep_walks confirm", Enrolment),
    "POST /api/verify": Route("Compare two walks", f"first* second* person fmr {READING}", Verification),
    "POST /api/uploads": Route("Start reading recordings", f"files* {READING}", status="202"),
    "POST /api/uploads/sample": Route("Hold a simulated walk", "number modality"),
    "GET /api/uploads/{key}": Route("An upload's progress, and the people found"),
    "DELETE /api/uploads/{key}": Route("Forget an upload"),
    "GET /api/uploads/{key}/frames.png": Route("A walk's frames, side by side", "person", "image/png"),
    "GET /api/uploads/{key}/scene.jpg": Route("Where someone was", "person", "image/jpeg"),
    "GET /api/gallery": Route("The gallery's counts and settings"),
    "PUT /api/retention": Route("Set the retention period of walks", "days* dry_run erases replaces"),
    "GET /api/people": Route("The people enrolled", "containing limit offset", list[Person]),
    "GET /api/people.csv": Route("The people enrolled, as a table", "containing limit offset", "text/csv"),
    "GET /api/log": Route("The audit log, newest first", "containing action limit offset", list[Event]),
    "GET /api/log.csv": Route("The audit log, as a table", "containing action limit offset", "text/csv"),
    "GET /api/misfits": Route("Walks that fit someone else better", "", list[Misfit]),
    "GET /api/person": Route("All that is held about a person", "name* id"),
    "PATCH /api/person": Route("Rename a person", "name* new_name* id confirm"),
    "DELETE /api/person": Route("Erase a person, or one walk", "name* walk id erases"),
    "GET /api/person/walks": Route("A person's walks", "name* id", list[StoredWalk]),
    "POST /api/person/merge": Route("Make two records one person", "name* into* id into_id"),
    "PATCH /api/walk": Route("Move a walk to another person", "walk* name* confirm"),
    "GET /api/passes": Route("Who passed", f"{WHICH} newest_first limit offset", list[Pass]),
    "GET /api/passes.csv": Route("Who passed, as a table", f"{WHICH} newest_first limit offset", "text/csv"),
    "GET /api/timeline": Route("Counts of passes over a period, and the times offline", WHICH),
    "GET /api/watched": Route("Each watched sensor's state", "", list[SensorState]),
    "PATCH /api/pass": Route("Confirm or correct who passed", "pass* name unknown", Pass),
    "POST /api/pass/enroll": Route("Enrol a kept pass's walk", "pass* name* basis keep_walks confirm", Enrolment),
    "GET /api/pass/frames.png": Route("A kept pass's frames, side by side", "pass*", "image/png"),
    "GET /api/openapi.json": Route("This description"),
    "GET /health": Route("Whether all is well; 503 if not"),
    "GET /metrics": Route("Figures for Prometheus", "", "text/plain"),
}
FILE = {"type": "string", "contentMediaType": "application/octet-stream"}
KINDS: dict[str, dict[str, Any]] = {
    "person top number erases limit offset id into_id walk pass": {"type": "integer"},
    "fps fpir fmr": {"type": "number"},
    "invert keep_walks confirm dry_run unknown newest_first": {"type": "boolean"},
    "files first second": {"type": "array", "items": FILE},
}
REFUSAL = {
    "type": "object",
    "required": ["error"],
    "properties": {"error": {"type": "string"}, "doubts": {"type": "array", "items": {"type": "string"}}},
}


@cache
def document() -> dict[str, Any]:
    types = [dict if isinstance(route.answer, str) else route.answer for route in ROUTES.values()]
    schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    paths: dict[str, dict[str, Any]] = {}
    for (key, route), schema in zip(ROUTES.items(), schemas, strict=True):
        method, path = key.split()
        paths.setdefault(path, {})[method.lower()] = _operation(method, path, route, schema)
    return {
        "openapi": "3.1.0",
        "info": {"title": "tcfdnet", "version": "1"},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(method: str, path: str, route: Route, schema: dict[str, Any]) -> dict[str, Any]:
    content = {route.answer: {}} if isinstance(route.answer, str) else {"application/json": {"schema": schema}}
    fields = {name.rstrip("*"): name.endswith("*") for name in route.parameters.split()}
    operation: dict[str, Any] = {
        "operationId": re.sub(r"\W+", "_", method.lower() + path.removeprefix("/api")).strip("_"),
        "summary": route.summary,
        "parameters": [_parameter(name, "path", True) for name in re.findall(r"{(\w+)}", path)],
        "responses": {
            route.status: {"description": route.summary, "content": content},
            "4XX": {"description": "A refusal", "content": {"application/json": {"schema": REFUSAL}}},
        },
    }
    if method != "POST":
        operation["parameters"] += [_parameter(name, "query", required) for name, required in fields.items()]
    else:
        required = [name for name in fields if fields[name]]
        form = {"type": "object", "properties": {name: _kind(name) for name in fields}, "required": required}
        operation["requestBody"] = {"content": {"multipart/form-data": {"schema": form}}}
    return operation | ({"security": []} if path == "/health" else {})


def _parameter(name: str, place: str, required: bool) -> dict[str, Any]:
    return {"name": name, "in": place, "required": required, "schema": _kind(name)}


def _kind(name: str) -> dict[str, Any]:
    return next((schema for names, schema in KINDS.items() if name in names.split()), {"type": "string"})
