"""A walk: one person's frames from one sensor."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from tcfdnet.errors import TcfdnetError
from tcfdnet.walk.checks import checked_fps, checked_stature, refuse_too_many_frames
from tcfdnet.walk.coordinates import Coordinates
from tcfdnet.walk.cutouts import Masks


class Modality(StrEnum):
    CAMERA = "camera"
    LIDAR = "lidar"

    @property
    def other(self) -> "Modality":
        return Modality.LIDAR if self is Modality.CAMERA else Modality.CAMERA


def direction(probe: Modality, gallery: Modality) -> str:
    """The name under which results and calibrations are kept, such as `camera_to_lidar`."""
    return f"{probe}_to_{gallery}"


def sensors_of(direction: str) -> tuple[Modality, Modality]:
    probe, gallery = map(Modality, direction.split("_to_"))
    return probe, gallery


class Form(StrEnum):
    """What a walk's frames hold."""

    MASKS = "masks"  # uint8 (H, W), person 255 on 0; sizes may differ between frames
    CLOUDS = "clouds"  # float32 (N, 3) in metres, z up, sensor at the origin
    SILHOUETTES = "silhouettes"  # uint8 (64, 64), already aligned, as the benchmarks release them
    DEPTH_IMAGES = "depth images"  # uint8 (64, 64, 3) RGB, already projected, likewise

    @property
    def modality(self) -> Modality:
        return Modality.CAMERA if self in (Form.MASKS, Form.SILHOUETTES) else Modality.LIDAR


DEFAULT_FPS = {Modality.CAMERA: 30.0, Modality.LIDAR: 10.0}


@dataclass(frozen=True, eq=False)
class Walk:
    """Frames in time order. Build one with `from_masks`, `from_points` or `tcfdnet.read_walk`.

    The constructor itself trusts that the frames are as their `Form` describes.
    """

    form: Form
    frames: Sequence[np.ndarray] = field(repr=False)
    fps: float
    name: str = "the walk"
    times: np.ndarray | None = field(default=None, repr=False)  # each frame's, in seconds; even steps if unknown
    stature: float | None = None  # of a camera's walker, in metres, where it was measured
    sensor: str | None = None  # the name of the one that saw it, as a gallery knows it

    def __post_init__(self) -> None:
        checked_fps(self.fps, self.name)
        if len(self.frames) == 0:
            raise TcfdnetError(f"{self.name} is empty: it has no frames.")
        refuse_too_many_frames(len(self.frames), self.name)

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def modality(self) -> Modality:
        return self.form.modality

    @property
    def elapsed(self) -> np.ndarray:
        """Each frame's seconds since the first."""
        return np.arange(len(self)) / self.fps if self.times is None else self.times - self.times[0]

    @property
    def timed(self) -> np.ndarray:
        """Each frame's seconds on its recording's clock."""
        return self.elapsed if self.times is None else self.times

    @property
    def seconds(self) -> float:
        return len(self) / self.fps

    @property
    def nbytes(self) -> int:
        """The memory that the frames take."""
        return self.frames.nbytes if isinstance(self.frames, Masks) else sum(frame.nbytes for frame in self.frames)

    @property
    def boxes(self) -> np.ndarray | None:
        """The person's left, top, right and bottom in each picture, where a camera's walk keeps its place."""
        placement = self.frames.placement if isinstance(self.frames, Masks) else None
        return placement.boxes if placement else None

    @property
    def picture(self) -> tuple[int, int] | None:
        """The width and height of the picture that `boxes` lie in."""
        placement = self.frames.placement if isinstance(self.frames, Masks) else None
        return placement.picture if placement else None

    def seen_by(self, sensor: str | None) -> "Walk":
        """The same walk, with its sensor's name. `None` changes nothing."""
        return self if sensor is None else replace(self, sensor=sensor)

    def take(self, which: slice | Iterable[int]) -> "Walk":
        """Some of the frames, with their times and places."""
        rows = list(range(len(self))[which] if isinstance(which, slice) else which)
        frames = self.frames.take(rows) if isinstance(self.frames, Masks) else [self.frames[row] for row in rows]
        return replace(self, frames=frames, times=None if self.times is None else self.times[rows])

    @classmethod
    def from_masks(
        cls, masks: Iterable[ArrayLike], fps: float = 30, name: str = "the walk", *, stature: float | None = None
    ) -> "Walk":
        """A camera walk from (T, H, W) masks, or a list of (H, W) masks: a light person on a dark ground."""
        from tcfdnet.walk.people import People

        stature = checked_stature(stature, name)
        return replace(People.in_masks(masks, fps, name).only_walk(), stature=stature)

    @classmethod
    def from_points(
        cls,
        clouds: Iterable[ArrayLike],
        fps: float = 10,
        name: str = "the walk",
        *,
        units: str = "m",
        up: str = "z",
        sensor_at: Sequence[float] | None = None,
    ) -> "Walk":
        """A LiDAR walk from one (N, 3) array per scan. Further columns and missing returns are dropped."""
        from tcfdnet.walk.people import People

        return People.in_clouds(clouds, fps, name, Coordinates(units, up, sensor_at)).only_walk()
