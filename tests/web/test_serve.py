import json
import os
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without letting it clean up")
def test_serve_opens_on_a_sample_gallery_and_deletes_it_when_terminated(tmp_path):
    command = [sys.executable, "-m", "tcfdnet", "serve", "--port", "0"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = urlsplit(server.stdout.readline().split()[-1])
            connection = HTTPConnection(address.netloc, timeout=60)

            def post(path):
                connection.request("POST", path, headers={"Authorization": address.query.replace("token=", "Bearer ")})
                return json.load(connection.getresponse())

            sample = post("/api/uploads/sample")
            (sighting,) = post(f"/api/identify?upload={sample['id']}&top=99")
            assert sorted(one["name"] for one in sighting["candidates"]) == [f"Walker {n:02}" for n in range(1, 13)]
            assert len(list(tmp_path.rglob("sample.db"))) == 1
        finally:
            server.terminate()
    assert not list(tmp_path.rglob("sample.db"))
