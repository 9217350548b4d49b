"""A camera's first empty scene, from opening frames that may all have someone in them."""

import cv2
import numpy as np

from tcfdnet.extract.background import changes, small_copy

ROWS_IN_CACHE = 24
GLIMPSE = 44  # grey levels from the guess, within which a pixel of a sample is taken for the scene


def first_scene(samples: list[np.ndarray]) -> np.ndarray:
    strips = range(0, len(samples[0]), ROWS_IN_CACHE)
    scene = np.concatenate([_median([sample[top : top + ROWS_IN_CACHE] for sample in samples]) for top in strips])
    _paint_out_lingerers(scene, samples)
    return scene


def _median(samples: list[np.ndarray]) -> np.ndarray:
    """Found bit by bit, which for bytes is quicker than sorting."""
    median = np.zeros_like(samples[0])
    for bit in range(7, -1, -1):
        trial, above = median | np.uint8(1 << bit), np.zeros_like(median)
        for sample in samples:
            above += (sample >= trial).view(np.uint8)
        median |= (above > len(samples) // 2).view(np.uint8) * np.uint8(1 << bit)
    return median


def _paint_out_lingerers(scene: np.ndarray, samples: list[np.ndarray]) -> None:
    """Guess the scene behind someone who never leaves their pixels, as when walking straight at the lens."""
    small, size, around = small_copy(scene), scene.shape[1::-1], np.ones((3, 3), np.uint8)
    changed = np.array([cv2.medianBlur(changes(small_copy(sample), small), 3) for sample in samples])
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(changed.max(axis=0), around, iterations=2))
    for label in range(1, count):
        (width, height), swept = stats[label, 2:4], labels == label
        if height < 20 or not 0.15 * height < width < 0.7 * height:
            continue
        if np.mean(np.count_nonzero(changed[:, swept], axis=1) > 0.003 * height**2) > 0.8:
            hull = cv2.fillConvexPoly(
                np.zeros_like(changed[0]), cv2.convexHull(cv2.findNonZero(swept.view(np.uint8))), 255
            )
            inside = cv2.resize(hull, size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
            guess = cv2.resize(cv2.inpaint(small, hull, 3, cv2.INPAINT_TELEA), size)[inside]
            # A glimpse of the real scene beats the guess that it resembles.
            glimpses = np.array([guess, *(sample[inside] for sample in samples)])
            errors = np.array([cv2.absdiff(each, guess).max(axis=1) for each in glimpses])
            errors[0] = GLIMPSE
            scene[inside] = glimpses[errors.argmin(axis=0), np.arange(len(guess))]
