"""The ground in a LiDAR scene, which gives the up direction and shows where the origin is."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from tcfdnet.errors import TcfdnetError
from tcfdnet.walk.clouds import SENSOR_AT

THICKNESS = 0.05  # metres each way
STEEPEST_TILT, LEVEL_ENOUGH = np.radians(44), np.radians(2)


@dataclass(frozen=True)
class Ground:
    normal: np.ndarray  # upward, unit length
    sensor_height: float

    def levelling(self) -> np.ndarray:
        """The least turn about the sensor that makes the ground level, as a matrix for rows of points."""
        if self.normal[2] > np.cos(LEVEL_ENOUGH):  # more likely a slope, on which people stay upright
            return np.eye(3, dtype=np.float32)
        return Rotation.align_vectors([0, 0, 1], self.normal)[0].as_matrix().T.astype(np.float32)

    def heights(self, points: np.ndarray) -> np.ndarray:
        return points @ self.normal.astype(np.float32) + self.sensor_height


def find_ground(scans: list[np.ndarray], name: str) -> Ground | None:
    """The fullest roughly level plane with almost nothing beneath it, by RANSAC, if the scans show one."""
    rng = np.random.default_rng(0)
    points = np.concatenate([scan[rng.integers(len(scan), size=200)] for scan in scans if len(scan)] or [scans[0]])
    if len(points) == 0:
        return None
    points = points.astype(np.float64)
    _refuse_other_coordinates(points, name)
    if _hidden_share(max(scans, key=len)) > 0.2:
        raise TcfdnetError(
            f"{name} seems to be in map coordinates: much of it could not be seen from the origin. " + SENSOR_AT
        )
    # Ground is a small share of an indoor scan, so most trials draw on the lowest points.
    lowest = points[np.argsort(points[:, 2])]
    shares = np.repeat([0.08, 0.25, 1.0], 150)[:, None]
    a, b, c = lowest[(rng.random((len(shares), 3)) * shares * len(points)).astype(int)].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 2:]) / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    heights = normals @ points.T - np.sum(normals * a, axis=1, keepdims=True)
    near, beneath = np.abs(heights) < THICKNESS, np.mean(heights < -4 * THICKNESS, axis=1)
    support = np.where(normals[:, 2] > np.cos(STEEPEST_TILT), near.mean(axis=1) - 2 * beneath, 0)
    if support.max() < 0.03:
        return None
    floor = points[near[support.argmax()]]
    _, spreads, axes = np.linalg.svd(floor - floor.mean(axis=0), full_matrices=False)
    if spreads[1] < 0.3 * np.sqrt(len(floor)):  # a line, about which the plane could turn
        return None
    normal = axes[2] * np.sign(axes[2, 2])
    ground = Ground(normal, -float(floor.mean(axis=0) @ normal))
    if not 0.08 < ground.sensor_height < 50:
        raise TcfdnetError(
            f"{name} seems to be in map coordinates: the origin is {ground.sensor_height:.2f} m above "
            f"the ground, where no sensor stands. {SENSOR_AT} If z does not point up, pass --up instead."
        )
    return ground


def _hidden_share(scan: np.ndarray) -> float:
    """Of the points, those that lie well behind another as seen from the origin. A sensor sees few such."""
    x, y, z = scan.T
    ranges, cell = np.linalg.norm(scan, axis=1), np.radians(0.25)
    rays = np.floor(np.arctan2(y, x) / cell) * 1024 + np.floor(np.arctan2(z, np.hypot(x, y)) / cell)
    order = np.lexsort((ranges, rays))
    _, nearest, ray_of = np.unique(rays[order], return_index=True, return_inverse=True)
    return float(np.mean(ranges[order] > 1.2 * ranges[order][nearest][ray_of] + 1))


def _refuse_other_coordinates(points: np.ndarray, name: str) -> None:
    middle = np.median(points, axis=0)
    spread, offset = np.median(np.linalg.norm(points - middle, axis=1)), np.linalg.norm(middle)
    if offset > 100 and offset > 10 * spread:
        raise TcfdnetError(
            f"{name} seems to be in map coordinates: its points are {offset:,.0f} m from the origin. {SENSOR_AT}"
        )
    if spread > 100:
        units = "mm" if spread > 1500 else "cm or --units mm"
        raise TcfdnetError(
            f"{name} does not seem to be in metres: half its points are over {spread:,.0f} from its middle. "
            f"Pass --units {units}."
        )
