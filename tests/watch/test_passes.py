"""Passes in the gallery: listing, expiry, erasure, and what is kept of strangers."""

import csv
import json
import math
import sqlite3
import time
from contextlib import closing

import pytest
from gallery.real import holds, model
from hypothesis import given
from hypothesis import strategies as st
from watch.door import BEGAN, seconds, who

from tcfdnet import Gallery, TcfdnetError
from tcfdnet.gallery import coverage, passes
from tcfdnet.watch import read_settings, watch
from tcfdnet.watch.addresses import shown
from tcfdnet.watch.feed import Health
from tcfdnet.watch.ledger import Ledger, Seen

DAY = 86_400


def add(gallery, hour, name=None, sensor="door", **more):
    person = name and gallery.people(name)[0].id
    at = BEGAN.replace(hour=hour).timestamp()
    seen = Seen(at, at + 5, "stream", "in", None, False, False, False, "=why", person, **more)
    return Ledger(gallery.path, Health(sensor), "a folder", ["somewhere"]).record(seen)[0]


@pytest.fixture
def later(monkeypatch):
    now = time.time()
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now + seconds)


@pytest.fixture
def morning(gallery):
    return [add(gallery, 8, "Ada"), add(gallery, 9, None, "yard"), add(gallery, 10, "Émile"), add(gallery, 11, "Ada")]


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ([], [1, 2, 3, 4]),
        (["--since", "2027-01-04T09:00", "--until", "2027-01-04 11:00"], [2, 3]),
        (["--day", "2027-01-04", "--name", "emile"], [3]),
        (["--day", "2027-01-05"], []),
        (["--sensor", "yard"], [2]),
        (["--unknown"], [2]),
        (["--name", "Nobody"], []),
    ],
)
def test_filters(gallery, morning, run_cli, options, ids):
    status, out, _ = run_cli("passes", gallery.path, *options, "--json")
    assert (status, json.loads(out)) == (0, [vars(morning[number - 1]) for number in ids])


def test_a_table_for_a_spreadsheet_and_a_bad_time(gallery, morning, run_cli, tmp_path):
    assert run_cli("passes", gallery.path, "--csv", tmp_path / "out.csv")[0] == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["match"], row["reason"]) for row in rows[1:3]] == [("", "'=why"), ("Émile", "'=why")]
    assert seconds(rows[0]["at"]) == BEGAN.timestamp()
    status, _, error = run_cli("passes", gallery.path, "--since", "last week")
    assert (status, "is not a time" in error) == (2, True)


def test_passes_follow_their_person_through_export_merge_and_erasure(gallery, morning):
    assert [each["id"] for each in gallery.export("Ada")["passes"]] == [1, 4]
    gallery.merge("Ada", "Ben")
    gallery.move(gallery.walks("Émile")[0].id, "Ben")
    assert [each.match for each in gallery.passes()] == ["Ben", None, "Ben", "Ben"]
    gallery.remove("Ben")
    assert gallery.passes() == [morning[1]]
    with closing(sqlite3.connect(gallery.path)) as db:
        assert db.execute("SELECT pass FROM outbox").fetchall() == [(2,)]


def test_passes_expire_after_30_days_but_not_by_a_wrong_clock(gallery, morning, later):
    for days, left in (29.9, 4), (400, 4), (29.95, 4), (30.1, 0):
        later(days * DAY)
        assert gallery.count_passes() == left
    assert not holds(gallery, "=why")


def test_the_period_can_be_changed(gallery, morning, later, run_cli):
    run_cli("gallery", "expire", gallery.path, "--passes", "--never")
    later(40 * DAY)
    assert "4 pass" in run_cli("gallery", "expire", gallery.path, "--passes", "--days", 35, "--dry-run")[1]
    assert gallery.count_passes() == 4
    run_cli("gallery", "expire", gallery.path, "--passes", "--days", 35)
    assert (gallery.count_passes(), gallery.summary()["retention_days"]) == (0, None)


def test_nothing_of_a_stranger_is_stored_unless_asked_and_then_only_for_those_hours(gallery, video, later):
    gallery.remove("Ada"), gallery.remove("Ben")
    size = gallery.path.stat().st_size
    assert [each.kept_until for each in watch(gallery, {"door": video}, fpir=1e-9)] == [None, None]
    assert gallery.path.stat().st_size == size

    kept, _ = watch(gallery, {"hall": video}, fpir=1e-9, keep_unknown=2)
    assert gallery.kept_walk(kept.id).sensor == "hall"
    assert b"arr_0.npy" in gallery.path.read_bytes()
    later(2.01 * 3_600)
    with pytest.raises(TcfdnetError, match="not kept"):
        gallery.kept_walk(kept.id)
    assert b"arr_0.npy" not in gallery.path.read_bytes()
    assert gallery.count_passes() == 4


def test_a_new_gallery_is_made_only_to_keep_unknown_walks(tmp_path, video):
    gallery = Gallery(tmp_path / "new.db", model())
    with pytest.raises(TcfdnetError, match="no gallery"):
        list(watch(gallery, {"door": video}))
    assert who(watch(gallery, {"door": video}, keep_unknown=1)) == [(None, "right"), (None, "left")]


def test_a_replay_tells_the_second_of_two_people_abreast_from_the_first(gallery):
    def run(count, replayed):
        ledger = Ledger(gallery.path, Health("door"), "a folder", [])
        seen = Seen(1e9, 1e9 + 5, "name", "in", None, False, False, replayed)
        return [ledger.record(seen)[1] for _ in range(count)]

    assert (run(1, False), run(2, True), run(2, True)) == ([True], [False, True], [False, False])


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 8)), min_size=1, max_size=6), st.integers(0, 20))
def test_gaps_are_all_the_time_that_no_span_covers(spans, start):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(coverage.TABLES)
        db.execute("INSERT INTO watched VALUES ('door', NULL, '', 'stopped', NULL, 0, 0, 0)")
        rows = [(str(n), 1e9 + 10 * since, 1e9 + 10 * (since + length)) for n, (since, length) in enumerate(spans)]
        db.executemany("INSERT INTO coverage VALUES (?, 'door', ?, ?, NULL, 0)", rows)
        gaps = coverage.gaps(db, passes.Selection(1e9 + 10 * start, 1e9 + 300))
    for moment in range(10**9 + 10 * start + 5, 10**9 + 300, 10):
        covered = any(since < moment < until for _, since, until in rows)
        assert sum(seconds(gap.since) < moment < seconds(gap.until) for gap in gaps) == (not covered)


@given(
    st.text("a1@/:?#=&% ", max_size=6),
    st.sampled_from(["rtsp://u:{}@host/x", "http://host/x?pwd={}", "rtsp://host:554/user=a_password={}", "u:{}@host"]),
)
def test_no_password_is_shown(odd, form):
    for password in f"SECRET{odd}", f"{odd}SECRET":
        assert "SECRET" not in shown(form.format(password))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rtsp://u:SECRET@127.0.0.1/?a=b"], "Give each sensor a name"),
        (["door=rtsp:/u:SECRET@127.0.0.1"], "does not exist"),
        (["door=rtsp://u:SECRET/x@127.0.0.1"], "no valid host"),
        (["door=ftp://u:SECRET@127.0.0.1"], "must begin with"),
        (["door=ouster://127.0.0.1"], "metadata"),
        (["door=.", "door=."], "named twice"),
        (["door=.", "--mqtt", "http://u:SECRET@127.0.0.1"], "must begin with mqtt"),
        (["door=.", "--keep-unknown", math.inf], "up to 168 hours"),
        ([], "Name 1 to"),
    ],
)
def test_a_slip_is_refused_without_the_password(gallery, run_cli, arguments, cause):
    status, _, error = run_cli("watch", gallery.path, *arguments)
    assert (status, cause in error, "SECRET" in error) == (2, True, False)


def test_sensors_from_a_file(gallery, video, run_cli):
    text = f'keep_unknown = 1\n[sensors]\nyard = "{video.name}"\n'
    text += f'[sensors.door]\nsource = "{video.name}"\nentering = "left"'
    (config := video.with_name("site.toml")).write_text(text, "utf-8-sig")
    assert run_cli("watch", gallery.path, "--config", config)[0] == 0
    assert who(gallery.passes(sensor="door")) == [("Ada", "out"), ("Ben", "in")]
    assert gallery.count_passes(sensor="yard") == 2
    config.write_text(text.replace("entering", "entring"))
    with pytest.raises(TcfdnetError, match="entring"):
        read_settings(config)
