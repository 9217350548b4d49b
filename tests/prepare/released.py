"""Write simulated people in each dataset's released layout."""

import json
import pickle
from functools import cache

import cv2
import numpy as np
from pypcd4 import PointCloud

from tcfdnet.io import write_walk
from tcfdnet.preprocess import Rendition, render
from tcfdnet.simulate import Population, Rig, simulate_walk

PEOPLE = ("0000", "0001", "0002", "0003", "0004")
TRAIN, TEST = PEOPLE[:3], PEOPLE[3:]
WALKS = (("00-nm", "000"), ("00-nm", "090-near"), ("01-nm", "000"), ("01-bg", "090-near"))
FREEGAIT_WALKS = (("devid0", "seq_00"), ("devid_1", "seq_00_new"), ("devid_1", "seq_01_new"), ("devid_2", "seq_00_new"))
START = 1_656_000_000


@cache
def simulated(subject, index):
    """A camera walk at 30 Hz and a LiDAR walk at 10 Hz, of 0.8 s."""
    rng, site = np.random.default_rng([int(subject), index]), Rig(seconds=0.8, camera_fps=30)
    return simulate_walk(Population(0).person(int(subject)), *WALKS[index], rng, site)


@cache
def rendered(subject, index):
    camera, lidar = simulated(subject, index)
    return render(camera, Rendition.SILHOUETTE)[:, 0], render(lidar, Rendition.DEPTH)


def each_walk(root, names=WALKS, people=PEOPLE):
    for subject in people:
        for index, (condition, view) in enumerate(names):
            folder = root / subject / condition / view
            folder.mkdir(parents=True)
            yield folder, *simulated(subject, index), *rendered(subject, index)


def dump(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(pickle.dumps(value))


def write_sustech1k(root, people=PEOPLE):
    """All sixteen files. Those that must not be used hold other pictures of the same shapes."""
    for folder, _, lidar, silhouettes, depths in each_walk(root, people=people):
        count = len(silhouettes)
        kinds = {
            "LiDAR-PCDs": [cloud.astype(np.float64) for cloud in lidar.frames],
            "LiDAR-PCDs_depths": depths[..., ::-1],  # unlike our own projection, so that tests can tell
            "LiDAR-PCDs_sils": depths.max(axis=1),
            "Camera-Pose": np.array([{"keypoints": [0.0] * 51}] * count),
            "Camera-Ratios-HW": np.full((count, 2), 128),
            "Camera-RGB_raw": np.random.default_rng(0).integers(1, 256, (count, 64, 64, 3), np.uint8),
            "Camera-Sils_aligned": silhouettes,
            "Camera-Sils_raw": silhouettes[:, ::-1],
        }
        for number, (kind, frames) in enumerate(kinds.items()):
            dump(folder / f"{number:02}-{folder.name}-{kind}.pkl", frames)
            synchronised = frames[::3] if kind.startswith("Camera") else frames
            dump(folder / f"{number + 8:02}-sync-{folder.name}-{kind}.pkl", synchronised)


def write_raw_sustech1k(root, people=PEOPLE):
    """Image 3n is 5 ms after the middle of scan n."""
    for folder, _, lidar, silhouettes, depths in each_walk(root, people=people):
        for kind in ("PCDs", "PCDs_depths", "PCDs_sils", "Pose", "RGB_raw", "Sils_aligned", "Sils_raw"):
            (folder / kind).mkdir()
        for index, (cloud, depth) in enumerate(zip(lidar.frames, depths, strict=True)):
            stem = f"{START}.{index}{'0' * (index % 3)}"  # natural order would shuffle these
            PointCloud.from_xyz_points(cloud).save(folder / "PCDs" / f"{stem}.pcd")
            cv2.imwrite(folder / "PCDs_depths" / f"{stem}.png", depth.transpose(1, 2, 0)[:, ::-1, ::-1])
        for index, silhouette in enumerate(silhouettes):
            stem = f"{START + 0.055 + index / 30:.3f}".replace(".", "")
            (folder / "RGB_raw" / f"{stem}.jpg").touch()
            cv2.imwrite(folder / "Sils_aligned" / f"{stem}.png", silhouette)


def write_freegait(root, people=PEOPLE, nested=True):
    for folder, camera, lidar, _, depths in each_walk(root, FREEGAIT_WALKS, people):
        with_intensity = [np.pad(cloud, ((0, 0), (0, 1)), constant_values=7) for cloud in lidar.frames]
        kinds = {"image": list(camera.frames), "kp3d": np.zeros((8, 24, 3)), "lidar": with_intensity}
        for kind, frames in (kinds | {"range_pkl": depths, "smpl": {"betas": 0}}).items():
            dump((folder / kind if nested else folder) / f"{kind}.pkl", frames)


def write_walks(root, people=PEOPLE):
    for folder, camera, lidar, *_ in each_walk(root, people=people):
        write_walk(camera, folder / "camera.npz")
        write_walk(lidar, folder / "lidar.npz")


def write_split(path):
    keys = [[f"{subject}-{device}-{sequence}" for device, sequence in FREEGAIT_WALKS] for subject in TEST]
    lists = {"TRAIN_SET": [*TRAIN, "0999"], "TEST_SET": TEST}
    lists |= {"PROBE_SET": [key for own in keys for key in own[2:]], "GALLERY_SET": [own[0] for own in keys]}
    path.write_text(json.dumps(lists))
    return path
