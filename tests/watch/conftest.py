import os
import shutil

import pytest
from gallery.real import model
from watch import door, servers

from tcfdnet import Gallery


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    return door.record(tmp_path_factory.mktemp("door") / f"door-{door.BEGAN:%Y%m%d-%H%M%S}.mp4")


@pytest.fixture(scope="session")
def first_gallery(video):
    return door.enrolled(video.with_name("site.db"), video).path


@pytest.fixture
def gallery(first_gallery, tmp_path):
    return Gallery(shutil.copy(first_gallery, tmp_path), model())


def needs(*programs):
    for name in programs:
        if not servers.program(name):
            (pytest.fail if os.environ.get("TCFDNET_TEST_SERVERS") else pytest.skip)(f"there is no {name} on PATH")


@pytest.fixture
def rtsp(tmp_path):
    needs("mediamtx", "ffmpeg")
    with servers.rtsp_server(tmp_path) as server:
        yield server


@pytest.fixture
def broker(tmp_path):
    needs("mosquitto")
    with servers.broker(tmp_path) as server:
        yield server
