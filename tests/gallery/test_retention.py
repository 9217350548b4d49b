import io
import time

import pytest
from gallery.real import age, names, walk

from tcfdnet.gallery import Stale

DAY = 86_400


@pytest.fixture
def set_clock(monkeypatch):
    now = time.time()
    return lambda days: monkeypatch.setattr(time, "time", lambda: now + days * DAY)


def test_a_dry_run_counts_and_erases_nothing(gallery, run_json):
    age(gallery, 100, "id <= 5")
    due = run_json("gallery", "expire", gallery.path, "--days", 90, "--dry-run")
    assert (due["erased_walks"], due["erased_people"]) == (5, ["Ada", "Ben"])
    assert (gallery.summary()["walks"], gallery.summary()["retention_days"]) == (16, None)
    assert run_json("gallery", "expire", gallery.path, "--days", 90) == {"erased_walks": 5}


@pytest.mark.parametrize(("reply", "left"), [("n\n", 8), ("y\n", 0)])
def test_on_a_terminal_erasure_is_counted_and_asked_for(gallery, run_cli, monkeypatch, reply, left):
    age(gallery, 100)
    terminal = io.StringIO(reply)
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    assert "Erase 16 walk(s), and 8 people" in run_cli("gallery", "expire", gallery.path, "--days", 90)[2]
    assert len(names(gallery)) == left


def test_another_count_or_period_than_the_one_shown_is_refused(gallery):
    gallery.expire(365)
    age(gallery, 100, "id <= 5")
    for seen in {"erases": 4}, {"replaces": float("inf")}:
        with pytest.raises(Stale):
            gallery.expire(90, **seen)
    assert (gallery.summary()["walks"], gallery.summary()["retention_days"]) == (16, 365)


@pytest.mark.parametrize("days", [1, 90, 300])
def test_a_clock_that_is_a_year_ahead_erases_nothing(gallery, run_cli, set_clock, days):
    gallery.expire(days)
    for clock in 365, 365.5, 0, 367, 0:
        set_clock(clock)
        status, out, error = run_cli("gallery", "list", gallery.path)
        assert (status, len(out.splitlines())) == (0, 2 + 8)
        assert bool(gallery.summary()["warnings"]) == (clock > 0)
        assert clock != 365 or "the clock now says" in error


@pytest.mark.parametrize("later", [366.1, 800])
def test_a_gallery_that_truly_lay_unused_expires_a_day_after_its_next_use(gallery, set_clock, later):
    gallery.expire(90)
    set_clock(365)
    assert len(names(gallery)) == 8
    set_clock(later)
    assert names(gallery) == []


def test_a_gallery_that_is_only_read_keeps_up_with_the_clock(gallery, set_clock):
    gallery.expire(400)
    for clock in 150, 300, 399:
        set_clock(clock)
        assert len(names(gallery)) == 8
    set_clock(401)
    assert names(gallery) == []


def test_a_walk_enrolled_under_a_clock_that_is_behind_survives_its_correction(gallery, set_clock):
    gallery.expire(90)
    set_clock(-365)
    gallery.enroll("Hal", walk(8), confirm=True)
    set_clock(0)
    assert "Hal" in names(gallery)
