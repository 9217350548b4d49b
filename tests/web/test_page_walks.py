"""Reading, enrolling and identifying walks in a real browser, with the shipped model."""

import base64
import csv
import threading

import numpy as np
import pytest
from gallery.real import gallery_at, model, names, walk
from playwright.sync_api import expect
from web.browsing import choose, press, tab_to, told

from tcfdnet import Gallery, Modality
from tcfdnet.io import write_walk
from tcfdnet.web import serving, uploads

AWKWARD = "<b>=1+1'; --"


@pytest.fixture
def gallery(request, tmp_path):
    path = tmp_path / "site" / "site.db"
    return Gallery(path, model()) if getattr(request, "param", "") == "new" else gallery_at(path)


@pytest.fixture
def walk_file(tmp_path):
    def write(person, take=0, name="walk.npz", sensor=Modality.LIDAR):
        write_walk(walk(person, take, sensor), tmp_path / name)
        return tmp_path / name

    return write


def scans(folder, person, scale=1):
    folder.mkdir(parents=True)
    for time, cloud in enumerate(walk(person).frames):
        np.save(folder / f"{time}.npy", cloud * scale)
    return folder


def enrol(page, name):
    press(page, "Enrol")
    page.get_by_label("Name", exact=True).fill(name)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("gallery", ["new"], indirect=True)
def test_a_new_gallery_leads_from_a_first_step_to_an_erasure_by_keyboard(page, gallery, tmp_path):
    expect(page.get_by_text("Enrol your first person")).to_be_visible()
    expect(page.get_by_role("button", name="Try a sample")).to_have_count(0)
    expect(page.locator(".card")).to_have_count(0)

    choose(page, "Choose a folder", scans(tmp_path / "scans", 8))
    expect(page.locator(".card")).to_contain_text("LiDAR, 24 frames")
    tab_to(page, "Enrol")
    page.keyboard.type(AWKWARD)
    page.keyboard.press("Tab")
    page.keyboard.type("<i>consent\n")
    told(page, f"Enrolled {AWKWARD} as a new person.")
    expect(page.locator("#people :is(.who, .facts)")).to_have_text([AWKWARD, "1 LiDAR walk · <i>consent"])
    expect(page.get_by_text("Enrol your first person")).to_be_hidden()
    assert page.locator("b, i").count() == 0

    with page.expect_download() as download:
        tab_to(page, "Download CSV")
    with download.value.path().open(encoding="utf-8-sig", newline="") as table:
        assert next(csv.DictReader(table))["name"] == AWKWARD

    tab_to(page, f"Remove {AWKWARD}")
    tab_to(page, "Erase")
    told(page, "Erased 1 person")
    expect(page.locator("body")).not_to_contain_text(AWKWARD)
    assert AWKWARD.encode() not in gallery.path.read_bytes()


@pytest.mark.parametrize("gallery", ["new"], indirect=True)
def test_a_card_follows_what_another_program_enrols_and_erases(page, gallery, walk_file):
    choose(page, "Choose files", walk_file(0))
    gallery_at(gallery.path)
    press(page, "Identify")
    expect(page.locator(".verdict")).to_have_text("Ada")
    expect(page.locator(".reason")).not_to_be_empty()
    gallery.remove("Ada")
    expect(page.locator("body")).not_to_contain_text("Ada")


def test_the_sample_gallery_opens_on_an_answer(browser, monkeypatch):
    monkeypatch.setattr("tcfdnet.web.server.enroll_sample", lambda gallery: gallery_at(gallery.path))
    with serving(model(), None, 0, None) as server, browser.new_page() as page:
        threading.Thread(target=server.run, daemon=True).start()
        page.goto(server.url)
        expect(page.locator(".result")).to_contain_text("nearest people")
        expect(page.get_by_text("These are simulated people")).to_be_visible()


def test_enrolment_says_which_it_was_and_questions_a_slip(page, gallery, walk_file):
    choose(page, "Choose files", walk_file(0))
    enrol(page, "Ada")
    told(page, "Ada has this walk already.")
    enrol(page, "ben")
    expect(page.locator("dialog li")).to_contain_text(["Ben is in the gallery already", "enrolled already, as Ada"])
    page.keyboard.press("Enter")
    assert "ben" not in names(gallery)
    tab_to(page, "Enrol anyway")
    told(page, "Enrolled ben as a new person.")

    gallery.remove("Ben", walk=4)
    choose(page, "Choose files", walk_file(1, 1, "other.npz"))
    expect(page.locator(".card")).to_have_count(2)
    enrol(page, "Ben")
    told(page, "Added this walk to Ben.")


def test_walks_videos_and_folders_given_together_each_get_their_cards(page, walk_file, video, tmp_path):
    day = tmp_path / "day"
    for person in 0, 1:
        scans(day / f"scans-{person}", person)
        walk_file(person + 2, name=f"day/{person}.npz")
    (day / "door.mp4").write_bytes(video.read_bytes())
    (day / "README.txt").write_text("Recorded at the door.")
    (day / "cut.npz").write_text("cut short")
    choose(page, "Choose a folder", day)
    expect(page.locator(".card")).to_have_count(5)

    def of(source):
        return page.locator(".recording", has=page.get_by_role("heading", name=source, exact=True))

    assert page.locator(".recording").count() == 6
    expect(of("cut.npz").locator(".note.bad")).to_contain_text("cut.npz")
    for source, name in ("scans-0", "Ada"), ("scans-1", "Ben"), ("1.npz", "Иван"):
        of(source).get_by_role("button", name="Identify").click()
        expect(of(source).locator(".verdict")).to_have_text(name)
    expect(of("door.mp4").get_by_alt_text("Where they were in the picture")).not_to_have_js_property("naturalWidth", 0)
    expect(of("scans-0").locator(".card")).to_contain_text("Read with the default options")


def test_a_remedy_is_a_button_and_holds_for_that_recording_alone(page, tmp_path):
    choose(page, "Choose a folder", scans(tmp_path / "in-mm", 0, scale=1000))
    expect(page.locator(".recording .note.bad")).to_contain_text("millimetres")
    expect(page.locator("#found")).not_to_contain_text("--")
    tab_to(page, "Read again with Units: mm")
    expect(page.locator(".card")).to_contain_text("Read with Units: mm")
    page.get_by_text("Reading options").click()
    page.get_by_label("Frames a second").fill("11")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text("at 11 a second")
    expect(page.locator(".card")).to_contain_text("Read with Frames a second: 11, Units: mm")

    choose(page, "Choose a folder", scans(tmp_path / "in-m", 1))
    expect(page.locator(".card").first).to_contain_text("Read with the default options")


def test_warnings_and_missed_passes_are_shown(page, troubled):
    choose(page, "Choose files", troubled)
    expect(page.locator(".missed").first).to_contain_text("No usable walk")
    expect(page.locator(".recording .note").last).to_contain_text("reading stopped")
    expect(page.locator("#found")).not_to_contain_text("tcfdnet-serve")


def test_a_dropped_file_is_read_again_once_the_server_has_let_it_go(page, walk_file, monkeypatch):
    drop = """([name, base64]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    monkeypatch.setattr(uploads, "MAX_HELD", 1)
    page.evaluate(drop, ["walk.npz", base64.b64encode(walk_file(5).read_bytes()).decode()])
    expect(page.locator(".card")).to_have_count(1)
    page.evaluate(drop, ["<b>notes.docx", ""])
    expect(page.locator(".recording .note.bad")).to_contain_text("<b>notes.docx")
    press(page, "Identify")
    told(page, "no longer held")
    press(page, "Read again")
    press(page, "Identify")
    expect(page.locator(".verdict")).to_have_text("Zoë")
