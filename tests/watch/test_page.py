"""Passes on the page and in the API, and what a monitor sees."""

import threading

import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from watch.door import BEGAN, frames
from watch.servers import until
from watch.test_passes import add
from web.browsing import press, told
from web.conftest import TOKEN, browser  # noqa: F401

from tcfdnet.watch import Sensor, Settings, Watcher, watch
from tcfdnet.web import create_app, serving

AWKWARD = "<b>door</b>"


def test_health_and_metrics_follow_the_sensors(gallery, video, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / video.name).hardlink_to(video)
    with Watcher(gallery, Settings({"door": Sensor(folder)})) as watcher:
        client = create_app(gallery, TOKEN, watcher=watcher).test_client()
        until(lambda: gallery.count_passes() == 2 and watcher.sensors[0].health.state == "waiting")
        assert client.get("/health").json == {"status": "ok"}
        text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        folder.rename(tmp_path / "gone")
        until(lambda: client.get("/health").status_code == 503)
    values = {each.name: each.value for family in text_string_to_metric_families(text) for each in family.samples}
    assert (values["tcfdnet_passes_total"], values["tcfdnet_sensor_frames_total"]) == (2, len(frames()))
    assert "Ada" not in text


@pytest.fixture
def page(browser, gallery, video):  # noqa: F811
    """At phone width, on the day on which two strangers' walks were kept."""
    gallery.remove("Ada"), gallery.remove("Ben")
    list(watch(gallery, {AWKWARD: video}, fpir=1e-9, keep_unknown=1))
    with serving(gallery.model, gallery.path, 0, TOKEN) as server:
        threading.Thread(target=server.run, daemon=True).start()
        page, faults = browser.new_page(viewport={"width": 360, "height": 740}, reduced_motion="reduce"), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(server.url)
        page.get_by_label("Day", exact=True).fill(f"{BEGAN:%Y-%m-%d}")
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.close()
    assert not faults


def test_the_timeline_follows_filters_and_takes_an_operators_word(page, gallery):
    rows = page.locator("#passes .pass")
    expect(rows).to_have_count(2)
    expect(page.locator("#sensors h3")).to_have_text(AWKWARD)
    expect(page.locator("#passes .unseen").first).to_contain_text("saw nothing")

    press(page, "Enrol pass 1")
    page.get_by_label("Name", exact=True).fill("Ada")
    press(page, "Enrol")
    told(page, "Enrolled Ada as a new person")
    nearest = gallery.passes()[1].nearest
    press(page, "Confirm pass 2")
    told(page, f"Confirmed {nearest}")
    assert [(each.match, each.review) for each in gallery.passes()] == [("Ada", "enrolled"), (nearest, "confirmed")]
    assert gallery.walks("Ada")[0].sensor == AWKWARD
    press(page, "Correct pass 2")
    page.get_by_label("Someone who is not enrolled").check()
    press(page, "Save")
    expect(rows.first).to_contain_text("Unknown")

    add(gallery, 9, "Fay", "yard")
    expect(rows.first).to_contain_text("Fay")
    page.get_by_label("Filter the passes by name").fill("ad")
    expect(rows.locator("strong.named")).to_have_text(["Ada"])
    page.get_by_label("Sensor", exact=True).select_option("yard")
    expect(rows).to_have_count(0)
