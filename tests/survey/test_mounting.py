"""The geometry, against a simulated camera that shares no code with it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from survey.passers import DOOR, seen, stream

from tcfdnet import Walk
from tcfdnet.gallery.surveying import survey_mounting
from tcfdnet.simulate.site import WallCamera
from tcfdnet.survey.camera import Camera
from tcfdnet.survey.figures import smoothers
from tcfdnet.survey.learned import Survey
from tcfdnet.survey.upright import upright
from tcfdnet.walk.cutouts import Masks, Placement


@given(st.floats(0, 1), st.floats(-0.5, 0.5), st.floats(-0.4, 0.15), st.floats(0, 640), st.floats(0, 480))
def test_a_pixel_comes_back_from_its_ray(pitch, roll, distortion, x, y):
    camera, pixel = Camera((640, 480), pitch, roll, 500, distortion), np.array([[x, y]])
    assert camera.pixels(camera.rays(pixel)) == pytest.approx(pixel, abs=1e-6)


def test_the_camera_projects_as_the_simulated_one_does():
    points = np.random.default_rng(0).uniform((4, -2, 0), (9, 2, 2), (20, 3))
    camera = Camera(DOOR.picture, np.radians(DOOR.pitch), np.radians(DOOR.roll), DOOR.focal)
    assert camera.pixels(points - (0, 0, DOOR.height)) - 0.5 == pytest.approx(np.transpose(DOOR.project(points)[:2]))


def test_the_smoothers_are_weighted_lines():
    rng = np.random.default_rng(0)
    times, values = np.sort(rng.uniform(0, 3, 12)), rng.normal(size=12)
    lines = [np.polyfit(times - now, values, 1, w=np.exp(-0.25 * ((times - now) / 0.6) ** 2)) for now in times]
    assert np.array(smoothers(times)) @ values == pytest.approx(np.transpose(lines)[::-1], abs=1e-3)


@pytest.mark.parametrize("truth", [DOOR, WallCamera(1.5, 0, 0, 500)])
def test_a_camera_is_found_from_its_passers(truth):
    passes = stream(truth)
    survey = survey_mounting([one.camera for one in passes])
    camera, statures = survey.optics.camera, np.array([one.stature for one in passes])
    assert np.degrees([camera.pitch, camera.roll]) == pytest.approx([truth.pitch, truth.roll], abs=1.5)
    assert camera.focal == pytest.approx(truth.focal, rel=3 * survey.optics.errors[2] + 0.02)
    assert camera.distortion == 0
    measured = np.array([survey.measure(one.camera).stature for one in passes])
    scale = statures.mean() / measured.mean()
    assert camera.height * scale == pytest.approx(truth.height, rel=0.05)
    assert np.std(measured * scale - statures) < 0.02


def test_a_wide_lens_shows_its_barrel():
    survey = survey_mounting([one.camera for one in stream(WallCamera(3, 20, 0, 330, barrel=0.2), 40)])
    assert -0.4 < survey.optics.camera.distortion < -0.1


def test_a_rolled_camera_is_undone():
    rolled = replace(DOOR, roll=25)
    walk, camera = seen(0, 0, rolled).camera, Camera(DOOR.picture, np.radians(22), np.radians(25), DOOR.focal)

    def lean(mask):
        rows, columns = np.nonzero(mask)
        return abs(np.polyfit(rows, columns, 1)[0])

    assert np.mean([lean(mask) for mask in upright(walk, camera).frames]) < 0.1 < np.mean([*map(lean, walk.frames)])


def test_unlike_cameras_give_no_mounting():
    walks = [one.camera for camera in (DOOR, replace(DOOR, roll=25)) for one in stream(camera, 8)]
    survey = survey_mounting(walks)
    assert survey.optics is None
    assert "all from this sensor" in survey.doubts[0]


def test_cropped_masks_give_no_mounting():
    survey = survey_mounting([Walk.from_masks(one.camera.frames.crops(), 10) for one in stream(count=8)])
    assert survey.optics is None
    assert "keep their place" in survey.doubts[0]


def test_another_resolution_gives_the_same_stature_and_another_shape_none():
    survey, walk = survey_mounting([one.camera for one in stream()]), seen(0).camera

    def stature(picture):
        return survey.measure(
            replace(walk, frames=Masks(walk.frames.cutouts, Placement(2 * walk.boxes, picture)))
        ).stature

    assert stature((1280, 960)) == pytest.approx(survey.measure(walk).stature)
    assert stature((1280, 1280)) is None


def test_a_lidar_measures_statures_without_a_survey():
    misses = [Survey().measure(one.lidar).stature - one.stature for one in stream()]
    assert abs(np.mean(misses)) < 0.01
    assert np.std(misses) < 0.02


def test_a_tilted_lidar_finds_its_floor():
    turn = Rotation.from_euler("yx", [14, -5], degrees=True).as_matrix().astype(np.float32)
    walks = [replace(one.lidar, frames=[scan @ turn for scan in one.lidar.frames]) for one in stream()]
    survey = survey_mounting(walks)
    assert survey.floor.normal == pytest.approx(turn[2], abs=0.01)
    assert survey.floor.height == pytest.approx(1.4, abs=0.04)
    assert survey.measure(walks[0]).stature == pytest.approx(seen(0).stature, abs=0.04)


def test_clouds_in_their_own_frames_give_no_floor():
    walks = [replace(one.lidar, frames=[scan + n % 3 for scan in one.lidar.frames]) for n, one in enumerate(stream())]
    assert survey_mounting(walks).floor is None
