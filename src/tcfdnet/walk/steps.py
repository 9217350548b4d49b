"""Whether a walk's steps come at a rate that people walk at. If not, its frame rate is wrong."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tcfdnet.walk import Form, Walk
from tcfdnet.walk.cutouts import Masks

USUAL_STEP_S = 0.55
QUICKEST_STEP_S, SLOWEST_STEP_S = 0.3, 1.6  # a runner's, and beyond a stride that is taken for a step
COMMON_RATES = np.array([5, 10, 15, 20, 25, 30, 50, 60, 120, 240])
MOST_FRAMES, FEWEST_FRAMES, FEWEST_STEPS = 150, 14, 2.5
BANDS, COLUMNS = 8, 24
CLEAR = 0.27  # the share of the change in shape that must repeat


class OddCadence(NamedTuple):
    """A walk that clearly steps quicker or slower than anyone does."""

    finding: str
    likely_fps: int

    def __str__(self) -> str:
        return f"{self.finding} Set its true rate, which is near --fps {self.likely_fps}."


def odd_cadence(walk: Walk) -> OddCadence | None:
    step = step_seconds(walk)
    if step is None or QUICKEST_STEP_S <= step <= SLOWEST_STEP_S:
        return None
    return OddCadence(
        f"At {walk.fps:g} frames a second, {walk.name} takes {60 / step:.0f} steps a minute, "
        f"where people take about {60 / USUAL_STEP_S:.0f}.",
        int(COMMON_RATES[np.abs(np.log(COMMON_RATES / (walk.fps * step / USUAL_STEP_S))).argmin()]),
    )


def step_seconds(walk: Walk) -> float | None:
    """The period at which the body spreads and closes, at any rate that the frames can show. None if it is unclear."""
    opening = walk.take(slice(MOST_FRAMES))
    shown, spreads = _of_scans(opening.frames) if walk.form is Form.CLOUDS else _of_masks(_crops(opening))
    times = opening.elapsed[shown]
    if len(times) < FEWEST_FRAMES:
        return None
    longest, shortest = len(times) / walk.fps / FEWEST_STEPS, 2.5 / walk.fps
    trend = np.vander((times - times.mean()) / np.ptp(times), 3)
    change = spreads - trend @ np.linalg.lstsq(trend, spreads)[0]
    periods = 1 / np.linspace(1 / longest, 1 / shortest, 2 * len(times))
    angles = (2 * np.pi * times / periods[:, None]).astype(np.float32)
    power = ((np.cos(angles) @ change) ** 2 + (np.sin(angles) @ change) ** 2).sum(axis=1)
    best = power.argmax()
    # A limp or a ragged mask can make half a step the stronger beat.
    slower = np.abs(periods / periods[best] - 2) < 0.2
    if periods[best] < QUICKEST_STEP_S and power[slower].max(initial=0) > 0.5 * power[best]:
        return None
    share = 2 * power[best] / len(times) / max((change**2).sum(), 1e-9)
    return float(periods[best]) if share > CLEAR + 2 / len(times) and best > 0 else None


def _crops(walk: Walk) -> Iterator[np.ndarray]:
    if isinstance(walk.frames, Masks):
        return walk.frames.crops()
    return (frame.max(axis=2) if frame.ndim == 3 else frame for frame in walk.frames)


def _of_masks(crops: Iterator[np.ndarray]) -> tuple[list[int], np.ndarray]:
    """The frames that show a body, and how wide it is in each band of its height: the same for a left or right step."""
    import cv2

    shown, small, shapes = [], [], []
    for number, crop in enumerate(crops):
        if len(crop) >= BANDS:
            shown.append(number)
            small.append(cv2.resize(crop, (COLUMNS, 4 * BANDS)))
            shapes.append(crop.shape[1] / len(crop))
    bands = np.array(small, np.float32).reshape(-1, BANDS, 4, COLUMNS).sum(axis=2) + 1e-3
    across = np.arange(COLUMNS) / COLUMNS
    offsets = across - (bands.sum(axis=1) @ across / bands.sum(axis=(1, 2)))[:, None, None]
    return shown, np.sqrt((bands * offsets**2).sum(axis=2) / bands.sum(axis=2)) * np.array(shapes)[:, None]


def _of_scans(scans: Sequence[np.ndarray]) -> tuple[list[int], np.ndarray]:
    """Likewise."""
    shown = [number for number, scan in enumerate(scans) if len(scan) >= 3 * BANDS]
    if not shown:
        return [], np.empty((0, BANDS))
    counts = np.array([len(scans[number]) for number in shown])
    (x, y, z), starts = np.concatenate([scans[number] for number in shown]).T.copy(), np.cumsum(counts) - counts
    low = np.minimum.reduceat(z, starts)
    heights = np.maximum.reduceat(z, starts) - low + 1e-3
    bands = ((z - low.repeat(counts)) * (BANDS / heights).repeat(counts)).astype(int)
    bands += (np.arange(len(shown)) * BANDS).repeat(counts)
    squares = sum((axis - (np.add.reduceat(axis, starts) / counts).repeat(counts)) ** 2 for axis in (x, y))
    sums, filled = (np.bincount(bands, weights, len(shown) * BANDS) for weights in (squares, None))
    return shown, np.sqrt(sums / filled.clip(1))[: len(shown) * BANDS].reshape(-1, BANDS) / heights[:, None]
