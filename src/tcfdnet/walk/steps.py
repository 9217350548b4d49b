"""Whether a walk's steps come at a rate that people walk at. If not, its frame rate is wrong."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tcfdnet.walk import Form, Walk
from tcfdnet.walk.cutouts import Masks

USUAL_STEP_S = 0.55
QUICKEST_STEP_S, SLOWEST_STEP_S = 0.3, 1.6  # a runner's, and beyond a stride that is taken for a step
COMMON_RATES = np.array([5, 10, 15, 20, 25, 30, 50, 60, 120, 240])
MOST_FRAMES, FEWEST_FRAMES, FEWEST_STEPS = 150, 14, 2.5
BANDS = 8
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
    shown = [(time, spreads) for time, spreads in zip(opening.elapsed, _spreads(opening), strict=True) if len(spreads)]
    if len(shown) < FEWEST_FRAMES:
        return None
    times, spreads = map(np.array, zip(*shown, strict=True))
    longest, shortest = len(times) / walk.fps / FEWEST_STEPS, 2.5 / walk.fps
    trend = np.vander((times - times.mean()) / np.ptp(times), 3)
    change = spreads - trend @ np.linalg.lstsq(trend, spreads)[0]
    periods = 1 / np.linspace(1 / longest, 1 / shortest, 3 * len(times))
    power = (np.abs(np.exp(2j * np.pi * times / periods[:, None]) @ change) ** 2).sum(axis=1)
    best = power.argmax()
    share = 2 * power[best] / len(times) / max((change**2).sum(), 1e-9)
    return float(periods[best]) if share > CLEAR + 2 / len(times) and best > 0 else None


def _spreads(walk: Walk) -> Iterator[np.ndarray]:
    """For each frame, how wide the body is in each band of its height. Left and right steps look alike in this."""
    if walk.form is Form.CLOUDS:
        return (_by_band(scan[:, 2], scan[:, :2]) for scan in walk.frames)
    if walk.form is Form.DEPTH_IMAGES:
        return (_of_mask(image.max(axis=2)) for image in walk.frames)
    return map(_of_mask, walk.frames.crops() if isinstance(walk.frames, Masks) else walk.frames)


def _of_mask(mask: np.ndarray) -> np.ndarray:
    step = max(len(mask) // 48, 1)
    rows, columns = np.nonzero(mask[::step, ::step])
    return _by_band(rows, columns[:, None])


def _by_band(heights: np.ndarray, across: np.ndarray) -> np.ndarray:
    if len(heights) < 3 * BANDS or not (height := np.ptp(heights)):
        return np.empty(0)
    bands = np.minimum((heights - heights.min()) * BANDS // height, BANDS - 1).astype(int)
    squares = ((across - across.mean(axis=0)) ** 2).sum(axis=1)
    return np.sqrt(np.bincount(bands, squares, BANDS) / np.bincount(bands, minlength=BANDS).clip(1)) / height
