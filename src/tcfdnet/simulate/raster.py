"""One depth-buffer rasteriser for both sensors, which differ only in how they project."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath=True)
def rasterise(columns: np.ndarray, rows: np.ndarray, depths: np.ndarray, faces: np.ndarray, image: np.ndarray) -> None:
    """Draw triangles into `image`, keeping the least depth at each whole (row, column) position."""
    height, width = image.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ab_x, ab_y, ac_x, ac_y = (
            columns[b] - columns[a],
            rows[b] - rows[a],
            columns[c] - columns[a],
            rows[c] - rows[a],
        )
        area = ab_x * ac_y - ab_y * ac_x
        if area > -1e-12:  # it faces away
            continue
        top = max(int(np.ceil(min(rows[a], rows[b], rows[c]))), 0)
        bottom = min(int(np.floor(max(rows[a], rows[b], rows[c]))), height - 1)
        left = max(int(np.ceil(min(columns[a], columns[b], columns[c]))), 0)
        right = min(int(np.floor(max(columns[a], columns[b], columns[c]))), width - 1)
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                x, y = column - columns[a], row - rows[a]
                toward_b, toward_c = (x * ac_y - y * ac_x) / area, (y * ab_x - x * ab_y) / area
                if min(toward_b, toward_c, 1 - toward_b - toward_c) >= 0:
                    depth = depths[a] + toward_b * (depths[b] - depths[a]) + toward_c * (depths[c] - depths[a])
                    image[row, column] = min(image[row, column], depth)
