"""Passes: each walk with its place in what was read, and those that gave none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tcfdnet.extract.detection import Flaw
from tcfdnet.walk import Form, Modality, Walk
from tcfdnet.walk.checks import MIN_FRAMES, NoWalkerError

__all__ = ["TOO_BRIEF", "Found", "Missed", "NoWalkerError", "is_long_enough", "quality_of"]

# Where someone was first and last seen: pixels, or metres on the ground.
Course = tuple[tuple[float, float], tuple[float, float]]

SHORTEST_WALK_S = 0.8
TOO_BRIEF = f"they walk in full view for less than {SHORTEST_WALK_S} s or {MIN_FRAMES} frames"


def is_long_enough(frames: int, fps: float) -> bool:
    return frames >= max(MIN_FRAMES, round(SHORTEST_WALK_S * fps))


def quality_of(walk: Walk, left_out: Mapping[Flaw, int]) -> dict[str, Any]:
    quality: dict[str, Any] = {"seconds": round(walk.seconds, 2)}
    if (boxes := walk.boxes) is not None:
        quality["height_px"] = round(np.median(boxes[:, 3] - boxes[:, 1]))
    elif walk.form is Form.CLOUDS:
        scans = [(np.ptp(scan[:, 2]), len(scan), np.hypot(*scan[:, :2].mean(axis=0))) for scan in walk.frames]
        height, points, distance = np.median(scans, axis=0).tolist()
        quality |= {"height_m": round(height, 2), "points": round(points), "range_m": round(distance, 1)}
    return quality | {"left_out": {str(flaw): count for flaw, count in left_out.items() if count}}


@dataclass(frozen=True)
class Missed:
    """A pass that gave no usable walk."""

    modality: Modality
    start_s: float
    end_s: float
    reason: str
    began: float | None = None
    course: Course | None = None

    @classmethod
    def because(cls, cause: str, modality: Modality, start_s: float, end_s: float, began: float | None) -> "Missed":
        return cls(modality, start_s, end_s, f"Someone passed, but gave no usable walk: {cause}.", began)

    def outline(self) -> dict[str, Any]:
        times = {"start_s": round(self.start_s, 2), "end_s": round(self.end_s, 2)}
        return {"modality": self.modality.value, **times, "reason": self.reason}


@dataclass(frozen=True, eq=False)
class Found:
    walk: Walk
    first: int  # frame numbers in the recording, from 0
    last: int
    start_s: float
    end_s: float
    from_recording: bool
    numbers: Sequence[int] = field(default=(), repr=False)  # of every frame kept
    began: float | None = None  # when the recording did, in seconds since 1970
    quality: dict[str, Any] = field(default_factory=dict)
    places: Sequence[np.ndarray] = field(default=(), repr=False)  # in each frame kept: pixels, or metres on the ground
    warnings: Sequence[str] = ()  # about this walk alone
    still: np.ndarray | None = field(default=None, repr=False)  # a small RGB picture of the scene, if asked for
    box: tuple[float, ...] | None = None  # the person's left, top, right and bottom in it, as shares
    course: Course | None = None

    @property
    def usable_s(self) -> tuple[float, float]:
        """When the frames that were kept begin and end, within the whole pass."""
        if not self.from_recording or self.walk.times is None:
            return self.start_s, self.end_s
        return float(self.walk.times[0]), float(self.walk.times[-1]) + 1 / self.walk.fps

    @classmethod
    def whole(cls, walk: Walk, began: float | None = None) -> "Found":
        return cls(walk, 0, len(walk) - 1, 0.0, float(walk.elapsed[-1]) + 1 / walk.fps, False, range(len(walk)), began)

    def seconds_shared(self, other: "Found") -> float:
        """For how long both were in view, or 0 where the recordings' times are unknown."""
        if self.began is None or other.began is None:
            return 0.0
        lead = other.began - self.began
        return max(0.0, min(self.end_s, lead + other.end_s) - max(self.start_s, lead + other.start_s))
