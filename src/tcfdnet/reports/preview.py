"""Strips of a walk's frames, to check by eye that it is one whole person."""

import cv2
import numpy as np

from tcfdnet.preprocess import pictures_of
from tcfdnet.walk import Walk
from tcfdnet.walk.checks import spread_sample

PREVIEW_FRAMES = 12


def film_strip(pictures: np.ndarray, count: int, zoom: int = 1) -> bytes:
    """A PNG of up to `count` evenly spaced frames of uint8 RGB (T, H, W, 3), side by side."""
    strip = np.hstack(spread_sample(pictures, count))[..., ::-1]
    return cv2.imencode(".png", cv2.resize(strip, None, fx=zoom, fy=zoom))[1].tobytes()


def preview_png(walk: Walk) -> bytes:
    shown = [number for number, frame in enumerate(walk.frames) if frame.any()]
    return film_strip(pictures_of(walk.take(spread_sample(shown, PREVIEW_FRAMES))), PREVIEW_FRAMES, zoom=2)
