"""Looking after a gallery in a real browser, with the shipped model."""

import csv
import json

import numpy as np
import pytest
from gallery.real import age, gallery_at, model, names, template
from playwright.sync_api import expect
from web.browsing import open_tab, press, tab_to, told

from tcfdnet import Modality
from tcfdnet.gallery import Template

AWKWARD = "<b>=1+1'; --"


@pytest.fixture
def gallery(tmp_path):
    return gallery_at(tmp_path / "site" / "site.db")


def shown(page):
    return page.locator("#people strong")


def test_retention_is_counted_and_confirmed_and_words_are_not_read_as_days(page, gallery):
    age(gallery, 100, "id <= 5")
    open_tab(page, "Upkeep")
    press(page, "Retention period")
    for typed in "6 months", "six months", "":
        page.get_by_label("Days").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("dialog .problem")).to_contain_text(f"number of days, such as 180, not '{typed}'")
    page.keyboard.type("90\n")
    expect(page.get_by_role("dialog", name="Erase 5 walks now?")).to_contain_text("2 people would be erased")
    page.keyboard.press("Enter")  # which is Cancel
    expect(page.locator("dialog")).to_have_count(0)
    assert (gallery.summary()["walks"], gallery.summary()["retention_days"]) == (16, None)

    press(page, "Retention period")
    page.get_by_label("Days").fill("90")
    press(page, "Apply")
    tab_to(page, "Erase")
    told(page, "Walks are erased after 90 days. Erased 5 walks.")
    assert gallery.summary()["walks"] == 11


def test_a_change_elsewhere_is_refused_rather_than_overridden(page, gallery):
    press(page, "Remove Ada")
    expect(page.locator("dialog")).to_contain_text("2 walks")
    gallery.rename("Ada", "Ada King")
    gallery.rename("Ben", "Ada")
    press(page, "Erase")
    told(page, "nothing was done")
    expect(shown(page).nth(1)).to_have_text("Ada King")

    open_tab(page, "Upkeep")
    press(page, "Retention period")
    page.get_by_label("No limit").check()
    gallery.expire(30)
    press(page, "Apply")
    told(page, "The retention period changed")
    assert (len(names(gallery)), gallery.summary()["retention_days"]) == (8, 30)


@pytest.mark.parametrize("escapes", [1, 3])
def test_an_erasure_under_way_is_not_passed_off_as_cancelled(page, gallery, escapes):
    waiting = []
    page.route("**/api/person", lambda route: waiting.append(route))
    press(page, "Remove Ada")
    page.locator("dialog").press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    press(page, "Remove Ada")
    with page.expect_request("**/api/person"):
        press(page, "Erase")
    page.get_by_role("button", name="Cancel").click(force=True)
    expect(page.locator("dialog")).to_contain_text("Working")
    for _ in range(escapes):  # a browser closes a dialog at the second, whatever the page wants
        page.keyboard.press("Escape")
    waiting[0].continue_()
    told(page, "Erased 1 person and their 2 walks. This does not reach:")
    told(page, "training run")
    assert "Ada" not in names(gallery)


def test_names_are_sorted_found_renamed_and_exported(page, gallery):
    expect(shown(page)).to_have_text(["Ada", "Ben", "Émile", "Fay", "Gus", "José", "Zoë", "Иван"])
    for typed, found in ("émile", "Émile"), ("иван", "Иван"), ("jose", "José"), ("Zoe\u200b ", "Zoë"):
        page.get_by_label("Find a name").fill(typed)
        expect(shown(page)).to_have_text([found])
    with page.expect_download() as download:
        tab_to(page, "Export Zoë")
    assert download.value.suggested_filename == "Zoë - gait record.json"
    assert json.loads(download.value.path().read_bytes())["name"] == "Zoë"

    page.get_by_label("Find a name").fill("")
    press(page, "Rename Ada")
    for typed, refusal in ("Ben", "already holds someone named Ben"), ("\u200b", "invisible"), ("BEN", "Is this right"):
        page.get_by_label("New name").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_contain_text(refusal)
    page.get_by_label("New name").fill(AWKWARD + "W" * 180)
    page.keyboard.press("Enter")
    told(page, f"Renamed to {AWKWARD}")
    assert page.locator("b").count() == 0


def test_walks_are_checked_moved_removed_and_merged_by_keyboard(page, gallery):
    gallery.enroll_templates([("Fay", template(0))])
    page.get_by_role("tab", name="People").press("ArrowLeft")
    tab_to(page, "Check the walks")
    expect(page.locator("#misfits")).to_contain_text("Fay · walk 17, LiDARFits Ada better")
    tab_to(page, "Move walk 17")
    expect(page.get_by_label("Whose walk is it?")).to_have_value("Ada")
    page.keyboard.press("Enter")
    told(page, "Moved walk 17 to Ada.")

    open_tab(page, "People")
    tab_to(page, "Walks of Ada")
    tab_to(page, "Remove walk 17")
    tab_to(page, "Erase")
    told(page, "Erased walk 17.")
    tab_to(page, "Merge Ada into another person")
    expect(page.get_by_label("The name that stays")).to_be_focused()
    page.keyboard.type("Ben\n")
    told(page, "Merged into Ben, who gained 2 walks.")
    assert [one.id for one in gallery.walks("Ben")] == [1, 2, 3, 4]


def test_long_lists_are_whole_and_follow_other_programs(page, gallery):
    vectors = np.random.default_rng(0).normal(size=(150, *model().shape))
    gallery.enroll_templates((f"Person {n:03}", Template(vector, Modality.LIDAR)) for n, vector in enumerate(vectors))
    expect(page.locator("#people-pages")).to_contain_text("1–12 of 158")  # noqa: RUF001
    page.locator("#people-pages input").fill("99")
    page.keyboard.press("Enter")
    expect(shown(page)).to_have_text(["Zoë", "Иван"])
    tab_to(page, "Previous page")
    expect(shown(page).last).to_have_text("Person 149")

    open_tab(page, "Log")
    nearest = gallery.identify(template(8), top=1, fpir=1e-12).candidates[0].name
    expect(page.locator("#log li").first).to_contain_text(f"Search · lidar, unknownListed: {nearest}")
    page.get_by_label("Kind of entry").select_option("Enrolment")
    page.get_by_label("Filter the log by name").fill("person")
    expect(page.locator("#log-pages")).to_contain_text("of 150")
    with page.expect_download() as download:
        tab_to(page, "Download the log")
    with download.value.path().open(encoding="utf-8-sig", newline="") as table:
        assert len(list(csv.DictReader(table))) == 150
    told(page, "Downloaded every entry that matches")
    assert gallery.events(1)[0].action == "download"


def test_the_page_says_when_it_may_be_out_of_date(page):
    page.route("**/api/gallery?*", lambda route: route.abort())
    expect(page.locator("#offline")).to_contain_text("may be out of date")
    page.unroute("**/api/gallery?*")
    expect(page.locator("#offline")).to_be_empty()
