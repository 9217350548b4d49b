import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tcfdnet import TcfdnetError
from tcfdnet.io import read_cloud
from tcfdnet.simulate import Population
from tcfdnet.simulate.recordings import Actor, SceneLidar, save_scans
from tcfdnet.workflows.walks import walks_in


def misses(found, actor):
    """Metres from each frame's centre to the person's."""
    centres = np.array([frame[:, :2].mean(axis=0) for frame in found.walk.frames])
    return np.linalg.norm(centres - actor.vertices[found.numbers, :, :2].mean(axis=1), axis=1)


@pytest.mark.parametrize("yard", [True, False])
def test_three_people_who_cross_give_three_unmixed_walks(actors, tmp_path, yard):
    scans = SceneLidar(48, 1200).scan(actors, 40, np.random.default_rng(0), yard)
    found = walks_in(save_scans(scans, tmp_path / "scans"))
    worst = np.array([[misses(one, actor).max() for actor in actors] for one in found])
    assert sorted(worst.argmin(axis=1)) == [0, 1, 2]
    assert worst.min(axis=1).max() < 0.3
    assert min(len(one.walk) for one in found) >= 30


def test_people_keep_their_feet(actors, tmp_path):
    lidar = SceneLidar(64, 900)
    (found,) = walks_in(save_scans(lidar.scan(actors[:1], 40, np.random.default_rng(0)), tmp_path / "scans"))
    alone = list(lidar.scan(actors[:1], 40, np.random.default_rng(0), yard=False))
    lost = [seen[:, 2].min() - alone[n][:, 2].min() for seen, n in zip(found.walk.frames, found.numbers, strict=True)]
    assert np.mean(lost) == pytest.approx(0, abs=0.012)


def test_the_ground_levels_a_tilted_sensor(actors, scans, tmp_path):
    tilt = Rotation.from_rotvec([0.2, 0.35, 0])
    (found,) = walks_in(save_scans(map(tilt.apply, scans), tmp_path / "scans"))
    assert misses(found, actors[0]).max() < 0.2
    heights = np.concatenate(found.walk.frames)[:, 2] + 1.5
    assert 0 < heights.min() < 0.1
    assert heights.max() == pytest.approx(actors[0].vertices[..., 2].max(), abs=0.1)


@pytest.mark.parametrize(
    ("change", "message", "options"),
    [
        (lambda scan: scan * 1000, "--units mm", {"units": "mm"}),
        (lambda scan: scan * 100, "--units cm", {"units": "cm"}),
        (lambda scan: scan[:, [1, 2, 0]], "--up", {"up": "y"}),
        (lambda scan: np.add(scan, [5e5, 4e6, 90]), "--sensor-at", {"sensor_at": (5e5, 4e6, 90)}),
        (lambda scan: np.add(scan, [20, -3, 1.5]), "--sensor-at", {"sensor_at": (20, -3, 1.5)}),
        (lambda scan: np.add(scan, [25, 30, 0]), "--sensor-at", {"sensor_at": (25, 30, 0)}),
    ],
)
def test_other_coordinates_are_refused_with_the_option_that_mends_them(scans, tmp_path, change, message, options):
    folder = save_scans(map(change, scans[10:30]), tmp_path / "scans")
    with pytest.raises(TcfdnetError, match=message):
        walks_in(folder)
    (found,) = walks_in(folder, **options)
    assert found.quality["range_m"] == pytest.approx(7.5, abs=0.5)


def test_no_walker_found_gives_the_cause(scans, tmp_path):
    with pytest.raises(TcfdnetError, match=r"No walker found.*nothing of a person's size moves"):
        walks_in(save_scans([scans[0]] * 12, tmp_path / "still"))
    driving = [np.add(scan, [0.4 * n, 0.3 * n, 0]) for n, scan in enumerate(scans[:12])]
    with pytest.raises(TcfdnetError, match=r"No walker found.*LiDAR seems to move"):
        walks_in(save_scans(driving, tmp_path / "driving"))


@pytest.mark.shared
@pytest.mark.parametrize("bearing", [0, 37, 90, 155, 180, 263, 311])
@pytest.mark.parametrize(("scene", "fps", "people"), [("one_walker", 10, 1), ("two_walkers", 5, 2)])
def test_real_scans_agree_with_their_labels_at_any_bearing(shared, tmp_path, scene, fps, people, bearing):
    labels = json.loads((shared / "lidar/labels.json").read_text())
    files, turn = (sorted((shared / "lidar" / scene).iterdir()), Rotation.from_euler("z", bearing, degrees=True))
    found = walks_in(save_scans((turn.apply(read_cloud(file)) for file in files), tmp_path / "scans"), fps=fps)
    assert len(found) == people
    centres = [[] for _ in files]
    for one in found:
        for number, frame in zip(one.numbers, one.walk.frames, strict=True):
            centres[number].append(turn.inv().apply(frame.mean(axis=0))[:2])
    near = [
        any(np.linalg.norm(centre - person["xy"]) < 0.3 for centre in seen)
        for file, seen in zip(files, centres, strict=True)
        for person in labels[f"{scene}/{file.name}"]["people"]
    ]
    print(f"{scene} at {bearing}: {sum(near)} of {len(near)}")
    assert np.mean(near) >= 0.9


def test_a_pair_arm_in_arm_are_not_a_walk(tmp_path):
    rng, times = np.random.default_rng(0), np.arange(20) / 10
    pair = [Actor.walking(Population(7).person(4), 180, (8, y), times, np.random.default_rng(0)) for y in (-0.3, 0.3)]
    with pytest.raises(TcfdnetError, match="overlap"):
        walks_in(save_scans(SceneLidar(32, 900).scan(pair, 20, rng), tmp_path / "scans"))
