"""Silhouette alignment, as the gait benchmarks do it: full height, centred on the median column."""

import cv2
import numpy as np

from tcfdnet.preprocess.rendition import SIZE

BLANK_SUM = 10_000


def align_silhouette(mask: np.ndarray) -> np.ndarray | None:
    """Map an 8-bit grey mask of any size to uint8 (64, 64), or to `None` for a frame to drop."""
    mask = np.ascontiguousarray(mask, np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    rows = mask[top : top + height]
    if height == 0 or cv2.sumElems(rows[:, left : left + width])[0] <= BLANK_SUM:
        return None
    scaled_width = int(SIZE * (mask.shape[1] / height))
    if scaled_width == 0:
        return None
    scaled = cv2.resize(rows, (scaled_width, SIZE), interpolation=cv2.INTER_CUBIC)
    centre = median_column(scaled)
    return cut_around(scaled, centre) if centre else None


def median_column(image: np.ndarray) -> int:
    """The first column at which the running sum passes half the total; 0 for a black image."""
    running = cv2.reduce(image.reshape(SIZE, -1), 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S).cumsum()
    channels = image.size // (SIZE * image.shape[1])
    return int((2 * running > running[-1]).argmax()) // channels


def cut_around(image: np.ndarray, centre: int) -> np.ndarray:
    """Columns `centre - 32` to `centre + 31`, black where they lie outside the image."""
    left = centre - SIZE // 2
    inside = image[:, max(left, 0) : left + SIZE]
    window = np.zeros((SIZE, SIZE, *image.shape[2:]), np.uint8)
    window[:, max(-left, 0) :][:, : inside.shape[1]] = inside
    return window
