"""A LiDAR image that looks alike at any range and beam count. Not in the paper.

Each point covers the cell that its beam stands for, so the gaps between beams close. The three channels
are coverage (a silhouette), depth from the body's middle, and stature in metres, each times coverage.
"""

import numpy as np
from numba import njit

from tcfdnet.preprocess.rendition import SIZE

DEPTH_SPAN = 0.5  # of stature, from the darkest depth to the brightest
STATURE_SPAN = (1.0, 2.2)  # metres, likewise
NEIGHBOURING_SECONDS = 1.0
FALLBACK_STEP = np.radians(0.2)


def relief_images(clouds: list[np.ndarray], fps: float) -> list[np.ndarray]:
    """Map clouds that face the canvas (`face_canvas`) to uint8 (64, 64, 3) images."""
    # Per point: the slope to the right, the slope upward, and the distance ahead.
    rays = [np.stack([y / ahead, z / ahead, ahead]) for x, y, z in (c.T for c in clouds) for ahead in [(-x).clip(0.05)]]
    step_across, step_up = beam_steps(rays)
    ranges = np.array([ray[2].mean() for ray in rays])
    reach = round(NEIGHBOURING_SECONDS * fps)
    tops = _true_end(np.array([ray[1].max() for ray in rays]) * ranges, step_up * ranges, reach)
    bottoms = -_true_end(np.array([-ray[1].min() for ray in rays]) * ranges, step_up * ranges, reach)
    return [
        _cover(ray, step_across, step_up, distance, top, max(top - bottom, 0.1))
        for ray, distance, top, bottom in zip(rays, ranges, tops, bottoms, strict=True)
    ]


def beam_steps(rays: list[np.ndarray]) -> tuple[float, float]:
    """The usual angle from a return to the next one across, and the next one up, read from a few scans.

    Measuring neighbours, rather than finding rows, also suits tilted and non-repeating scanners.
    """
    scans = [rays[index] for index in sorted({0, len(rays) // 2, len(rays) - 1})]
    gaps = np.concatenate([_neighbour_gaps(ray[0], ray[1]) for ray in scans], axis=1)
    across, up = (np.median(found) if len(found := gap[np.isfinite(gap)]) else FALLBACK_STEP for gap in gaps)
    return float(across), float(up)


@njit(cache=True, nogil=True)
def _neighbour_gaps(across: np.ndarray, up: np.ndarray) -> np.ndarray:
    gaps = np.full((2, 24), np.inf)
    # Sampling by height keeps the result free of the points' order.
    order = np.argsort(up + 1e-3 * across)
    for sample in range(24):
        point = order[(2 * sample + 1) * len(order) // 48]
        for other in range(len(up)):
            sideways, upward = abs(across[other] - across[point]), abs(up[other] - up[point])
            if sideways + upward < 3e-4:  # the point itself, or a second return of its beam
                continue
            if upward < 0.6 * sideways:
                gaps[0, sample] = min(gaps[0, sample], sideways)
            elif sideways < 0.6 * upward:
                gaps[1, sample] = min(gaps[1, sample], upward)
    return gaps


@njit(cache=True, nogil=True)
def _true_end(seen: np.ndarray, spacing: np.ndarray, reach: int) -> np.ndarray:
    """The body ends within one beam of its last return. Nearby scans, whose beams fall elsewhere, narrow that."""
    ends = np.empty_like(seen)
    beyond = seen + spacing
    for scan in range(len(seen)):
        first, last = max(scan - reach, 0), scan + reach + 1
        estimate = (seen[first:last].max() + beyond[first:last].min()) / 2
        ends[scan] = min(max(estimate, seen[scan]), beyond[scan])
    return ends


@njit(cache=True, nogil=True)
def _cover(
    ray: np.ndarray, step_across: float, step_up: float, distance: float, top: float, stature: float
) -> np.ndarray:
    zoom = SIZE * distance / stature
    half_width, half_height = step_across * zoom / 2, step_up * zoom / 2
    middle = np.median(ray[0])
    area, nearness = np.zeros((SIZE, SIZE)), np.zeros((SIZE, SIZE))
    for point in range(ray.shape[1]):
        u = SIZE / 2 + 0.5 + (ray[0, point] - middle) * zoom
        v = (top / distance - ray[1, point]) * zoom
        near = min(max(0.5 + (distance - ray[2, point]) / (DEPTH_SPAN * stature), 0.0), 1.0)
        for i in range(max(int(v - half_height), 0), min(int(np.ceil(v + half_height)), SIZE)):
            rows = min(v + half_height, i + 1) - max(v - half_height, i)
            for j in range(max(int(u - half_width), 0), min(int(np.ceil(u + half_width)), SIZE)):
                overlap = rows * (min(u + half_width, j + 1) - max(u - half_width, j))
                area[i, j] += overlap
                nearness[i, j] += overlap * near
    tallness = min(max((stature - STATURE_SPAN[0]) / (STATURE_SPAN[1] - STATURE_SPAN[0]), 0.0), 1.0)
    image = np.zeros((SIZE, SIZE, 3), np.uint8)
    for i in range(SIZE):
        for j in range(SIZE):
            if area[i, j] > 0:
                coverage = 255 * min(area[i, j], 1.0)
                image[i, j, 0] = coverage + 0.5
                image[i, j, 1] = coverage * nearness[i, j] / area[i, j] + 0.5
                image[i, j, 2] = coverage * tallness + 0.5
    return image
