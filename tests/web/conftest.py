import shutil
import threading

import numpy as np
import pytest
from gallery.fakes import FakeModel, masks_of, scans_of
from playwright.sync_api import expect, sync_playwright

from tcfdnet import Gallery
from tcfdnet.io import write_walk
from tcfdnet.simulate import Population
from tcfdnet.simulate.recordings import SceneCamera, crossing, save_video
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
def url(gallery):
    """The address, with its token, of a real server on a free port."""
    with serving(gallery.model, gallery.path, 0, TOKEN) as server:
        threading.Thread(target=server.run, daemon=True).start()
        yield server.url


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, url):
    """At phone width. The page must raise no error, break no policy and call no other server."""
    page, faults, requests = browser.new_page(viewport={"width": 360, "height": 740}, reduced_motion="reduce"), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    page.goto(url)
    expect(page.locator("#summary")).to_contain_text("walk")
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()
    assert not faults
    assert all(request.startswith(url.partition("?")[0]) for request in requests)


@pytest.fixture(scope="session")
def film():
    """Four seconds of a scene that one person crosses."""
    actors = crossing([Population(7).person(3)], 4, 10, np.random.default_rng(1))
    return list(SceneCamera(480, 270).film(actors, 40, np.random.default_rng(0)))


@pytest.fixture(scope="session")
def video(film, tmp_path_factory):
    return save_video(film, tmp_path_factory.mktemp("video") / "door.mp4", 10)


@pytest.fixture
def troubled(film, tmp_path):
    """A video that is cut short, of someone whose legs are out of view."""
    path = save_video([frame[:150] for frame in film], tmp_path / "cut.avi", 10, "MJPG")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    return path
