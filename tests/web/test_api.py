import io
import json
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from gallery.fakes import FakeModel, masks_of
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from tcfdnet import Gallery, TcfdnetError
from tcfdnet.web import create_app, serving, uploads

AWKWARD = "<b>=1+1'; --"


def files(path, field="files"):
    return {field: (io.BytesIO(path.read_bytes()), path.name)}


def finished(client, upload):
    while upload["state"] == "reading":
        time.sleep(0.02)
        upload = client.get(f"/api/uploads/{upload['id']}").json
    return upload


def routes(app):
    return [(m, rule.rule) for rule in app.url_map.iter_rules() for m in rule.methods - {"HEAD", "OPTIONS"}]


@pytest.mark.parametrize("authorization", ["", "Bearer ", "Bearer wrong", "Bearer é"])
def test_a_request_without_the_token_gets_nothing(client, gallery, authorization):
    before = gallery.path.read_bytes()
    for method, path in {*routes(client.application), ("GET", "/nowhere")} - {("GET", "/health")}:
        answer = client.open(f"{path}?name=Person+0", method=method, headers={"Authorization": authorization})
        assert (answer.status_code, list(answer.json)) == (401, ["error"])
    assert gallery.path.read_bytes() == before


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "site.invalid"}, 403),
        ({"Host": "localhost.site.invalid"}, 403),
        ({"Origin": "http://site.invalid"}, 403),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_the_servers_own_page_may_call_it(client, headers, status):
    assert client.get("/api/people", headers=headers).status_code == status


def test_every_route_is_documented(client):
    manual = (Path(__file__).parents[2] / "docs" / "web.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/[^`]*)`", manual))
    assert documented == {
        (m, path.replace("<key>", "ID").replace("<token>/<name>", "TOKEN/FILE"))
        for m, path in routes(client.application)
    }


def test_the_openapi_description_has_every_route_and_every_parameter_of_the_manual(client):
    document = client.get("/api/openapi.json").json
    described = {
        (method.upper(), path): one for path, ways in document["paths"].items() for method, one in ways.items()
    }
    served = {(method, path.replace("<key>", "{key}")) for method, path in routes(client.application)}
    assert served - described.keys() == {("GET", "/"), ("GET", "/page/<token>/<name>")}
    assert described.keys() <= served
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(document))) == {*document["components"]["schemas"]}
    manual = (Path(__file__).parents[2] / "docs" / "web.md").read_text(encoding="utf-8")
    for method, path, parameters in re.findall(r"\| `([A-Z]+) (/api/[^`]*)` \|([^|]*)\|", manual):
        operation = json.dumps(described[method, path.replace("ID", "{key}")])
        for name in set(re.findall(r"`(\w+)", parameters)) - {"never"}:
            assert f'"{name}"' in operation, (path, name)


def test_an_upload_is_read_shown_enrolled_and_identified(client, camera_file):
    started = client.post("/api/uploads", data=files(camera_file(20)))
    upload = finished(client, started.json)
    assert (started.status_code, upload["progress"], upload["source"]) == (202, 1, "camera-20.npz")
    assert [(one["modality"], one["frames"], one["end_s"]) for one in upload["people"]] == [("camera", 30, 3)]

    film = client.get(f"/api/uploads/{upload['id']}/frames.png")
    assert cv2.imdecode(np.frombuffer(film.data, np.uint8), cv2.IMREAD_COLOR).shape == (64, 30 * 64, 3)
    assert client.post("/api/identify", data={"upload": upload["id"]}).json[0]["match"] is None
    enrolled = client.post("/api/enroll", data={"upload": upload["id"], "name": " New ", "basis": "consent"})
    assert enrolled.json["name"] == "New"
    (sighting,) = client.post("/api/identify", data={"upload": upload["id"], "top": 2}).json
    assert (sighting["candidates"][0]["name"], len(sighting["candidates"])) == ("New", 2)

    client.delete(f"/api/uploads/{upload['id']}")
    assert client.post("/api/identify", data={"upload": upload["id"]}).status_code == 404


def test_frames_sent_as_files_form_one_walk_and_stay_in_their_folder(client, tmp_path, monkeypatch):
    spool = tmp_path / "a" / "spool"
    spool.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    pngs = [cv2.imencode(".png", frame)[1].tobytes() for frame in masks_of(3).frames]
    sent = [(io.BytesIO(png), f"../../кадр {time}.PNG") for time, png in enumerate(pngs)]
    answer = client.post("/api/identify", data={"files": [*sent, (io.BytesIO(b"x"), ".DS_Store")], "fps": 10})
    assert (answer.json[0]["match"], answer.json[0]["walk"]) == ("Person 3", "13 files")
    assert list(spool.parent.rglob("*")) == [spool]


def test_a_bad_upload_fails_by_the_name_that_the_user_knows(client):
    upload = finished(client, client.post("/api/uploads", data={"files": (io.BytesIO(b"junk"), "mine.npz")}).json)
    assert upload["state"] == "failed"
    assert "mine.npz" in upload["error"]
    assert tempfile.gettempdir() not in upload["error"]
    assert client.post("/api/identify", data={"upload": upload["id"]}).status_code == 409


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"top": "many"}, "not a valid value for top"),
        ({"top": "0"}, "top must be 1 or more"),
        ({"fpir": "5"}, "such as 0.01"),
        ({"sensor_at": "1 2"}, "not a valid value for sensor_at"),
        ({"files": []}, "holds no file"),
        ({"files": [(io.BytesIO(b""), "1.png"), (io.BytesIO(b""), "1.png")]}, "another file has that name"),
    ],
)
def test_bad_requests_name_their_cause(client, camera_file, fields, message):
    answer = client.post("/api/identify", data=files(camera_file(0)) | fields)
    assert answer.status_code == 400
    assert message in answer.json["error"]


def test_an_upload_past_the_limit_is_refused_unread(url):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=10)
    connection.request("POST", "/api/uploads", headers={"Content-Length": uploads.MAX_UPLOAD_BYTES + 1})
    assert connection.getresponse().status == 413


def test_only_the_latest_uploads_are_held(monkeypatch):
    monkeypatch.setattr(uploads, "MAX_HELD", 2)
    held = uploads.Uploads()
    busy, old, new = (held.hold(uploads.Upload("", state=state)) for state in ("reading", "done", "reading"))
    assert (held.get(busy.id), held.get(new.id)) == (busy, new)
    with pytest.raises(uploads.NotFound):
        held.get(old.id)
    with pytest.raises(uploads.TooManyRequests):
        held.hold(uploads.Upload(""))


def test_held_uploads_share_one_budget(client, tmp_path, monkeypatch):
    box = np.pad(np.full((120, 60), 255, np.uint8), 4)  # it compresses far better than it is held

    def camera_file(frames):
        np.savez_compressed(path := tmp_path / "walk.npz", masks=[box] * (10 + frames), fps=10)
        return path

    def send(person):
        return finished(client, client.post("/api/uploads", data=files(camera_file(person))).json)

    first = send(20)
    size = client.application.extensions["tcfdnet"].uploads.get(first["id"]).size
    assert size > camera_file(20).stat().st_size  # so the walks fill the budget, and not their files
    monkeypatch.setattr(uploads, "MAX_HELD_BYTES", 2.9 * size)
    second, third = send(20), send(20)
    assert "all uploads share" in send(100)["error"]
    assert [client.get(f"/api/uploads/{one['id']}").status_code for one in (first, second, third)] == [404, 200, 200]


def test_several_walks_in_one_request_are_each_answered(client, camera_file):
    def sent(*people):
        return [files(camera_file(person))["files"] for person in people]

    stacks = [io.BytesIO(), io.BytesIO()]
    for person, stack in enumerate(stacks, 3):
        np.save(stack, np.array(list(masks_of(person).frames)))
        stack.seek(0)
    more = [(stacks[0], "3.npy"), (stacks[1], "4.npy"), (io.BytesIO(b"junk"), "bad.npz")]
    answers = client.post("/api/identify", data={"files": sent(1, 2) + more, "fps": 10}).json
    assert [one["match"] for one in answers] == ["Person 1", "Person 2", "Person 3", "Person 4", None]
    assert (answers[-1]["walk"], "bad.npz" in answers[-1]["reason"]) == ("bad.npz", True)
    assert len(client.post("/api/enroll", data={"files": sent(20, 21), "name": "New"}).json["walk_ids"]) == 2
    assert "Send one" in client.post("/api/verify", data={"first": sent(1, 2), "second": sent(3)}).json["error"]


def test_trouble_travels_with_an_upload_and_its_answer(client, troubled):
    upload = finished(client, client.post("/api/uploads", data=files(troubled)).json)
    (entry,) = client.post("/api/identify", data=files(troubled)).json
    assert (upload["people"], [one["reason"] for one in upload["missed"]]) == ([], [entry["reason"]])
    assert (entry["match"], entry["warnings"]) == (None, upload["warnings"])
    assert "cut.avi" in upload["warnings"][0]
    assert tempfile.gettempdir() not in json.dumps([upload, entry])


def test_a_slip_at_enrolment_needs_confirming(client, camera_file):
    refusal = client.post("/api/enroll?name=New", data=files(camera_file(3)))
    assert (refusal.status_code, refusal.json["doubts"]) == (409, ["This walk clearly matches Person 3."])
    assert "confirm=true" in refusal.json["error"]
    assert client.post("/api/enroll?name=New&confirm=true", data=files(camera_file(3))).json["new_person"]


def test_a_simulated_walk_cannot_join_a_real_gallery(client):
    sample = client.post("/api/uploads/sample").json
    assert "only in the sample" in client.post(f"/api/enroll?name=Ada&upload={sample['id']}").json["error"]


def test_an_empty_walk_id_does_not_erase_the_person(client, gallery):
    assert client.delete("/api/person?name=Person+0&walk=").status_code == 400
    assert len(gallery.people()) == 16


def test_the_pages_files_need_the_token_in_their_path(client):
    token = client.environ_base["HTTP_AUTHORIZATION"].split()[1]
    paths = f"{token}/main.js", "wrong/main.js", f"{token}/missing.js"
    assert [client.get(f"/page/{path}").status_code for path in paths] == [200, 401, 404]


def test_verify(client, camera_file):
    def same(first, second):
        pair = files(camera_file(first), "first") | files(camera_file(second), "second")
        return client.post("/api/verify", data=pair).json["same"]

    assert (same(20, 20), same(20, 21)) == (True, False)
    assert client.get("/api/log?action=verify").headers["X-Total-Count"] == "2"


def test_the_gallery_can_be_looked_after(client):
    assert client.patch("/api/person", data={"name": "Person 0", "new_name": AWKWARD}).json == {"name": AWKWARD}
    assert client.get("/api/people?limit=1").json[0]["name"] == AWKWARD
    assert f'"{AWKWARD}",0,1,' in client.get("/api/people.csv").text
    assert client.get("/api/person", query_string={"name": AWKWARD}).json["walks"][0]["modality"] == "lidar"
    assert client.delete("/api/person", query_string={"name": AWKWARD}).json["erased_walks"] == 1
    assert [(event["action"], event["name"]) for event in client.get("/api/log?limit=1").json] == [("erase", None)]
    assert client.put("/api/retention").status_code == 400
    assert client.put("/api/retention?days=30").json == {"erased_walks": 0}
    assert client.get("/api/gallery").json.items() >= {"people": 15, "retention_days": 30}.items()


def test_looking_at_a_new_gallery_does_not_create_it(tmp_path):
    client = create_app(Gallery(tmp_path / "new.db", FakeModel()), "token").test_client()
    answers = [client.get(f"/api/{path}", headers={"Authorization": "Bearer token"}).json for path in ("people", "log")]
    assert answers == [[], []]
    assert not list(tmp_path.iterdir())


def test_a_short_token_or_a_taken_port_is_refused(url, gallery):
    with pytest.raises(TcfdnetError, match="16 or more"), serving(gallery.model, gallery.path, 0, ""):
        pass
    port = urlsplit(url).port
    with pytest.raises(TcfdnetError, match="Cannot use port"), serving(gallery.model, gallery.path, port, None):
        pass


def test_sixteen_clients_at_once_get_their_own_answers(url, gallery, camera_file):
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1"
    walks = [camera_file(person).read_bytes() for person in range(16)]

    def post(path, person):
        boundary, body = encode_multipart({"files": FileStorage(io.BytesIO(walks[person]), "walk.npz")})
        headers = {
            "Authorization": f"Bearer {address.query.removeprefix('token=')}",
            "Content-Type": f"multipart/form-data; boundary={boundary}",
        }
        connection = HTTPConnection(address.netloc, timeout=60)
        connection.request("POST", path, body, headers)
        return json.load(connection.getresponse())

    def visit(person):
        before = post("/api/identify", person)[0]["match"]
        enrolled = post(f"/api/enroll?name=Person+{person}", person)["name"]
        return before, enrolled, post("/api/identify", person)[0]["match"]

    with ThreadPoolExecutor(16) as clients:
        assert list(clients.map(visit, range(16))) == [(f"Person {person}",) * 3 for person in range(16)]
    assert [(person.camera_walks, person.lidar_walks) for person in gallery.people()] == [(1, 1)] * 16
