"""A camera's portrait: masks made upright, centred on the trunk, and averaged by phase. Not in the paper.

Its pictures are the mean mask, the mean with each row filled between its ends, four stances, and how much each
pixel differs from one step to the next.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tcfdnet.preprocess.cadence import find_cadence, stance_weights
from tcfdnet.preprocess.portrait import Measures, portrait, stretches
from tcfdnet.preprocess.rendition import SIZE
from tcfdnet.walk.cutouts import Masks

MIN_AREA = 30
TALLEST = 2 * SIZE  # pixels; a taller mask is shrunk first, so that no detail falls between samples
LEAN_SECONDS = 0.7  # long enough to average over a stride, and short enough to follow a wide lens
HEIGHT_SLACK = 0.1
TRUNK = slice(2, 36)
COLUMNS = np.arange(SIZE, dtype=np.float32)


class _Figure(NamedTuple):
    mask: np.ndarray
    edge: np.ndarray  # (points, 2), x and y from the centre
    centre: np.ndarray
    lean: float  # radians
    shrink: int


def outline_portraits(masks: Sequence[np.ndarray], times: np.ndarray, stature: float | None) -> Iterator[np.ndarray]:
    for part in stretches(times):
        own = masks[part]
        found = zip(times[part], map(_figure, own.crops() if isinstance(own, Masks) else own), strict=True)
        if seen := [(time, figure) for time, figure in found if figure]:
            seconds, figures = zip(*seen, strict=True)
            yield _portrait(*_upright(figures, np.array(seconds)), stature)


def _figure(mask: np.ndarray) -> _Figure | None:
    """The largest piece of a mask, with those that lie above, below or close beside it."""
    left, top, width, height = cv2.boundingRect(mask) if mask.size else (0, 0, 0, 0)
    if width * height < MIN_AREA:
        return None
    mask = mask[top : top + height, left : left + width]
    pieces = list(cv2.findContours((mask > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    if len(pieces) > 1:
        pieces, strays = _of_one_body(pieces)
        mask = cv2.drawContours(mask.copy(), strays, -1, 0, cv2.FILLED) if strays else mask
    if not pieces:
        return None
    edge: np.ndarray = np.concatenate(pieces)[:, 0].astype(np.float32)
    if (shrink := int(np.ptp(edge[:, 1])) // TALLEST + 1) > 1 and min(mask.shape) >= shrink:
        mask = cv2.resize(mask, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        edge = (edge + 0.5) / shrink - 0.5
    moments = cv2.moments(mask)
    if moments["m00"] * shrink**2 < 255 * MIN_AREA:
        return None
    centre = np.array([moments["m10"], moments["m01"]], np.float32) / moments["m00"]
    return _Figure(
        mask, edge - centre, centre, np.arctan2(2 * moments["mu11"], moments["mu02"] - moments["mu20"]) / 2, shrink
    )


def _of_one_body(pieces: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Pieces join the body from the largest down, so that a torn one is whole before specks are judged."""
    boxes = [cv2.boundingRect(piece) for piece in pieces]
    order = sorted(range(len(pieces)), key=lambda index: -boxes[index][2] * boxes[index][3])
    left, top, width, height = boxes[order[0]]
    right, bottom, largest = left + width, top + height, width * height
    body, strays = [], []
    for index in order:
        x, y, width, height = boxes[index]
        size = (width * height / largest) ** 0.5
        beside, beyond = max(left - x - width, x - right), max(top - y - height, y - bottom)
        if beside <= 0.4 * size * (bottom - top) and beyond <= 1.2 * size * (bottom - top):
            body.append(pieces[index])
            if size > 0.1:
                top, bottom = min(top, y), max(bottom, y + height)
        else:
            strays.append(pieces[index])
    return body, strays


def _upright(figures: Sequence[_Figure], times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frames (n, 64, 64) and their times, without those that have lost or gained a part."""
    nearness = np.exp(-0.5 * ((times[:, None] - times) / LEAN_SECONDS) ** 2)
    leans = np.array([figure.lean for figure in figures])
    leans = leans.clip(np.median(leans) - 0.2, np.median(leans) + 0.2)
    leans = (nearness @ leans / nearness.sum(axis=1)).clip(-0.6, 0.6)
    sines, cosines = np.sin(leans), np.cos(leans)
    along = [figure.edge @ (sine, cosine) for figure, sine, cosine in zip(figures, sines, cosines, strict=True)]
    tops, bottoms = np.array([(rows.min() - 0.5, rows.max() + 0.5) for rows in along]).T
    scales = (bottoms - tops) / SIZE
    # From a frame's pixels to the mask's.
    maps = np.zeros((len(figures), 2, 3))
    maps[:, :, :2] = scales[:, None, None] * np.array([[cosines, sines], [-sines, cosines]]).transpose(2, 0, 1)
    corners = np.stack([np.full(len(tops), -SIZE / 2), tops / scales + 0.5], axis=1)
    maps[:, :, 2] = [figure.centre for figure in figures] + (maps[:, :, :2] @ corners[..., None])[..., 0]

    def drawn() -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.stack(
            [cv2.warpAffine(f.mask, m, (SIZE, SIZE), flags=flags) for f, m in zip(figures, maps, strict=True)]
        )

    maps[:, :, 2] += maps[:, :, 0] * (_trunk_middles(drawn()) - SIZE / 2)[:, None]
    usual = _usual_heights(scales * [figure.shrink for figure in figures], times)
    return drawn()[usual], times[usual]


def _usual_heights(heights: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Which frames are about as tall as those around them. All of them, if that would leave few."""
    around = np.abs(times[:, None] - times) <= 0.5
    ordered = np.sort(np.where(around, heights, np.inf), axis=1)
    medians = ordered[np.arange(len(times)), around.sum(axis=1) // 2]
    usual = np.abs(heights / medians - 1) < HEIGHT_SLACK
    return usual | (usual.mean() < 0.5)


def _row_ends(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's first and last lit column, and whether it has one."""
    lit = frames > 100
    first = lit.argmax(axis=2)
    return first, SIZE - 1 - lit[..., ::-1].argmax(axis=2), np.take_along_axis(lit, first[..., None], 2)[..., 0]


def _trunk_middles(frames: np.ndarray) -> np.ndarray:
    """From the rows' ends, which holes do not move, and with the rows of a swinging arm held back."""
    first, last, lit = _row_ends(frames[:, TRUNK])
    middles = np.where(lit, (first + last) / 2, SIZE / 2)
    typical = np.median(middles, axis=1, keepdims=True)
    return middles.clip(typical - 1.5, typical + 1.5).mean(axis=1)


def _portrait(frames: np.ndarray, times: np.ndarray, stature: float | None) -> np.ndarray:
    first, last, lit = _row_ends(frames)
    filled = (first[..., None] <= COLUMNS) & (last[..., None] >= COLUMNS) & lit[..., None]
    pixels = frames.reshape(len(frames), -1).astype(np.float32)
    coarse = cv2.resize(pixels.reshape(-1, SIZE), None, fx=0.5, fy=0.25, interpolation=cv2.INTER_AREA)
    coarse = coarse.reshape(len(frames), -1)
    cadence = find_cadence(coarse / np.sqrt(coarse.std(axis=0) + 8), times)
    spread = ((last - first) * lit)[:, 44:61].sum(axis=1)
    mean = pixels.mean(axis=0)
    angles = 2 * np.pi * times / cadence.stride_s
    swing = np.array([np.cos(angles), np.sin(angles)], np.float32) @ (pixels - mean) * (3 / len(frames))
    stances = stance_weights(spread, times, cadence.stride_s) @ pixels
    pictures = np.vstack([mean, 255 * filled.mean(axis=0, dtype=np.float32).ravel(), np.hypot(*swing), stances])
    measures = Measures(cadence.stride_s, cadence.regularity, times[-1] - times[0], stature or 0)
    return portrait(pictures.reshape(-1, SIZE, SIZE), measures)
