"""The benchmarks' depth image: points painted as jet-coloured discs on an angular canvas, then aligned."""

from functools import cache

import cv2
import numpy as np
from numba import njit

from tcfdnet.preprocess.rendition import SIZE
from tcfdnet.preprocess.silhouette import BLANK_SUM, cut_around, median_column

ROWS, COLUMNS = 154, 1444
COLUMNS_PER_DEGREE, ROWS_PER_DEGREE = 0.77 / 0.19188, 0.77 / 0.2
LOWEST_ELEVATION = -25
DISC_RADIUS = 25 / 36
SUBPIXELS = 128
JET_KNOTS = (
    ((0, 0.35, 0.66, 0.89, 1), (0, 0, 1, 1, 0.5)),
    ((0, 0.125, 0.375, 0.64, 0.91, 1), (0, 0, 1, 1, 0, 0)),
    ((0, 0.11, 0.34, 0.65, 1), (0.5, 1, 1, 0, 0)),
)
JET = np.stack([np.rint(255 * np.interp(np.arange(256) / 255, *knots)) for knots in JET_KNOTS], 1).astype(int)


def face_canvas(points: np.ndarray) -> np.ndarray:
    """Turn a cloud about z to the canvas centre (-x), which removes its bearing and avoids the seam."""
    points = np.asarray(points, np.float64)
    x, y, _ = np.ones(len(points)) @ points
    bearing = np.arctan2(y, -x)
    cos, sin = np.cos(bearing), np.sin(bearing)
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def far_to_near(points: np.ndarray) -> np.ndarray:
    """One fixed order, in which near points cover far ones. Height, then side, settles equal ranges."""
    x, y, z = points.T
    return points[np.argsort(-(x * x + y * y) + 1e-4 * z + 1e-7 * y)]


def depth_image(points: np.ndarray) -> np.ndarray:
    """Project (N, 3) points, painted in the order given, to uint8 RGB (64, 64, 3)."""
    canvas, (top, bottom, left, right), total = paint_canvas(points)
    if total == 0:
        return np.zeros((SIZE, SIZE, 3), np.uint8)
    # The benchmarks' crop leaves out the last lit row.
    rows = canvas[top : max(bottom, top + 1)] if total > BLANK_SUM else canvas
    zoom = int(SIZE * (COLUMNS / len(rows))) / COLUMNS
    # Resizing only the lit part is far quicker. It samples the same places as resizing the whole canvas
    # if it starts at a column that lands on a pixel boundary.
    starts = np.arange(max(left - 3, 1)) * zoom
    start = np.flatnonzero(np.abs(starts - np.rint(starts)) < 0.004)[-1]
    scaled = cv2.resize(rows[:, start : right + 6], None, fx=zoom, fy=SIZE / len(rows), interpolation=cv2.INTER_CUBIC)
    return cut_around(scaled, median_column(scaled))


def paint_canvas(points: np.ndarray) -> tuple[np.ndarray, tuple[int, int, int, int], int]:
    """The canvas, its first and last lit row and column, and the sum of its values."""
    canvas = np.zeros((ROWS, COLUMNS, 3), np.uint8)
    x, y, z = np.asarray(points, np.float64).reshape(-1, 3).T
    if len(x) == 0:
        return canvas, (0, 0, 0, 0), 0
    ranges = np.sqrt(x * x + y * y)
    u = COLUMNS_PER_DEGREE * (np.degrees(np.arctan2(y, -x)) + 180)
    v = ROWS - ROWS_PER_DEGREE * (np.degrees(np.arctan2(z, ranges)) - LOWEST_ELEVATION)
    nearness = (ranges.max() - ranges) / (np.ptp(ranges) or 1)
    colours = JET[np.minimum(256 * nearness, 255).astype(int)]
    return canvas, *_paint(canvas, u, v, colours, _disc_opacity())


@cache
def _disc_opacity() -> np.ndarray:
    """For each place of a disc's centre within a pixel, the opacity (0-255) of the 3x3 pixels around it."""
    radius = DISC_RADIUS
    edges = np.clip(np.arange(-1, 3) - (np.arange(SUBPIXELS)[:, None] + 0.5) / SUBPIXELS, -radius, radius)
    y, x = edges[:, None, :, None], edges[None, :, None, :]

    def under_arc(reach: np.ndarray) -> np.ndarray:
        return (reach * np.sqrt(radius**2 - reach**2) + radius**2 * np.arcsin(reach / radius)) / 2

    # The signed area of the disc between its centre and each pixel corner.
    flat = np.minimum(np.abs(x), np.sqrt(radius**2 - y**2))
    to_corner = np.sign(x * y) * (flat * np.abs(y) + under_arc(np.abs(x)) - under_arc(flat))
    area = np.diff(np.diff(to_corner, axis=2), axis=3)
    return np.clip(256 * area, 0, 255).astype(np.uint8)


@njit(cache=True, nogil=True)
def _paint(
    canvas: np.ndarray, u: np.ndarray, v: np.ndarray, colours: np.ndarray, opacity: np.ndarray
) -> tuple[tuple[int, int, int, int], int]:
    top, bottom, left, right, total = ROWS, 0, COLUMNS, 0, 0
    for point in range(len(u)):
        row, column = int(np.floor(v[point])), int(np.floor(u[point]))
        disc = opacity[int((v[point] - row) * SUBPIXELS), int((u[point] - column) * SUBPIXELS)]
        # Row 0 and column 0 stay black.
        for i in range(max(row - 1, 1), min(row + 2, ROWS)):
            for j in range(max(column - 1, 1), min(column + 2, COLUMNS)):
                weight, lit = np.int64(disc[i - row + 1, j - column + 1]), 0
                for channel in range(3):
                    old = np.int64(canvas[i, j, channel])
                    new = (old * (255 - weight) + weight * colours[point, channel]) // 255
                    canvas[i, j, channel] = new
                    total += new - old
                    lit += new
                if lit:
                    top, bottom, left, right = min(top, i), max(bottom, i), min(left, j), max(right, j)
    return (top, bottom, left, right), total
