"""A camera that gives ragged masks, and a LiDAR that gives noisy returns.

Both take meshes whose vertices (frames, n, 3) lie along +x from the sensor's foot, with z up from the ground.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from tcfdnet.simulate.raster import rasterise

NOTHING = 1e9
# Degrees between the beams of common spinning LiDARs.
BEAM_SPACING = {16: (2.0, 2.0), 32: (1.0, 1.33), 64: (0.4, 0.7), 128: (0.2, 0.35)}
NON_REPEATING = 0  # in place of a number of beams


@cache
def _noise(smoothness: float) -> np.ndarray:
    """A fixed texture of unit spread, from which each frame takes a random piece."""
    field = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((1024, 1024), np.float32), (0, 0), smoothness)
    return field / field.std()


def noise_patch(smoothness: float, shape: tuple[int, ...], top: int, left: int) -> np.ndarray:
    top, left = top % (1024 - shape[0]), left % (1024 - shape[1])
    return _noise(smoothness)[top : top + shape[0], left : left + shape[1]]


def _piece(smoothness: float, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return noise_patch(smoothness, shape, int(rng.integers(1024 - shape[0])), int(rng.integers(1024 - shape[1])))


@dataclass(frozen=True)
class Camera:
    """A pinhole camera whose picture is cropped around the walker, followed by an imperfect segmenter."""

    height: float = 1.5
    pixels_per_metre: float = 80
    raggedness: float = 0.12  # noise on the blurred mask, before it is cut at one half
    swell: float = 0  # a bias on that cut: positive makes masks fat
    blotches: float = 0  # slow noise that eats limbs, as poor light does
    roll: float = 0  # radians
    aim: tuple[float, ...] = (0, 0)  # radians to the right of the walker and below them, as in a wide lens

    def see(self, vertices: np.ndarray, faces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Masks, uint8 (frames, rows, columns)."""
        middle = np.array([*vertices[:, :, :2][len(vertices) // 2].mean(0), 1.05 - self.height])
        distance = np.linalg.norm(middle)
        ahead = middle / distance
        right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
        ahead = ahead + np.tan(self.aim) @ np.array([right, np.cross(ahead, right)])
        ahead /= np.linalg.norm(ahead)
        right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
        right = np.cos(self.roll) * right + np.sin(self.roll) * np.cross(ahead, right)
        axes = np.array([right, np.cross(ahead, right), ahead], np.float32)
        across, down, depths = np.moveaxis(axes @ vertices.mT - float(self.height) * axes[:, 2:], 1, 0)
        zoom = float(self.pixels_per_metre * (middle @ ahead)) / depths
        columns, rows = zoom * across, zoom * down
        for values in columns, rows:
            values -= np.floor(values.min(axis=1, keepdims=True)) - 4
        shape = int(rows.max()) + 5, int(columns.max()) + 5
        masks = np.empty((len(vertices), *shape), np.uint8)
        for frame in range(len(vertices)):
            image = np.full(shape, NOTHING, np.float32)
            rasterise(columns[frame], rows[frame], depths[frame], faces, image)
            masks[frame] = self._segment(image < NOTHING, rng)
        return masks

    def _segment(self, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        soft = cv2.GaussianBlur(truth.astype(np.float32), (5, 5), 1.0)
        cut = 0.5 - self.swell + self.raggedness * _piece(1.2, soft.shape, rng)
        if self.blotches:
            cut += self.blotches * _piece(6, soft.shape, rng)
        return cv2.compare(soft, np.maximum(cut, 0.02), cv2.CMP_GT)


@dataclass(frozen=True)
class Lidar:
    """A level spinning LiDAR. Its beams lie on a grid of angles, and it sees the whole walker."""

    height: float = 1.2
    step_up: float = 0.3  # degrees
    step_across: float = 0.2
    range_noise: float = 0.015  # metres
    dropout: float = 0.05

    def see(self, vertices: np.ndarray, faces: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """One float32 (N, 3) cloud a frame, with the sensor at the origin."""
        x, y, z = np.moveaxis(vertices.astype(np.float32, copy=False), 2, 0)
        z, level = z - float(self.height), np.sqrt(x * x + y * y)
        across, up = np.radians([self.step_across, self.step_up]).tolist()
        # The beams keep their elevations, but each turn starts at a slightly different azimuth.
        columns, rows, ranges = -np.arctan2(y, x) / across, -np.arctan2(z, level) / up, np.sqrt(level * level + z * z)
        lefts, tops = columns.min(1) - rng.random(len(x)), np.floor(rows.min(1)) - rng.random()
        clouds = []
        for frame, (left, top) in enumerate(zip(lefts.tolist(), tops.tolist(), strict=True)):
            u, v = columns[frame] - left, rows[frame] - top
            image = np.full((int(v.max()) + 1, int(u.max()) + 1), NOTHING, np.float32)
            rasterise(u, v, ranges[frame], faces, image)
            row, column = np.nonzero((image < NOTHING) & (rng.random(image.shape, np.float32) >= self.dropout))
            reach = image[row, column] + self.range_noise * rng.standard_normal(len(row), np.float32)
            azimuth, elevation = (-(column + left) * across).astype("f4"), (-(row + top) * up).astype("f4")
            ground = reach * np.cos(elevation)
            clouds.append(np.stack([ground * np.cos(azimuth), ground * np.sin(azimuth), reach * np.sin(elevation)], 1))
        return clouds
