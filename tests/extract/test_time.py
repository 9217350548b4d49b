"""Recordings whose time does not run evenly: slow while idle, spliced, dimmed, or at a rate that is not theirs."""

import gc
import os
import sys
import threading
from itertools import count

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from videos import encode

from tcfdnet import TcfdnetError, Walk, read_walk
from tcfdnet.io import write_walk
from tcfdnet.io.clock import Clock
from tcfdnet.io.tape import Stored
from tcfdnet.simulate import Population
from tcfdnet.simulate.recordings import Actor, SceneCamera, SceneLidar, save_scans
from tcfdnet.walk import Form
from tcfdnet.workflows.walks import ReadOptions, find

CAMERA = SceneCamera(480, 270)


def spans(path, **options):
    return [tuple(round(time, 1) for time in found.usable_s) for found in find(path, ReadOptions(**options)).walks]


@pytest.fixture(scope="module")
def empty(film):
    return np.median(film[::4], axis=0).astype(np.uint8)


@pytest.fixture(scope="module")
def relay():
    """One person for 1.5 s, then another who is nearer, and sets out from the same spot in the picture."""
    rng, times = np.random.default_rng(0), np.arange(15) / 10
    first, second = (Actor.walking(Population(7).person(n), 90, (x, 0), times, rng) for n, x in ((3, 8.5), (5, 7.0)))
    aside = first.vertices[-1, :, 1].mean() * 7 / 8.5 - second.vertices[0, :, 1].mean() + 0.1
    return first, Actor(np.add(second.vertices, [0, aside, 0]), second.faces, first.colours)


@given(st.lists(st.none() | st.floats(-1e6, 1e9)), st.sampled_from([None, 25.0]))
def test_time_only_goes_forward(stamps, overrides):
    clock = Clock(10, overrides)
    assert np.all(np.diff([clock.tick(stamp)[0] for stamp in stamps]) > 0)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_an_idle_scene_may_be_stored_at_a_lower_rate(film, empty, tmp_path, name):
    times = np.r_[np.arange(20) / 2, 10 + np.arange(20) / 10, 12 + np.arange(10) / 2]
    findings = find(encode(tmp_path / name, [empty] * 20 + film[10:30] + [empty] * 10, 10, times))
    (found,) = findings.walks
    assert found.walk.times == pytest.approx(times[20:40])
    assert (found.walk.fps, findings.warnings, findings.missed) == (10, [], [])


def test_a_jump_in_time_ends_a_walk(film, tmp_path):
    times = np.arange(40) / 10 + 60 * (np.arange(40) >= 20)
    assert spans(encode(tmp_path / "a.mkv", film, 10, times)) == [(0, 2), (62, 64)]


def test_spliced_photos_and_masks_are_two_walks(relay, tmp_path):
    photos = [frame for actor in relay for frame in CAMERA.film([actor], 15, np.random.default_rng(0))]
    masks = np.concatenate([CAMERA.perfect(actor) for actor in relay])
    np.savez(tmp_path / "a.npz", masks=masks, fps=10)
    assert spans(encode(tmp_path / "a.mp4", photos)) == spans(tmp_path / "a.npz") == [(0, 1.5), (1.5, 3)]
    with pytest.raises(TcfdnetError, match=r"jumps in place or size at 1\.5 s"):
        Walk.from_masks(masks, 10)


@pytest.mark.parametrize(("pause", "yard"), [(0, False), (300, False), (0, True)])
def test_spliced_scans_are_two_walks(relay, tmp_path, pause, yard):
    first, second = (list(SceneLidar(32, 900).scan([actor], 15, np.random.default_rng(0), yard)) for actor in relay)
    scans = save_scans([*first, *[np.empty((0, 3))] * pause, *second], tmp_path / "scans")
    assert spans(scans) == [(0, 1.5), (1.5 + pause / 10, 3 + pause / 10)]


def test_missing_frames_and_hidden_legs_are_no_jump(actors):
    masks = np.array(CAMERA.perfect(actors[0]))
    assert len(Walk.from_masks(np.delete(masks, range(15, 25), axis=0), 10)) == 30
    masks[20:, 140:] = 0
    assert len(Walk.from_masks(masks, 10)) == 40


def test_a_stored_walk_that_lost_frames_and_their_times_opens_whole(relay, tmp_path):
    scans = [scan for actor in relay for scan in SceneLidar(32, 900).scan([actor], 15, np.random.default_rng(0), False)]
    write_walk(Walk(Form.CLOUDS, scans, 10), tmp_path / "a.npz")
    assert len(read_walk(tmp_path / "a.npz")) == 30


def test_a_second_person_may_join_scans_of_one(actors, tmp_path):
    lidar, rng = SceneLidar(32, 900), np.random.default_rng(0)
    one, other = (list(lidar.scan([actor], 16, rng, yard=False)) for actor in actors[:2])
    scans = [*one[:4], *map(np.concatenate, zip(one[4:], other[4:], strict=True))]
    assert spans(save_scans(scans, tmp_path / "scans")) == [(0, 1.6), (0.4, 1.6)]


def test_an_extracted_walk_keeps_its_times_and_places_through_a_long_stop(film, actors, tmp_path):
    order = [*range(20), *[20] * 45, *range(20, 40)]
    (found,) = find(encode(tmp_path / "a.mp4", [film[n] for n in order])).walks
    write_walk(found.walk, tmp_path / "a.npz")
    (again,) = find(tmp_path / "a.npz").walks
    assert np.diff(again.walk.times).max() > 3
    assert again.walk.times == pytest.approx(np.array(found.numbers) / 10)
    left, top, width, height = cv2.boundingRect(CAMERA.perfect(actors[0])[order[found.last]].view(np.uint8))
    assert again.walk.boxes[-1] == pytest.approx([left, top, left + width, top + height], abs=4)
    assert again.walk.picture == (480, 270)


def night(frame):
    return cv2.cvtColor(cv2.convertScaleAbs(frame[..., 1], alpha=0.8), cv2.COLOR_GRAY2BGR)


def lamps(frame):
    return cv2.convertScaleAbs(frame * np.linspace(0.4, 1.5, 480)[:, None])


@pytest.mark.parametrize(("change", "told"), [(night, "turns monochrome"), (lamps, "whole picture changes")])
@pytest.mark.parametrize("at", [10, 50])
def test_the_scene_is_learnt_again_when_the_light_changes(film, empty, tmp_path, change, told, at):
    frames = [empty] * 30 + film
    findings = find(encode(tmp_path / "a.mp4", [*frames[:at], *map(change, frames[at:])]))
    assert sum(len(found.walk) for found in findings.walks) >= 36
    assert [(f"at {at / 10} s the" in warning and told in warning) for warning in findings.warnings] == [True]


def test_a_title_or_a_fade_from_black_does_not_make_photos_masks(film, tmp_path):
    title = cv2.putText(0 * film[0], "CAM 1", (150, 150), 0, 2, (255, 255, 255), 5)
    assert spans(encode(tmp_path / "a.mp4", [0 * title] * 5 + [title] * 5 + film)) == [(1, 5)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pipe")
def test_a_pipe_gives_the_same_walk_as_a_file_even_if_little_can_be_held(film, tmp_path, monkeypatch):
    video = encode(tmp_path / "a.nut", film, codec="rawvideo", pixels="bgr24")
    os.mkfifo(pipe := tmp_path / "pipe")
    monkeypatch.setattr("tcfdnet.io.tape.LOOK_AHEAD_BYTES", 15 * film[0].nbytes)
    sender = threading.Thread(target=pipe.write_bytes, args=[video.read_bytes()])
    sender.start()
    assert spans(pipe) == [(0, 4)]
    sender.join()


def test_a_cadence_that_nobody_walks_at_is_not_accepted_silently(actors, film, tmp_path, caplog):
    masks = np.uint8(CAMERA.perfect(actors[0])) * 255
    np.save(tmp_path / "a.npy", masks)
    findings = find(tmp_path / "a.npy")
    (found,) = findings.walks
    assert (found.walk.fps, found.end_s, "steps a minute" in found.warnings[0]) == (10, pytest.approx(4), True)
    assert "10 frames a second was assumed" in findings.warnings[0]
    np.save(tmp_path / "photos.npy", film)
    findings = find(tmp_path / "photos.npy")
    assert (findings.walks, ["--fps 10." in missed.reason for missed in findings.missed]) == ([], [True])
    with pytest.raises(TcfdnetError, match=r"steps a minute.*--fps 10\."):
        findings.require()
    read_walk(tmp_path / "a.npy")
    assert "30 frames a second was assumed" in caplog.text
    assert "--fps 10." in caplog.text
    video = encode(tmp_path / "a.mp4", masks, 25)
    assert "--fps 10." in find(video).walks[0].warnings[0]
    for path in tmp_path / "a.npy", video:
        findings = find(path, ReadOptions(fps=10))
        assert [*findings.warnings, *findings.walks[0].warnings] == []


def test_frames_are_let_go_once_they_are_played(empty, tmp_path):
    video, frames, held = encode(tmp_path / "a.mkv", [empty[:64, :64]] * 200, 2), count(), []

    def count_packets(_share):
        if next(frames) == 120:
            held.append(sum(type(each) is Stored for each in gc.get_objects()))

    gc.collect()
    find(video, progress=count_packets)
    assert 0 < held[0] < 70
