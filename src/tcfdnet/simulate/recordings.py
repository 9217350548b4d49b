"""Whole simulated scenes, with people who hide each other, as video and as scans."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tcfdnet.simulate.people import Walker
from tcfdnet.simulate.raster import rasterise
from tcfdnet.simulate.scene import stroll
from tcfdnet.simulate.sensors import NOTHING

# Heading in degrees, and where each is half way through: all three cross in both sensors' view.
CROSSING = ((90, (7.5, 0.0)), (270, (9.0, 0.3)), (205, (11.0, 0.3)))


@dataclass(frozen=True)
class Actor:
    vertices: np.ndarray  # (frames, n, 3), with the sensors over the origin and looking along +x
    faces: np.ndarray
    colours: np.ndarray  # BGR of trousers, shirt and head

    @classmethod
    def walking(
        cls, person: Walker, heading: float, place: tuple, times: np.ndarray, rng: np.random.Generator
    ) -> "Actor":
        walk = stroll(person, set(), times, rng)
        colours = [rng.integers(10, 130, 3), rng.integers(10, 245, 3), rng.uniform(0.4, 1) * np.array([130, 160, 215])]
        return cls(walk.placed(heading, place), walk.faces, np.array(colours, np.uint8))

    def every(self, step: int) -> "Actor":
        return Actor(self.vertices[::step], self.faces, self.colours)


def crossing(people: list[Walker], seconds: float, fps: float, rng: np.random.Generator) -> list[Actor]:
    times = np.arange(round(seconds * fps)) / fps
    return [
        Actor.walking(person, heading + rng.uniform(-10, 10), tuple(place + rng.uniform(-0.3, 0.3, 2)), times, rng)
        for person, (heading, place) in zip(people, CROSSING, strict=False)
    ]


@dataclass(frozen=True)
class SceneCamera:
    """Sees a textured wall and pavement, cast shadows, and sensor noise."""

    width: int = 1280
    height: int = 720
    raised: float = 2.0

    def project(self, vertices: np.ndarray) -> tuple[np.ndarray, ...]:
        x, y, z = vertices.T
        return (self.width * (0.5 - 0.85 * y / x), 0.35 * self.height + 0.85 * self.width * (self.raised - z) / x, x)

    def depths(self, vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
        image = np.full((self.height, self.width), NOTHING, np.float32)
        columns, rows, depths = self.project(vertices)
        rasterise(columns, rows, depths, faces, image)
        return image

    def perfect(self, actor: Actor) -> list[np.ndarray]:
        return [self.depths(vertices, actor.faces) < NOTHING for vertices in actor.vertices]

    def film(self, actors: list[Actor], frames: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        shape = self.height, self.width, 3
        scene = np.empty(shape, np.float32)
        scene[: self.height // 2], scene[self.height // 2 :] = rng.uniform(90, 200, 3), rng.uniform(130, 170)
        for cells, contrast in (12, 14), (200, 7):
            scene += contrast * cv2.resize(rng.standard_normal((cells, cells), np.float32), shape[1::-1])[..., None]
        backdrop = scene.clip(0, 250).astype(np.uint8)
        noise = rng.integers(0, 6, (self.height + 64, *shape[1:]), np.uint8)
        sun = np.array([*rng.uniform(-0.8, 0.8, 2), 1])
        for frame in range(frames):
            picture, nearest = backdrop.copy(), np.full(shape[:2], NOTHING, np.float32)
            for actor in actors:
                flat = actor.vertices[frame] - actor.vertices[frame][:, 2:] * sun
                shaded = _where(self.depths(flat, actor.faces) < NOTHING)
                picture[shaded] = backdrop[shaded] * 0.65
            for actor in actors:
                depths = self.depths(actor.vertices[frame], actor.faces)
                seen = _where(depths < nearest)
                nearest[seen] = depths[seen]
                z = self.raised - (seen[0] - 0.35 * self.height) * depths[seen] / (0.85 * self.width)
                picture[seen] = actor.colours[np.digitize(z / actor.vertices[frame, :, 2].max(), [0.52, 0.87])]
            yield cv2.add(picture, noise[rng.integers(64) :][: self.height])


@dataclass(frozen=True)
class SceneLidar:
    """Spins in a walled yard, and sees from 16 degrees down to 8 up."""

    beams: int = 64
    columns: int = 1600
    raised: float = 1.5

    def scan(
        self, actors: list[Actor], frames: int, rng: np.random.Generator, yard: bool = True
    ) -> Iterator[np.ndarray]:
        down, across = np.radians(24) / self.beams, 2 * np.pi / self.columns
        elevation = (np.radians(8) - down * np.arange(self.beams))[:, None]
        for frame in range(frames):
            start = np.pi - across * rng.random()
            azimuth = start - across * np.arange(self.columns)
            level = np.cos(elevation)
            rays = np.dstack(np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)))
            ranges = np.full(rays.shape[:2], NOTHING, np.float32)
            if yard:
                walls = np.minimum(16 / np.abs(rays[..., 0]), 11 / np.abs(rays[..., 1]))
                ranges[:] = np.minimum(walls, self.raised / (-rays[..., 2]).clip(1e-6))
            for actor in actors:
                x, y, z = (actor.vertices[frame] - (0, 0, self.raised)).T
                rows = (np.radians(8) - np.arctan2(z, np.hypot(x, y))) / down
                rasterise(
                    (start - np.arctan2(y, x)) / across, rows, np.sqrt(x * x + y * y + z * z), actor.faces, ranges
                )
            hit = (ranges < NOTHING) & (rng.random(ranges.shape, np.float32) > 0.02)
            yield (rays[hit] * (ranges[hit] + rng.normal(0, 0.015, hit.sum()))[:, None]).astype(np.float32)


def _where(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


def save_video(frames: Iterable[np.ndarray], path: Path, fps: float, codec: str = "mp4v") -> Path:
    video: cv2.VideoWriter | None = None
    for frame in frames:
        video = video or cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, frame.shape[1::-1])
        video.write(frame)
    assert video
    video.release()
    return path


def save_scans(scans: Iterable[np.ndarray], folder: Path) -> Path:
    folder.mkdir()
    for number, scan in enumerate(scans):
        np.save(folder / f"{number}.npy", scan)
    return folder
