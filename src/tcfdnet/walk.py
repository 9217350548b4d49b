"""A walk: one person's frames from one sensor."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from tcfdnet.errors import TcfdnetError
from tcfdnet.limits import MAX_FRAMES


class Modality(StrEnum):
    CAMERA = "camera"
    LIDAR = "lidar"

    @property
    def other(self) -> "Modality":
        return Modality.LIDAR if self is Modality.CAMERA else Modality.CAMERA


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

    def __post_init__(self) -> None:
        if not (math.isfinite(self.fps) and self.fps > 0):
            raise TcfdnetError(f"{self.name}: the frame rate must be a positive number, not {self.fps}.")
        if len(self.frames) == 0:
            raise TcfdnetError(f"{self.name} is empty: it has no frames.")
        if len(self.frames) > MAX_FRAMES:
            raise TcfdnetError(f"{self.name} has {len(self.frames):,} frames; the limit is {MAX_FRAMES:,}.")

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def modality(self) -> Modality:
        return self.form.modality

    @property
    def seconds(self) -> float:
        return len(self) / self.fps

    @classmethod
    def from_masks(cls, masks: Iterable[ArrayLike], fps: float = 30, name: str = "the walk") -> "Walk":
        """A camera walk from (T, H, W) masks, or a list of (H, W) masks."""
        return cls(Form.MASKS, [np.asarray(mask, np.uint8) for mask in masks], fps, name)

    @classmethod
    def from_points(cls, clouds: Iterable[ArrayLike], fps: float = 10, name: str = "the walk") -> "Walk":
        """A LiDAR walk from one (N, 3) array per scan."""
        return cls(Form.CLOUDS, [np.asarray(cloud, np.float32) for cloud in clouds], fps, name)
