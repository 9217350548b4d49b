"""A folder that a recorder fills."""

import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import pytest
from videos import encode
from watch.door import BEGAN, EXPECTED, FPS, frames, record, seconds, walks_in, who
from watch.servers import until

from tcfdnet import TcfdnetError
from tcfdnet.io.dates import date_in_name
from tcfdnet.watch import Sensor, Settings, Watcher, folder, recordings, watch
from tcfdnet.watch.ledger import Ledger

MID_WALK_S = 7


def dated(seconds, suffix="mp4"):
    return f"{BEGAN + timedelta(seconds=seconds):%Y-%m-%d_%H-%M-%S}.{suffix}"


def read(gallery, source, **settings):
    return list(watch(gallery, {"door": source}, once=True, **settings))


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setitem(folder.QUIET_S, False, 0.05)


def test_a_file_gives_the_passes_that_identify_finds_and_only_once(gallery, video):
    passes = read(gallery, Sensor(video, entering="right"))
    assert who(passes) == [("Ada", "in"), ("Ben", "out")]
    assert [each.clock for each in passes] == ["name", "name"]
    starts = [BEGAN.timestamp() + found.start_s for found in walks_in(video)]
    assert [seconds(each.at) for each in passes] == pytest.approx(starts, abs=0.01)
    assert (read(gallery, video), gallery.passes()) == ([], passes)
    assert gallery.events(action="search") == []  # which would outlive the passes


@pytest.mark.parametrize("names", [(dated(0), dated(MID_WALK_S)), ("part9.mkv", "part10.mkv")])
def test_a_walk_across_two_files_is_one_pass(gallery, video, tmp_path, names):
    record(tmp_path / "in" / names[0], 0, MID_WALK_S), record(tmp_path / "in" / names[1], MID_WALK_S)
    (tmp_path / "in" / "thumbnail.jpg").write_bytes(b"not a recording")
    passes = read(gallery, tmp_path / "in")
    assert who(passes) == EXPECTED
    assert [each.seconds for each in passes] == pytest.approx([f.end_s - f.start_s for f in walks_in(video)], abs=0.25)
    assert gallery.offline(since=seconds(passes[0].at), until=seconds(passes[1].at)) == []


def test_files_of_another_size_or_scene_are_not_joined(gallery, tmp_path):
    record(tmp_path / "in" / "1.mp4", 0, 11)
    encode(tmp_path / "in" / "2.mp4", [frame[:, ::-1] // 2 for frame in frames()[40:100]], FPS)
    encode(tmp_path / "in" / "3.mp4", [frame[:, 20:] for frame in frames()[40:100]], FPS)
    assert [each.direction for each in read(gallery, tmp_path / "in")] == ["right", "left", "right"]


def test_a_sequel_that_comes_after_a_restart_adds_no_second_pass(gallery, tmp_path):
    record(tmp_path / "in" / dated(0), 0, MID_WALK_S)
    (part,) = read(gallery, tmp_path / "in")
    record(tmp_path / "in" / dated(MID_WALK_S), MID_WALK_S)
    read(gallery, tmp_path / "in")
    first, second = gallery.passes()
    assert (first.id, second.match) == (part.id, "Ben")
    assert first.seconds > part.seconds + 1


@pytest.mark.parametrize("recorded", [0, 1])
def test_a_stop_just_before_a_pass_is_recorded_neither_repeats_nor_skips(gallery, video, monkeypatch, recorded):
    real = Ledger.record
    with monkeypatch.context() as patch, Watcher(gallery, Settings({"door": Sensor(video)})) as watcher:

        def failing(ledger, seen):
            if gallery.count_passes() == recorded:
                watcher.stop()
                raise TcfdnetError("The disk is full.")
            return real(ledger, seen)

        patch.setattr(Ledger, "record", failing)
        assert len(list(watcher)) == recorded
    assert who(read(gallery, video)) == EXPECTED[recorded:]
    assert who(gallery.passes()) == EXPECTED


def test_a_file_is_left_until_it_is_closed_and_is_read_on_if_it_grows(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "GRACE_S", 60)
    content = record(tmp_path / "whole.ts", form="mpegts").read_bytes()
    (path := tmp_path / "in" / "today" / dated(0, "ts")).parent.parent.mkdir()
    with Watcher(gallery, Settings({"door": Sensor(tmp_path / "in")})) as watcher:
        health = watcher.sensors[0].health
        until(lambda: health.state == "waiting")
        path.parent.mkdir()
        with path.open("wb", buffering=0) as file:
            file.write(content[: len(content) // 3 // 188 * 188])
            time.sleep(1)
            assert health.frames == 0
        until(lambda: health.frames and health.state == "waiting")
        with path.open("ab") as file:
            file.write(content[path.stat().st_size :])
        until(lambda: gallery.count_passes() >= 2)
    assert who(gallery.passes()) == EXPECTED


def test_time_between_recordings_is_offline_and_a_bad_file_costs_no_other(gallery, tmp_path):
    record(tmp_path / "in" / dated(0), 0, 11), record(tmp_path / "in" / dated(600), 10)
    (tmp_path / "in" / dated(300)).write_bytes(b"no video" * 100)
    with pytest.raises(TcfdnetError, match="is damaged"):
        read(gallery, tmp_path / "in")
    assert who(gallery.passes()) == EXPECTED
    (gap,) = gallery.offline(until=BEGAN.timestamp() + 605)
    assert [seconds(gap.since), seconds(gap.until)] == pytest.approx(
        [BEGAN.timestamp() + s for s in (11, 600)], abs=0.3
    )


def test_a_files_own_date_comes_before_its_name_and_its_last_change_after(gallery, tmp_path):
    plain, tagged = record(tmp_path / "plain.mp4", 0, 11), tmp_path / dated(0)
    with av.open(plain) as source, av.open(tagged, "w") as copy:
        copy.metadata["creation_time"] = "2026-05-06T07:08:09Z"
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            packet.stream = stream
            if packet.size:
                copy.mux(packet)
    os.utime(plain, (1.8e9, 1.8e9))
    (by_tag,), (by_change,) = read(gallery, tagged), read(gallery, plain)
    start = walks_in(plain)[0].start_s
    assert (by_tag.clock, by_change.clock) == ("file", "modified")
    assert seconds(by_tag.at) - start == pytest.approx(datetime(2026, 5, 6, 7, 8, 9, tzinfo=UTC).timestamp(), abs=0.01)
    assert seconds(by_change.at) - start == pytest.approx(1.8e9 - 11, abs=0.01)


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("door_20270108_081500.mp4", "2027-01-08T08:15:00"),
        ("ch01_20270108081500_20270108082000.dav", "2027-01-08T08:15:00"),
        ("2027-01-08 08.15.00.mkv", "2027-01-08T08:15:00"),
        ("2027-01-08T08-15-00Z.ts", "2027-01-08T08:15:00Z"),
        ("2027-01-08T08:15:00+0530.ts", "2027-01-08T08:15:00+05:30"),
        ("2027-01-08_08-15-00-123456.mp4", "2027-01-08T08:15:00"),
        ("2027-01-08_08-15-00-0001.mp4", "2027-01-08T08:15:00"),
        ("door/2027/01/08/08-15-00.mp4", "2027-01-08T08:15:00"),
        ("recordings/2027-01-08/08/door/15.00.mp4", "2027-01-08T08:15:00Z"),
        ("door-1799396100.mp4", "2027-01-08T08:15:00Z"),
        ("20270108_081500/part2.mp4", None),
        ("door_20271340_081500.mp4", None),
        ("2027-01-08.mp4", None),
        ("clip0001.mp4", None),
    ],
)
def test_dates_in_names(name, date):
    assert date_in_name(Path(name)) == (date and seconds(date))
