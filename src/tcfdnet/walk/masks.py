"""Masks as people save them, to one white person on black, or to the reason why not."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tcfdnet.errors import TcfdnetError
from tcfdnet.walk.checks import (
    EARLY_LOOKS,
    WholeSceneError,
    arrays_of,
    refuse_too_many_bytes,
    refuse_too_many_pixels,
    refuse_too_short,
    spread_sample,
)

MIN_PIXELS = 40  # the benchmarks drop a frame with fewer
FAINT = 32  # less contrast than this is codec residue
LONGEST_ABSENCE_S = 3.0


def clean_masks(masks: Iterable[ArrayLike], fps: float, name: str) -> tuple[list[np.ndarray], bool]:
    """uint8 masks, and whether they are the benchmarks' aligned silhouettes, which keep their grey edges."""
    frames, size = [], 0
    for mask in arrays_of(masks, name):
        frames.append(grey_levels(mask, name))
        size += frames[-1].nbytes
        refuse_too_many_bytes(size, name)
        if len(frames) in EARLY_LOOKS and cv2.minMaxLoc(frames[-1])[1] > FAINT:
            _refuse_photos(frames[-3:], name)
    ranges = np.array([cv2.minMaxLoc(frame)[:2] for frame in frames]).reshape(-1, 2)
    contrast = ranges[:, 1] - ranges[:, 0]
    drawn = [frame for frame, span in zip(frames, contrast, strict=True) if span > contrast.max() / 2]
    sample = spread_sample(drawn, 3)
    _refuse_photos(sample, name)
    if sum(map(_is_dark_on_light, sample)) > len(sample) / 2:
        if 1 < ranges.max() < 255 - FAINT:
            raise WholeSceneError(name, "its ground is grey, like a photo's, where a mask's is black")
        raise TcfdnetError(
            f"{name} seems to show a dark person on a light ground, but masks are white on black. "
            "Invert them, or run: tcfdnet extract MASKS --invert --out DIR"
        )

    aligned = bool(drawn) and all(map(_is_aligned, drawn)) and all(f.shape == (64, 64) for f in frames)
    del drawn  # or each frame would be held twice below
    # A faint frame is a mask in its own right, unless compression may have left it there.
    floor = 0 if all(map(_has_two_levels, sample)) else contrast.max() / 2
    rivals = np.zeros(len(frames))
    for index, (frame, (low, high)) in enumerate(zip(frames, ranges, strict=True)):
        if high - low <= floor:
            frames[index] = np.zeros_like(frame)
        elif aligned:
            frames[index] = cv2.convertScaleAbs(frame, alpha=255 / high)
        else:
            frames[index] = cv2.threshold(frame, (low + high) / 2, 255, cv2.THRESH_BINARY)[1]
            rivals[index] = _tidy(frames[index])

    areas = np.array([cv2.countNonZero(frame) for frame in frames])
    seen = np.flatnonzero(areas >= MIN_PIXELS)
    refuse_too_short(len(seen), len(frames), name)
    # Measured against the fuller frames, since what an obstacle leaves of one person can look like two.
    if rivals.any() and np.sum(rivals > 0.16 * np.quantile(areas[seen], 0.9)) > len(seen) / 10:
        raise WholeSceneError(name, "its masks hold several people, like a whole scene")
    if np.diff(seen).max() > max(LONGEST_ABSENCE_S * fps, 30):
        raise WholeSceneError(name, "it is empty for seconds between passes, which may be different people's")
    return frames, aligned


def grey_levels(mask: np.ndarray, name: str) -> np.ndarray:
    """One uint8 channel, whatever the depth and colours of `mask`."""
    if mask.ndim == 3 and mask.shape[0] in (1, 3) and mask.shape[2] > 4:
        mask = np.moveaxis(mask, 0, 2)
    if not (mask.ndim == 2 or (mask.ndim == 3 and mask.shape[2] <= 4)) or mask.size == 0 or mask.dtype.names:
        raise TcfdnetError(f"{name}: masks must be (frames, height, width), but a frame has shape {mask.shape}.")
    if mask.ndim == 2 and mask.shape[1] <= 4:
        raise TcfdnetError(f"{name}: a frame of shape {mask.shape} is points, not a mask. Use Walk.from_points.")
    refuse_too_many_pixels(mask.shape[0], mask.shape[1], name)
    if mask.ndim == 3:
        channels = list(np.moveaxis(mask, 2, 0))
        if len(channels) in (2, 4):
            alpha = channels.pop()
            if alpha.min() != alpha.max():  # a cut-out
                channels = [alpha]
        mask = np.maximum.reduce(channels)
    if mask.dtype == np.uint8:
        return np.ascontiguousarray(mask)
    if mask.dtype == bool:
        return np.ascontiguousarray(mask, np.uint8) * np.uint8(255)
    levels = np.nan_to_num(mask.astype(np.float32), posinf=0, neginf=0)
    peak = float(levels.max())
    white = 1.0 if peak <= 1 else peak
    return np.ascontiguousarray(np.rint(levels.clip(0) * (255 / white)), np.uint8)


def _refuse_photos(sample: list[np.ndarray], name: str) -> None:
    if sum(map(_is_photo, sample)) > len(sample) / 2:
        raise WholeSceneError(name, "its frames have many shades, like photos, where masks have two")


def _has_two_levels(frame: np.ndarray) -> bool:
    return not np.any((frame > frame.min()) & (frame < frame.max()))


def _is_photo(frame: np.ndarray) -> bool:
    """Whether middle tones fill areas of `frame`. In a mask they only line the edges."""
    low, high = cv2.minMaxLoc(frame)[:2]
    margin = 0.15 * (high - low)
    lit = frame > low + margin
    middle = (lit & (frame < high - margin)).view(np.uint8)
    if not middle.any():
        return False
    edge = max(7, len(frame) // 40)
    areas = cv2.erode(middle, np.ones((edge, edge), np.uint8))
    return bool(middle.mean() > 0.4 or np.count_nonzero(areas) > 0.02 * np.count_nonzero(lit))


def _is_dark_on_light(frame: np.ndarray) -> bool:
    border = np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
    return bool(np.mean(border > sum(cv2.minMaxLoc(frame)[:2]) / 2) > 0.65)


def _is_aligned(frame: np.ndarray) -> bool:
    """Whether the body already fills 64 rows and is centred, as `align_silhouette` leaves it."""
    if frame.shape != (64, 64):
        return False
    body = frame * (frame > frame.max() // 8)
    left_half = np.cumsum(body.sum(axis=0)) / body.sum()
    return bool(body[:2].any() and body[-2:].any() and left_half[29] <= 0.5 < left_half[34])


def _tidy(mask: np.ndarray) -> int:
    """Erase far specks, which would set the frame's scale. Return the area of a second figure, or 0."""
    left, top, width, height = cv2.boundingRect(mask)
    view = mask[top : top + height, left : left + width]
    if height == 0 or cv2.connectedComponents(view)[0] <= 2:
        return 0
    _, labels, stats, _ = cv2.connectedComponentsWithStats(view)
    corner, size, area = stats[1:, :2], stats[1:, 2:4], stats[1:, 4]
    body = area.argmax()
    gaps = np.maximum(corner - corner[body] - size[body], corner[body] - corner - size) / size[body, 1]
    specks = (gaps.max(axis=1) > 0.1) & (area < min(0.02 * area[body], (0.06 * size[body, 1]) ** 2))
    if specks.any():
        view[np.r_[False, specks][labels]] = 0
    apart = (gaps[:, 0] > 0.3) | (gaps[:, 1] > 1)
    figures = apart & (size[:, 1] > 1.2 * size[:, 0]) & (size[:, 1] > 0.5 * size[body, 1])
    return int(area[figures].max(initial=0))
