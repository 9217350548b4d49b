"""One person's walk past a camera and a LiDAR."""

from dataclasses import dataclass, replace

import numpy as np

from tcfdnet.simulate import wardrobe
from tcfdnet.simulate.people import Walker
from tcfdnet.simulate.sensors import BEAM_SPACING, Camera, Lidar
from tcfdnet.simulate.skeleton import FOOT
from tcfdnet.walk import Form, Walk

# A view is the heading in degrees: 000 toward the sensors, 090 from their left to their right.
DIRECTIONS = ("000", "045", "090", "135", "180", "225", "270", "315")
VIEWS = (*DIRECTIONS, "000-far", "090-near", "180-far", "270-far")
CONDITIONS = ("nm", "bg", "cl", "cr", "ub", "uf", "oc", "nt")
RANGE_FACTORS = {"": 1, "near": 0.65, "far": 1.5}
LIDAR_FPS = 10
FEWEST_BEAMS = 6  # no walker is placed so far away that fewer would strike them


@dataclass(frozen=True)
class Rig:
    """The sensors and their placing. Each walk draws its own from these ranges."""

    beams: tuple[int, ...] = (128,)
    range_m: tuple[float, float] = (6, 10)
    seconds: float = 1.2  # in the field, 0 lets each walk draw its own
    camera_fps: float = 10  # likewise
    camera_height_m: tuple[float, float] = (1.0, 2.2)
    pixels_per_metre: tuple[float, float] = (50, 100)
    mask_error: float = 1  # scales the segmenter's raggedness and bias
    cuts: bool = True  # whether, in the field, some bodies are cut off at the feet or the head


@dataclass(frozen=True)
class Stroll:
    """A posed mesh that walks on the spot, facing +x, and how far it has come from the middle of its walk."""

    vertices: np.ndarray  # (frames, n, 3)
    faces: np.ndarray
    metres: np.ndarray  # (frames,)

    def path(self, heading_degrees: float, position: tuple[float, float], bend: float = 0) -> np.ndarray:
        """Places (frames, 3) on an arc through `position` that turns by `bend` radians a metre."""
        bearings = np.radians(heading_degrees) + bend * self.metres / 2
        chords = self.metres * np.sinc(bend * self.metres / (2 * np.pi))
        return np.stack([chords * np.cos(bearings), chords * np.sin(bearings), 0 * chords], axis=1) + np.array(
            [*position, 0]
        )

    def placed(self, heading_degrees: float, position: tuple[float, float], bend: float = 0) -> np.ndarray:
        headings = np.radians(heading_degrees) + bend * self.metres
        cos, sin, zero = np.cos(headings), np.sin(headings), 0 * headings
        turns = np.array([[cos, -sin, zero], [sin, cos, zero], [zero, zero, zero + 1]], np.float32).transpose(2, 0, 1)
        # With each axis in one run of memory, which is how the sensors read them.
        return (turns @ self.vertices.mT + self.path(heading_degrees, position, bend)[..., None].astype("f4")).mT

    def at(self, frames: np.ndarray) -> "Stroll":
        return Stroll(self.vertices[frames], self.faces, self.metres[frames])


def turned(points: np.ndarray, angle: float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], points.dtype)


def stroll(person: Walker, tags: set[str], seconds: np.ndarray, rng: np.random.Generator) -> Stroll:
    poses, stride_time = person.style.perform(rng, seconds)
    outfit = person.outfit.changed(rng) if "cl" in tags else person.outfit
    outfit = outfit.uniform() if "uf" in tags else outfit
    body = person.dressed if outfit is person.outfit else outfit.on(person.body)
    outfit.affect(poses, rng)
    if "bg" in tags:
        body = wardrobe.with_bag(body, rng)
    if "cr" in tags:
        body = wardrobe.with_load(body, poses, rng)
    if "ub" in tags:
        body = wardrobe.with_umbrella(body, poses, rng)
    vertices, joints = body.pose(poses)
    step = np.abs(joints[:, FOOT[0], 0] - joints[:, FOOT[1], 0]).max()
    return Stroll(
        vertices.astype(np.float32),
        body.surface.faces,
        person.style.reach * step / stride_time * (seconds - seconds.mean()),
    )


def simulate_walk(
    person: Walker, condition: str, view: str, rng: np.random.Generator, rig: Rig | None = None
) -> tuple[Walk, Walk]:
    """A camera walk and a LiDAR walk of the same seconds. `condition` is like `01-bg`, `view` like `090-near`."""
    rig, tags = rig or Rig(), set(condition.split("-"))
    camera_times, lidar_times = (np.arange(round(rig.seconds * fps)) / fps for fps in (rig.camera_fps, LIDAR_FPS))
    times = np.union1d(camera_times, lidar_times)
    walk = stroll(person, tags, times, rng)
    degrees, _, placing = view.partition("-")
    step_up = rng.uniform(*BEAM_SPACING[int(rng.choice(rig.beams))])
    farthest = 1.7 / (FEWEST_BEAMS * np.radians(step_up))
    # Long walks start further out, so that none passes through the sensors.
    distance = max(min(rng.uniform(*rig.range_m) * RANGE_FACTORS[placing], farthest), 2 + rig.seconds)
    vertices = walk.placed(180 + int(degrees) + rng.uniform(-12, 12), (distance, 0))

    camera = Camera(
        height=rng.uniform(*rig.camera_height_m),
        pixels_per_metre=rng.uniform(*rig.pixels_per_metre) / RANGE_FACTORS[placing],
        raggedness=rig.mask_error * rng.uniform(0.03, 0.2),
        swell=rig.mask_error * rng.normal(0, 0.06),
    )
    if "nt" in tags:
        camera = replace(camera, raggedness=0.3, swell=rng.uniform(-0.25, 0.15), blotches=rng.uniform(0.2, 0.5))
    lidar = draw_lidar(step_up, rng)
    masks = camera.see(vertices[np.searchsorted(times, camera_times)], walk.faces, rng)
    clouds = lidar.see(vertices[np.searchsorted(times, lidar_times)], walk.faces, rng)
    if "oc" in tags:
        occlude(masks, clouds, rng)
    bearing = rng.uniform(0, 2 * np.pi)
    name = f"a simulated walk ({condition}, {view})"
    return (
        Walk(Form.MASKS, list(masks), rig.camera_fps, name),
        Walk(Form.CLOUDS, [turned(cloud, bearing) for cloud in clouds], LIDAR_FPS, name),
    )


def draw_lidar(step_up: float, rng: np.random.Generator) -> Lidar:
    return Lidar(
        height=rng.uniform(0.8, 2.0),
        step_up=step_up,
        step_across=float(rng.choice([0.18, 0.2, 0.2, 0.35])),
        range_noise=rng.uniform(0.005, 0.03),
        dropout=rng.uniform(0, 0.12),
    )


def occlude(masks: np.ndarray, clouds: list[np.ndarray], rng: np.random.Generator) -> None:
    """An obstacle of the same share of the walker's outline crosses both sensors' view."""
    start, travel = rng.uniform(-0.3, 0.3), rng.uniform(0.4, 1.2)
    half_width, top, flipped = rng.uniform(0.12, 0.3), rng.uniform(0, 0.6), rng.random() < 0.5

    def hidden(across: np.ndarray, down: np.ndarray, progress: float) -> np.ndarray:
        return (np.abs((1 - across if flipped else across) - start - travel * progress) < half_width) & (down > top)

    down, across = np.ogrid[0 : 1 : masks.shape[1] * 1j, 0 : 1 : masks.shape[2] * 1j]
    for frame, mask in enumerate(masks):
        mask[hidden(across, down, frame / len(masks))] = 0
    for frame, cloud in enumerate(clouds):
        if len(cloud):
            shares = (cloud.max(0) - cloud) / np.ptp(cloud, axis=0).clip(1e-6)
            clouds[frame] = cloud[~hidden(shares[:, 1], shares[:, 2], frame / len(clouds))]
