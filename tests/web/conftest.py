import threading

import cv2
import pytest
from gallery.fakes import FakeModel, masks_of, scans_of

from tcfdnet import Gallery
from tcfdnet.io import write_walk
from tcfdnet.web import create_app, serving

TOKEN = "a-token-for-these-tests"


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "site" / "site.db", FakeModel())
    for person in range(16):
        gallery.enroll(f"Person {person}", scans_of(person))
    return gallery


@pytest.fixture
def client(gallery):
    client = create_app(gallery, TOKEN).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return client


@pytest.fixture
def camera_file(tmp_path):
    def write(person):
        path = tmp_path / f"camera-{person}.npz"
        if not path.exists():
            write_walk(masks_of(person), path)
        return path

    return write


@pytest.fixture
def mask_video(tmp_path):
    """Of the fake model's person 20."""
    path, frames = tmp_path / "door.avi", masks_of(20).frames
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, frames[0].shape[::-1], False)
    for frame in frames:
        video.write(frame)
    video.release()
    return path


@pytest.fixture
def url(gallery):
    """The address, with its token, of a real server on a free port."""
    with serving(gallery.model, gallery.path, 0, TOKEN) as server:
        threading.Thread(target=server.run, daemon=True).start()
        yield server.url
