import base64
import csv
import shutil

import numpy as np
import pytest
from gallery.fakes import scans_of
from playwright.sync_api import expect, sync_playwright

AWKWARD = "<b>=1+1'; --"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, url):
    """At phone width. The page must raise no error, break no policy and call no other server."""
    page, faults, requests = browser.new_page(viewport={"width": 360, "height": 740}), [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    page.goto(url)
    expect(page.locator("#summary")).to_contain_text("16 people")
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()
    assert not faults
    assert all(request.startswith(url.partition("?")[0]) for request in requests)


def tab_to(page, name):
    """Reach a button by the Tab key alone, and press it."""
    for _ in range(100):
        if page.evaluate("(e => e.ariaLabel ?? e.textContent)(document.activeElement)") == name:
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard cannot reach {name}")


def choose(page, button, path):
    with page.expect_file_chooser() as chooser:
        tab_to(page, button)
    chooser.value.set_files(path)


def test_enrol_by_lidar_identify_by_video_and_remove_by_keyboard(page, gallery, mask_video, tmp_path):
    (tmp_path / "scans").mkdir()
    for time, cloud in enumerate(scans_of(20).frames):
        np.save(tmp_path / "scans" / f"{time}.npy", cloud)
    choose(page, "Choose a folder", tmp_path / "scans")
    expect(page.locator(".card")).to_contain_text("LiDAR, 30 frames")
    page.wait_for_function("() => document.getAnimations().length === 1")
    tab_to(page, "Enrol")
    page.keyboard.type(AWKWARD)
    page.keyboard.press("Tab")
    page.keyboard.type("<i>consent\n")
    expect(page.locator("#people strong").first).to_have_text(AWKWARD)
    expect(page.locator("#people p").first).to_have_text("1 LiDAR walk · <i>consent")

    choose(page, "Choose files", mask_video)
    expect(page.locator(".card")).to_contain_text("camera, 30 frames")
    tab_to(page, "Identify")
    expect(page.locator(".verdict")).to_have_text(AWKWARD)
    expect(page.locator("#log li").first).to_contain_text(f"search · {AWKWARD}")
    assert page.locator("b, i").count() == 0
    assert gallery.people()[0].name == AWKWARD

    with page.expect_download() as download:
        tab_to(page, "Download CSV")
    with download.value.path().open(encoding="utf-8-sig", newline="") as table:
        assert next(csv.DictReader(table))["name"] == AWKWARD

    tab_to(page, f"Remove {AWKWARD}")
    tab_to(page, "Erase")
    expect(page.locator("#summary")).to_contain_text("16 people")
    expect(page.locator("main")).not_to_contain_text(AWKWARD)
    assert AWKWARD.encode() not in gallery.path.read_bytes()
    tab_to(page, "Identify")
    expect(page.locator(".verdict")).to_have_text("Unknown")


def test_a_dropped_file_is_read_and_a_bad_one_is_explained(page, camera_file):
    drop = """([name, base64]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(drop, ["<b>notes.docx", ""])
    expect(page.locator("#error")).to_contain_text("<b>notes.docx is not a kind of file")
    page.evaluate(drop, ["walk.npz", base64.b64encode(camera_file(5).read_bytes()).decode()])
    page.get_by_role("button", name="Identify").click()
    expect(page.locator(".verdict")).to_have_text("Person 5")
    expect(page.locator("#error")).to_be_empty()


def test_rename_filter_and_retention(page, gallery):
    page.get_by_role("button", name="Rename Person 0").click()
    page.get_by_label("New name").fill("Person 1")
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_contain_text("already holds someone named Person 1")
    page.get_by_label("New name").fill("W" * 200)
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_be_hidden()
    page.get_by_label("Find a name").fill("ww")
    expect(page.locator("#people strong")).to_have_text(["W" * 200])

    page.get_by_role("button", name="Retention period").click()
    page.keyboard.type("30\n")
    expect(page.locator("#summary")).to_contain_text("erased after 30 days")
    assert gallery.summary()["retention_days"] == 30
