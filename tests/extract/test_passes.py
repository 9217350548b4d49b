"""Every pass is reported, soon, with its whole time and its true cause, from a source that is read only forward."""

import cv2
import numpy as np
import pytest
from videos import encode

from tcfdnet import Modality
from tcfdnet.extract import finder
from tcfdnet.extract.found import Found, NoWalkerError
from tcfdnet.extract.pacing import paced
from tcfdnet.extract.passes import scene_passes
from tcfdnet.io.source import Source
from tcfdnet.simulate.recordings import SceneCamera, SceneLidar
from tcfdnet.workflows.walks import ReadOptions, find


@pytest.fixture(scope="module")
def empty(film):
    return np.median(film[::4], axis=0).astype(np.uint8)


def live(frames, modality=Modality.CAMERA):
    """Each pass, with how many seconds of `frames` had been read when it was reported."""
    read, passes = [], []
    stream = (read.append(None) or frame for frame in frames)
    source = Source.of("door", modality, stream, 0, np.arange(len(frames)) / 10)
    try:
        passes.extend((passed, len(read) / 10) for passed in scene_passes(source, ReadOptions()))
    except NoWalkerError:
        assert not any(isinstance(passed, Found) for passed, _ in passes)
    return passes


@pytest.mark.parametrize(("fps", "step"), [(5, 1), (10, 1), (15, 1), (20, 2), (25, 2), (29.97, 3), (60, 6)])
def test_about_ten_frames_a_second_are_loaded(fps, step):
    source, loaded = Source.of("a", Modality.CAMERA, np.zeros((60, 8, 8)), 60, np.arange(60) / fps), []
    assert [frame.number for frame in paced(source, loaded.append)] == list(range(0, 60, step))
    assert len(loaded) == 60 // step


def test_a_still_scene_is_neither_converted_nor_searched(empty, tmp_path, monkeypatch):
    noise, converted = np.random.default_rng(0).integers(0, 6, (100, *empty.shape), np.uint8), []
    monkeypatch.setattr("tcfdnet.extract.camera.as_rgb", lambda image, _: converted.append(None) or image)
    monkeypatch.setattr(finder, "look", lambda windows, *_: [pytest.fail("searched") for _ in windows])
    assert find(encode(tmp_path / "a.mp4", empty + noise)).walks == []
    assert len(converted) <= 12  # the opening's samples, and the first frame


def test_a_pass_is_reported_soon_with_its_whole_time(film, empty):
    ((found, when),) = live([frame[:, 180:300] for frame in [empty] * 45 + film + [empty] * 40])
    assert found.start_s < found.usable_s[0] - 0.15 < found.usable_s[1] < found.end_s - 0.15
    assert when - found.end_s <= 1.3
    assert found.course[0][0] > 100 > 20 > found.course[1][0]


def test_a_lidars_pass_is_reported_soon(scans):
    yard = list(SceneLidar(32, 900).scan([], 5, np.random.default_rng(0))) * 9
    ((found, when),) = live(yard + scans + yard, Modality.LIDAR)
    assert (found.start_s, found.end_s, when) == pytest.approx((4.5, 8.5, 9.8), abs=0.01)


def test_a_nudged_lidar_is_soon_of_use_again(scans):
    yard = list(SceneLidar(32, 900).scan([], 5, np.random.default_rng(0))) * 9
    turn = np.array([[0.995, 0.0998, 0], [-0.0998, 0.995, 0], [0, 0, 1]])
    ((found, _),) = live(yard + [scan @ turn for scan in yard[:10] + scans], Modality.LIDAR)
    assert found.usable_s == pytest.approx((5.5, 9.5))


def test_a_nudged_camera_is_soon_of_use_again(film, empty):
    tiles = np.kron(np.random.default_rng(0).integers(0, 50, (27, 48, 1)), np.ones((10, 10, 3))).astype(np.uint8)
    tiles[100:] = 0
    before = [cv2.add(empty, tiles)[5:, 5:]] * 45
    ((found, _),) = live(before + [cv2.add(frame, tiles)[:-5, :-5] for frame in [empty] * 5 + film])
    assert found.start_s == 5
    assert len(found.walk) >= 30


def test_someone_behind_a_counter_is_reported_as_hidden(film, empty):
    frames = [cv2.rectangle(frame.copy(), (0, 168), (480, 215), (40, 70, 110), -1) for frame in film + [empty] * 30]
    frames = [frame[..., ::-1] for frame in frames]
    ((missed, when),) = live(frames)
    assert "something hides part of them" in missed.reason
    assert 0 <= missed.start_s < missed.end_s - 1 <= 3  # the network keeps an upper body alone for part of the way
    assert when <= 5.3


def test_a_box_of_a_persons_size_is_nobody(empty):
    boxes = [cv2.rectangle(empty.copy(), (60 + 7 * n, 110), (90 + 7 * n, 200), (30, 30, 150), -1) for n in range(40)]
    assert live(boxes) == []


def test_someone_who_turns_at_the_edge_passes_twice(actors):
    frames = [frame[:, 190:] for frame in SceneCamera(480, 270).film(actors[:1], 40, np.random.default_rng(0))]
    columns = [np.nonzero(mask)[1].mean() for mask in SceneCamera(480, 270).perfect(actors[0])]
    edge = int(np.abs(np.subtract(columns, 190)).argmin())
    passes = live(frames[:edge] + [frames[edge]] * 8 + frames[edge::-1])
    assert [np.sign(found.course[1][0] - found.course[0][0]) for found, _ in passes] == [-1, 1]
