"""Refusals that masks and clouds share."""

import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tcfdnet.errors import TcfdnetError
from tcfdnet.limits import MAX_FRAMES, MAX_IMAGE_PIXELS, MAX_POINTS_PER_FRAME, MAX_WALK_BYTES

MIN_FRAMES = 5
# After this many frames we look at what has been read, so that a long recording is not loaded to be refused.
EARLY_LOOKS = (4, 32, 256)


class WholeSceneError(TcfdnetError):
    """A recording was given where one person's walk belongs."""

    def __init__(self, name: str, evidence: str) -> None:
        super().__init__(
            f"{name} is not one person's walk: {evidence}. "
            "To cut a recording into walks, run: tcfdnet extract RECORDING --out DIR"
        )


class NoWalkerError(TcfdnetError):
    """Everything was read, but nobody in it walks in full view."""


def checked_fps(fps: float, name: str) -> float:
    if not (isinstance(fps, Real) and math.isfinite(fps) and fps > 0):
        raise TcfdnetError(f"{name}: the frame rate must be a positive number, not {fps}.")
    return fps


def checked_stature(stature: float | None, name: str) -> float | None:
    if stature is not None and not (isinstance(stature, Real) and 0.5 <= float(stature) <= 2.75):
        raise TcfdnetError(f"{name}: the stature must be in metres, from 0.5 to 2.75, not {stature!r}.")
    return None if stature is None else float(stature)


def refuse_too_many_frames(count: int, name: str) -> None:
    if count > MAX_FRAMES:
        raise TcfdnetError(f"{name} has more than the limit of {MAX_FRAMES:,} frames for a walk.")


def refuse_too_many_pixels(height: int, width: int, name: str) -> None:
    if height * width > MAX_IMAGE_PIXELS:
        raise TcfdnetError(f"{name} is {width} x {height}; the limit is {MAX_IMAGE_PIXELS:,} pixels a frame.")


def refuse_too_many_points(count: int, name: str) -> None:
    if count > MAX_POINTS_PER_FRAME:
        raise TcfdnetError(f"{name} has {count:,} points in a scan; the limit is {MAX_POINTS_PER_FRAME:,}.")


def refuse_too_many_bytes(size: int, name: str) -> None:
    if size > MAX_WALK_BYTES:
        raise TcfdnetError(f"{name} expands to more than the limit of {MAX_WALK_BYTES // 2**30} GiB.")


def refuse_too_short(usable: int, total: int, name: str) -> None:
    if total == 0:
        raise TcfdnetError(f"{name} is empty: it has no frames.")
    if usable == 0:
        raise NoWalkerError(f"{name} shows nobody: all {total} frames are blank.")
    if usable < MIN_FRAMES:
        raise TcfdnetError(
            f"{name} is too short: only {usable} of its {total} frames show a person. "
            "A walk of one second and eight frames is always long enough."
        )


def arrays_of(frames: Iterable[ArrayLike], name: str) -> Iterator[np.ndarray]:
    """Each frame as an array of numbers, for as long as the walk stays within the limit on frames."""
    if isinstance(frames, str | bytes) or not np.iterable(frames):
        raise TcfdnetError(f"{name} must be arrays, one a frame. To read a path, call tcfdnet.read_walk.")
    if isinstance(frames, Sized):
        refuse_too_many_frames(len(frames), name)
    for count, frame in enumerate(frames, start=1):
        refuse_too_many_frames(count, name)
        try:
            array = np.asarray(frame)
        except (ValueError, TypeError) as error:
            raise TcfdnetError(f"{name}: frame {count} is not a rectangular array.") from error
        if array.dtype.kind not in "biuf" and not array.dtype.names:
            raise TcfdnetError(f"{name}: frame {count} holds {array.dtype} values, not numbers.")
        yield array


def spread_sample(frames: Sequence[Any] | np.ndarray, count: int) -> list[Any]:
    """Up to `count` frames, evenly spaced."""
    return [frames[i] for i in np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(int)]
