import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tcfdnet import TcfdnetError, Walk
from tcfdnet.data.augment import stretch_rows
from tcfdnet.model.measures import stature_code
from tcfdnet.model.mirror import mirror
from tcfdnet.preprocess import Rendition, render
from tcfdnet.preprocess.cadence import find_cadence
from tcfdnet.preprocess.portrait import LONGEST_S, Measures, measures_of, portrait, stretches
from tcfdnet.simulate import Population, Rig, simulate_walk
from tcfdnet.simulate.scene import stroll, turned
from tcfdnet.walk import Form


def walks(person=0, view="090", seconds=3.0):
    site = Rig(seconds=seconds, camera_fps=20)
    return simulate_walk(Population(5).person(person), "00-nm", view, np.random.default_rng(person), site)


def gathered(clouds):
    return render(Walk(Form.CLOUDS, clouds, 10), Rendition.GATHERED)[0]


def outlines(masks):
    return render(Walk(Form.MASKS, masks, 20), Rendition.OUTLINES)[0]


def likeness(first, second):
    return np.corrcoef(first[:-1].ravel(), second[:-1].ravel())[0, 1]


@given(st.floats(0.85, 1.5), st.floats(1.3, 3.2), st.integers(0, 99))
def test_the_stride_is_found_among_uneven_frames(stride, seconds, seed):
    rng = np.random.default_rng(seed)
    times = np.sort(rng.uniform(0, seconds, round(25 * seconds)))
    signals = np.cos(2 * np.pi * times[:, None] / stride * [1, 2, 2] + rng.uniform(0, 6, 3))
    cadence = find_cadence(signals, times)
    assert (cadence.stride_s, cadence.regularity > 0.85) == (pytest.approx(stride, rel=0.025), True)
    assert find_cadence(rng.normal(size=(len(times), 30)), times).regularity < 0.2


@pytest.mark.parametrize("view", ["000", "090", "225"])
def test_the_measures_are_the_walkers_own(view):
    person, times = Population(5).person(0), np.arange(60) / 20
    stride = person.style.perform(np.random.default_rng(0), times)[1]
    truth = stroll(person, set(), times, np.random.default_rng(0))
    camera, lidar = walks(view=view)
    seen = measures_of(gathered(lidar.frames))
    assert 0.95 < seen.stature_m / truth.vertices[..., 2].max(axis=1).mean() < 1  # the outermost points are dropped
    assert seen.speed_m_s == pytest.approx(np.ptp(truth.metres) / times[-1], rel=0.05)
    assert seen.stride_s == pytest.approx(stride, rel=0.03)
    assert measures_of(outlines(camera.frames)).stride_s == pytest.approx(stride, rel=0.03)


def test_neither_place_heading_order_nor_repeats_reach_a_gathered_walk():
    clouds, rng = walks()[1].frames, np.random.default_rng(0)
    padded = [rng.permutation(np.concatenate([cloud, cloud[:50], cloud[:9]])) for cloud in clouds]
    assert np.array_equal(gathered(padded), gathered(clouds))
    moved = gathered([turned(cloud, 2.0) + np.float32([40, -7, 3]) for cloud in clouds])
    assert likeness(moved, gathered(clouds)) > 0.99 > likeness(gathered(walks(1)[1].frames), gathered(clouds))
    assert measures_of(moved) == pytest.approx(measures_of(gathered(clouds)), abs=0.02)


def test_forty_points_a_scan_a_strip_of_ground_and_a_treadmill_keep_the_body():
    clouds, rng = walks()[1].frames, np.random.default_rng(0)
    whole, floor = gathered(clouds), min(cloud[:, 2].min() for cloud in clouds)
    sparse = [rng.permutation(cloud)[:40] for cloud in clouds]
    ground = [np.r_[c, rng.normal([*c[:, :2].mean(0), floor], (0.25, 0.25, 0.01), (30, 3))] for c in clouds]
    in_place = [cloud - [*cloud[:, :2].mean(0), 0] for cloud in clouds]
    for other in map(gathered, (sparse, ground, in_place)):
        assert likeness(other, whole) > 0.8
        assert measures_of(other).stature_m == pytest.approx(measures_of(whole).stature_m, rel=0.03)
    assert measures_of(gathered(in_place)).speed_m_s == 0


@pytest.mark.parametrize("person", range(1, 6))
def test_sparse_scans_are_upright_and_dense_ones_can_be_seen_upside_down(person):
    clouds, rng = walks(person)[1].frames, np.random.default_rng(0)
    lines = [c[np.isin(c[:, 2] // 0.1, rng.permutation(np.unique(c[:, 2] // 0.1))[:7])][::3] for c in clouds]
    assert len(Walk.from_points(lines)) == 30
    with pytest.raises(TcfdnetError, match="upside down"):
        Walk.from_points([cloud * [1, -1, -1] for cloud in clouds])


@pytest.mark.parametrize("degrees", [-20, 10])
def test_a_leaning_camera_and_specks_leave_the_outlines_as_they_were(degrees):
    masks = [np.pad(mask, 60) for mask in walks()[0].frames]
    turn = cv2.getRotationMatrix2D((masks[0].shape[1] / 2, masks[0].shape[0] / 2), degrees, 1)
    leaning = [cv2.warpAffine(mask, turn, mask.shape[::-1], flags=cv2.INTER_NEAREST) for mask in masks]
    for mask in leaning:
        mask[2:5, 3:6] = 255
    assert (
        likeness(outlines(leaning), outlines(masks)) > 0.995 > likeness(outlines(walks(1)[0].frames), outlines(masks))
    )


def test_mirroring_a_portrait_is_mirroring_the_walk():
    camera, lidar = walks(view="045")
    for draw, frames, flip in (outlines, camera.frames, np.fliplr), (gathered, lidar.frames, lambda c: c * [1, -1, 1]):
        mirrored = mirror(torch.from_numpy(draw(frames))).numpy()
        assert likeness(mirrored, draw([np.ascontiguousarray(flip(frame)) for frame in frames])) > 0.985


def test_stretching_changes_the_stature_with_the_body():
    whole = gathered(walks()[1].frames)
    clips, stretch = torch.from_numpy(whole)[None, None], torch.zeros(1, 3, 7)
    torch.testing.assert_close(stretch_rows(clips, stretch, True), clips.float(), atol=0.01, rtol=0)
    stretch[:, 0] = np.log(1.1)
    taller = measures_of(stretch_rows(clips, stretch, True)[0, 0].numpy())
    assert taller.stature_m == pytest.approx(1.1 * measures_of(whole).stature_m, abs=0.005)


@given(st.lists(st.floats(0.02, 0.3) | st.floats(0.02, 9), min_size=1, max_size=80))
def test_stretches_are_short_and_in_order(gaps):
    times = np.cumsum(gaps)
    parts = stretches(times)
    assert parts
    assert all(np.ptp(times[part]) <= LONGEST_S + 1e-6 for part in parts)
    assert [part.start for part in parts] == sorted({part.start for part in parts})


def test_the_stature_code_is_alike_only_for_like_statures():
    statures = [1.7, 1.71, 1.73, 1.8, 1.5]
    codes = stature_code(
        torch.from_numpy(np.array([portrait(np.zeros((10, 64, 64)), Measures(1, 1, 1, s)) for s in statures]))
    )
    assert (codes @ codes[0]).tolist() == pytest.approx([np.exp(-(((s - 1.7) / 0.04) ** 2)) for s in statures], abs=0.1)
