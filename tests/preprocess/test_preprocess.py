import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcfdnet import TcfdnetError, Walk
from tcfdnet.preprocess import Rendition, align_silhouette, depth_image, render
from tcfdnet.preprocess.depth import COLUMNS, DISC_RADIUS, SUBPIXELS, _disc_opacity, paint_canvas
from tcfdnet.simulate import Population, Rig, simulate_walk
from tcfdnet.simulate.scene import stroll, turned
from tcfdnet.simulate.sensors import Camera, Lidar
from tcfdnet.walk import Form

seeds = st.integers(0, 10_000)


def walker(distance=7.0):
    walk = stroll(Population(0).person(0), set(), np.arange(10) / 10, np.random.default_rng(0))
    return walk.placed(225, (distance, 0)), walk.faces


def scans(distance=7.0, **lidar):
    return Lidar(**lidar).see(*walker(distance), np.random.default_rng(0))


def rendered(clouds, kind):
    return render(Walk(Form.CLOUDS, clouds, 10), kind).astype(float)


@pytest.mark.shared
def test_alignment_equals_the_reference(shared):
    reference = np.load(shared / "reference/silhouettes.npz")
    for case, (status, expected) in enumerate(zip(reference["status"], reference["aligned"], strict=True)):
        aligned = align_silhouette(reference[f"raw_{case:02}"])
        assert aligned is None if status == "dropped" else np.array_equal(aligned, expected)


@pytest.mark.shared
def test_depth_images_agree_with_the_reference(shared):
    reference = np.load(shared / "reference/depth.npz")
    for case, expected in enumerate(reference["depth"]):
        assert np.abs(depth_image(reference[f"points_{case:02}"]).astype(int) - expected).mean() < 0.15


@given(seeds)
def test_alignment_equals_the_written_recipe(seed):
    rng = np.random.default_rng(seed)
    mask = np.zeros(rng.integers(60, 200, 2), np.uint8)
    cv2.ellipse(
        mask, rng.integers(20, 50, 2).tolist(), rng.integers(8, 40, 2).tolist(), rng.random() * 90, 0, 360, 255, -1
    )
    lit = np.flatnonzero(mask.any(axis=1))
    rows = mask[lit[0] : lit[-1] + 1]
    scaled = cv2.resize(rows, (int(64 * (rows.shape[1] / len(rows))), 64), interpolation=cv2.INTER_CUBIC)
    centre = next(column for column in range(scaled.shape[1]) if scaled[:, : column + 1].sum() > scaled.sum() / 2)
    assert np.array_equal(align_silhouette(mask), np.pad(scaled, ((0, 0), (32, 32)))[:, centre : centre + 64])


@pytest.mark.parametrize("distance", [3, 5.5, 9, 20])
def test_resizing_the_lit_part_equals_resizing_the_whole_canvas(distance):
    cloud = turned(scans(distance)[0], np.pi + 0.3)
    canvas = paint_canvas(cloud)[0]
    lit = np.flatnonzero(canvas.any(axis=(1, 2)))
    rows = canvas[lit[0] : lit[-1]] if canvas.sum() > 10_000 else canvas
    scaled = cv2.resize(rows, (int(64 * (COLUMNS / len(rows))), 64), interpolation=cv2.INTER_CUBIC).astype(int)
    centre = np.argmax(scaled.sum(axis=(0, 2)).cumsum() > scaled.sum() / 2)
    assert np.abs(depth_image(cloud) - scaled[:, centre - 32 : centre + 32]).max() <= 2


@given(st.integers(0, SUBPIXELS - 1), st.integers(0, SUBPIXELS - 1))
def test_disc_opacity_equals_counted_area(row, column):
    y, x = (np.mgrid[:600, :600] + 0.5) / 200 - 1
    inside = np.hypot(y - (row + 0.5) / SUBPIXELS, x - (column + 0.5) / SUBPIXELS) < DISC_RADIUS
    assert np.abs(_disc_opacity()[row, column] - 256 * inside.reshape(3, 200, 3, 200).mean(axis=(1, 3))).max() < 1.5


@pytest.mark.parametrize("kind", [Rendition.DEPTH, Rendition.RELIEF])
@pytest.mark.parametrize("bearing", [0, 1, np.pi, -3.1])
def test_bearing_and_point_order_do_not_matter(kind, bearing):
    clouds, rng = scans(), np.random.default_rng(1)
    moved = [rng.permutation(turned(cloud, bearing)) for cloud in clouds]
    assert np.abs(rendered(clouds, kind) - rendered(moved, kind)).mean() < 0.02


@pytest.mark.parametrize(("distance", "step_up", "overlap"), [(5, 0.2, 0.9), (14, 0.3, 0.8), (5, 2.0, 0.75)])
def test_relief_looks_like_the_cameras_silhouette_at_any_range_and_beam_count(distance, step_up, overlap):
    masks = Camera(height=1.2, raggedness=0).see(*walker(distance), np.random.default_rng(0))
    camera = render(Walk(Form.MASKS, masks, 10), Rendition.SILHOUETTE)[:, 0].mean(0)
    lidar = rendered(scans(distance, step_up=step_up, dropout=0), Rendition.RELIEF)[:, 0].mean(0)
    assert np.minimum(camera, lidar).sum() / np.maximum(camera, lidar).sum() > overlap


@pytest.mark.parametrize("step_up", [0.2, 2.0])
def test_relief_carries_stature_in_metres(step_up):
    coverage, _, tallness = rendered(scans(step_up=step_up), Rendition.RELIEF).sum(axis=(0, 2, 3))
    assert 1 + 1.2 * tallness / coverage == pytest.approx(walker()[0][..., 2].max(1).mean(), abs=0.1)


@pytest.mark.parametrize("points", [np.zeros((0, 3)), np.full((9, 3), (-5.0, 0, 0)), np.full((9, 3), (-1.0, 0, 9))])
def test_degenerate_clouds_still_give_an_image(points):
    assert depth_image(points).shape == (64, 64, 3)


def test_blank_frames_are_dropped_and_a_blank_walk_is_refused():
    clouds = scans()
    assert len(rendered([*clouds, np.zeros((0, 3))], Rendition.RELIEF)) == len(clouds)
    with pytest.raises(TcfdnetError, match="blank"):
        render(Walk(Form.MASKS, np.zeros((10, 50, 50), np.uint8), 10), Rendition.SILHOUETTE)


def test_a_long_walk_is_rendered_in_stretches_that_change_little(monkeypatch):
    _, walk = simulate_walk(Population(1).person(0), "00-nm", "090", np.random.default_rng(0), Rig(seconds=2.5))
    whole = render(walk, Rendition.RELIEF)
    monkeypatch.setattr("tcfdnet.preprocess.SCANS_AT_ONCE", 10)
    pieces = render(walk, Rendition.RELIEF)
    assert pieces.shape == whole.shape
    assert 0 < np.abs(pieces / 255 - whole / 255).sum() < 0.1 * np.sum(whole / 255)
