"""`tcfdnet serve` as a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.test import encode_multipart

from tcfdnet.web import serving

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without letting it clean up")

SECRET = "a-token-from-the-environment"


@contextmanager
def served(temporary, *arguments, **variables):
    """Yields the process, and a way to post to it."""
    command = [sys.executable, "-m", "tcfdnet", "serve", *arguments, "--port", "0"]
    environment = os.environ | {"TMPDIR": str(temporary)} | variables
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    ) as server:
        try:
            line = server.stdout.readline()
            assert SECRET not in line
            address = urlsplit(line.split()[-1])

            def post(path, fields=()):
                boundary, body = encode_multipart(MultiDict(fields))
                headers = {
                    "Authorization": f"Bearer {address.query.removeprefix('token=') or SECRET}",
                    "Content-Type": f"multipart/form-data; boundary={boundary}",
                }
                connection = HTTPConnection(address.netloc, timeout=60)
                connection.request("POST", path, body, headers)
                return json.load(connection.getresponse())

            yield server, post
        finally:
            server.terminate()
        assert SECRET not in "".join(server.communicate())


def test_serve_opens_on_a_sample_gallery_and_deletes_it_when_terminated(tmp_path):
    with served(tmp_path) as (_, post):
        sample = post("/api/uploads/sample")
        (sighting,) = post(f"/api/identify?upload={sample['id']}&top=99")
        assert sorted(one["name"] for one in sighting["candidates"]) == [f"Walker {n:02}" for n in range(1, 13)]
        assert len(list(tmp_path.rglob("sample.db"))) == 1
    assert not list(tmp_path.rglob("sample.db"))


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_server_stopped_while_it_reads_leaves_no_upload(tmp_path, gallery, video, stop, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    with served(temporary, tmp_path / "new.db", TCFDNET_TOKEN=SECRET) as (server, post):
        post("/api/uploads", [("files", FileStorage(video.open("rb"), f"{n}.mp4")) for n in range(30)])
        while len(list(temporary.glob("tcfdnet-*"))) == 30:
            time.sleep(0.01)
        assert list(temporary.glob("tcfdnet-*"))
        server.send_signal(getattr(signal, stop))
        assert server.wait(60) == (-signal.SIGKILL if stop == "SIGKILL" else 0)
    assert bool(list(temporary.rglob("*.mp4"))) == (stop == "SIGKILL")
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    with serving(gallery.model, gallery.path, 0, None):
        assert not list(temporary.glob("tcfdnet-*"))
