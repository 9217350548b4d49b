"""The tests that load models need the `segmenter` extra, in an environment of its own."""

import json
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from tcfdnet import read_walk
from tcfdnet.extract.detection import Flaw, Moment
from tcfdnet.extract.learned import describe_masks
from tcfdnet.extract.tracker import follow

needs_extra = pytest.mark.skipif(not find_spec("torchvision"), reason="needs the segmenter extra")


def test_touching_masks_overlap_and_a_repeated_mask_counts_once():
    masks = np.zeros((4, 100, 200), bool)
    masks[0, 10:90, 10:30] = masks[1, 12:90, 10:30] = masks[2, 10:90, 100:120] = masks[3, 10:90, 120:138] = True
    found = describe_masks(list(masks), np.zeros((100, 200, 3), np.uint8))
    assert {(d.box[0, 0], d.flaw) for d in found} == {(10, None), (100, Flaw.OVERLAPPED), (120, Flaw.OVERLAPPED)}


def test_for_a_moving_camera_the_legs_say_who_walks(actors):
    from tcfdnet.simulate.recordings import SceneCamera

    masks, frame = SceneCamera(480, 270).perfect(actors[0])[10:30], np.zeros((270, 480, 3), np.uint8)
    followed = [np.roll(mask, 240 - round(np.nonzero(mask)[1].mean()), axis=1) for mask in masks]
    panned_past = [np.roll(masks[0], -5 * step, axis=1) for step in range(20)]
    for views, kept in (followed, 20), (panned_past, 0):
        (track,) = follow((Moment(n, n / 10, describe_masks([mask], frame)) for n, mask in enumerate(views)), 10)
        assert len(track.kept) == kept


@pytest.mark.skipif(find_spec("torchvision"), reason="the segmenter extra is installed")
def test_without_the_extra_the_install_command_is_named(run_cli, tmp_path):
    status, _, error = run_cli("extract", "x.mp4", "--segmenter", "learned", "--out", tmp_path / "out")
    assert status == 2
    assert 'pip install ".[segmenter]"' in error


@needs_extra
@pytest.mark.hub
@pytest.mark.shared
def test_hub_models_follow_a_real_walker_from_a_moving_camera(run_cli, shared, tmp_path):
    video = cv2.VideoCapture(str(shared / "video/lawn_one_walker.mp4"))
    frames = [video.read()[1] for _ in range(50)][40::2]
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame[:, 90 - 12 * number :][:, :220])
    options = "--segmenter learned --fps 5 --json"
    status, output, error = run_cli("extract", tmp_path, "--out", tmp_path / "out", *options.split())
    assert status == 0, error
    (found,) = json.loads(output)["walks"]
    assert len(read_walk(found["path"])) == 5
    assert 110 < found["quality"]["height_px"] < 150
