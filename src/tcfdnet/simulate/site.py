"""Walks past fixed sensors, which keep their place in the picture and on the floor."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from tcfdnet.simulate.people import Walker
from tcfdnet.simulate.raster import rasterise
from tcfdnet.simulate.scene import LIDAR_FPS, stroll
from tcfdnet.simulate.sensors import NOTHING, Camera
from tcfdnet.walk import Form, Walk
from tcfdnet.walk.cutouts import Masks
from tcfdnet.walk.masks import cut_out


@dataclass(frozen=True)
class Passing:
    vertices: np.ndarray  # (frames, n, 3), on the floor beneath a camera that is over the origin and looks along +x
    faces: np.ndarray
    path: np.ndarray  # (frames, 3)

    @classmethod
    def of(
        cls, person: Walker, place: tuple[float, float], heading: float, seconds: float, rng: np.random.Generator
    ) -> "Passing":
        walk = stroll(person, set(), np.arange(round(seconds * LIDAR_FPS)) / LIDAR_FPS, rng)
        return cls(walk.placed(heading, place), walk.faces, walk.path(heading, place))

    @property
    def stature(self) -> float:
        """As they walk, with shoes and hair."""
        return float(self.vertices[..., 2].max(axis=1).mean())


@dataclass(frozen=True)
class WallCamera:
    """Angles are in degrees. It shares no code with the survey, which it is there to check."""

    height: float = 3.0
    pitch: float = 18
    roll: float = 0
    focal: float = 600
    barrel: float = 0  # the share by which the picture's corner is drawn in
    picture: tuple[int, int] = (640, 480)

    def project(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Columns, rows and depths."""
        turn = Rotation.from_euler("YX", [self.pitch, self.roll], degrees=True).as_matrix()
        ahead, left, up = np.moveaxis((vertices - (0, 0, self.height)) @ turn, -1, 0)
        offsets = -self.focal * (left + 1j * up) / ahead.clip(0.1)
        offsets /= np.sqrt(1 + 2 * self.barrel * np.abs(2 * offsets / np.hypot(*self.picture)) ** 2)
        return offsets.real + (self.picture[0] - 1) / 2, offsets.imag + (self.picture[1] - 1) / 2, ahead

    def sees(self, passing: Passing) -> bool:
        columns, rows, _ = self.project(passing.vertices[[0, -1]])
        return min(columns.min(), rows.min(), self.picture[0] - columns.max(), self.picture[1] - rows.max()) > 6

    def film(self, passing: Passing, rng: np.random.Generator) -> Walk:
        """Ragged masks of someone whom it `sees`."""
        cutouts = []
        for columns, rows, depths in zip(*self.project(passing.vertices), strict=True):
            left, top = max(int(columns.min()) - 4, 0), max(int(rows.min()) - 4, 0)
            image = np.full((int(rows.max()) - top + 5, int(columns.max()) - left + 5), NOTHING, np.float32)
            across, down, away = np.array([columns - left, rows - top, depths], np.float32)
            rasterise(across, down, away, passing.faces, image)
            cutouts.append(cut_out(Camera()._segment(image < NOTHING, rng), (left, top), self.picture[::-1]))
        return Walk(Form.MASKS, Masks(cutouts), LIDAR_FPS, "a simulated pass")

    def passing(
        self, person: Walker, rng: np.random.Generator, ranges: tuple[float, float] = (4, 10), seconds: float = 2
    ) -> Passing:
        """In any direction, somewhere in full view."""
        walk = stroll(person, set(), np.arange(round(seconds * LIDAR_FPS)) / LIDAR_FPS, rng)
        ends = walk.at(np.array([0, -1]))
        for _ in range(500):
            ahead, heading = rng.uniform(*ranges), rng.uniform(0, 360)
            place = ahead, ahead * rng.uniform(-0.5, 0.5) * self.picture[0] / self.focal
            if self.sees(Passing(ends.placed(heading, place), walk.faces, ends.path(heading, place))):
                return Passing(walk.placed(heading, place), walk.faces, walk.path(heading, place))
        raise ValueError(f"{self} sees no whole walk from {ranges[0]} to {ranges[1]} m.")
