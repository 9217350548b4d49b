"""Boxes in a picture, and the crops that the segmenter sees. A box is its left, top, right and bottom."""

from typing import NamedTuple

import cv2
import numpy as np

HEIGHT, WIDTH = 128, 96
HEADROOM = 0.03  # of a person's height, so that a head that was missed in one frame is in view in the next
FILL = 0.84  # of a crop, by the person whom it is cut to fit


class Window(NamedTuple):
    """Where a crop lies in the picture."""

    left: float
    top: float
    scale: float  # the picture's pixels to each of the crop's

    @classmethod
    def around(cls, x: float, y: float, height: float) -> "Window":
        scale = height / HEIGHT
        return cls(x - scale * WIDTH / 2, y - height / 2, scale)

    @classmethod
    def fitting(cls, box: np.ndarray) -> "Window":
        left, top, right, bottom = box.tolist()
        height = max(bottom - top, (right - left) * HEIGHT / WIDTH, 8)
        return cls.around((left + right) / 2, (top + bottom) / 2 - HEADROOM * height, height / FILL)

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """Black beyond the picture's edges."""
        finer = 2 if self.scale > 1.5 else 1  # and then averaged, against aliasing
        step = self.scale / finer
        move = np.array([[step, 0, self.left + (step - 1) / 2], [0, step, self.top + (step - 1) / 2]])
        size, flags = (finer * WIDTH, finer * HEIGHT), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.resize(
            cv2.warpAffine(picture, move, size, flags=flags), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA
        )

    def in_picture(self, boxes: np.ndarray) -> np.ndarray:
        return boxes * self.scale + (self.left, self.top) * 2


def shared_area(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    return (np.minimum(boxes[..., 2:], box[2:]) - np.maximum(boxes[..., :2], box[:2])).clip(0).prod(axis=-1)


def overlap(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    shared, areas = shared_area(boxes, box), [(each[..., 2:] - each[..., :2]).prod(axis=-1) for each in (boxes, box)]
    return shared / np.maximum(areas[0] + areas[1] - shared, 1e-6)
