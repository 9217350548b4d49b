"""What a picture's grey levels say: mask or photo, and which pixels are the person."""

import math
from functools import cached_property, reduce

import cv2
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.walk.checks import refuse_too_many_pixels

FAINT = 32  # less contrast than this is codec residue, unless the levels number body parts
MOST_LABELS = 32


def grey_levels(mask: np.ndarray, name: str) -> np.ndarray:
    """One uint8 channel, whatever the depth and colours of `mask`."""
    if mask.ndim == 3 and mask.shape[0] in (1, 3) and mask.shape[2] > 4:
        mask = np.moveaxis(mask, 0, 2)
    if not (mask.ndim == 2 or (mask.ndim == 3 and mask.shape[2] <= 4)) or mask.size == 0 or mask.dtype.names:
        raise TcfdnetError(f"{name}: masks must be (frames, height, width), but a frame has shape {mask.shape}.")
    if mask.ndim == 2 and mask.shape[1] <= 4:
        raise TcfdnetError(f"{name}: a frame of shape {mask.shape} is points, not a mask. Use Walk.from_points.")
    refuse_too_many_pixels(mask.shape[0], mask.shape[1], name)
    if mask.ndim == 3:
        channels = list(cv2.split(mask) if mask.dtype == np.uint8 else np.moveaxis(mask, 2, 0))
        if len(channels) in (2, 4):
            alpha = channels.pop()
            if alpha.min() != alpha.max():  # a cut-out
                channels = [alpha]
        mask = reduce(np.maximum, channels)
    if mask.dtype == np.uint8:
        return np.ascontiguousarray(mask)
    if mask.dtype == bool:
        return np.ascontiguousarray(mask, np.uint8) * np.uint8(255)
    levels = np.nan_to_num(mask.astype(np.float32), posinf=0, neginf=0)
    peak = float(levels.max())
    white = 1.0 if peak <= 1 else peak
    return np.ascontiguousarray(np.rint(levels.clip(0) * (255 / white)), np.uint8)


class Levels:
    """One frame's grey levels."""

    def __init__(self, picture: np.ndarray, name: str) -> None:
        self.grey = grey_levels(picture, name)
        self.low = int(self.grey.min())
        left, top, width, height = cv2.boundingRect(self.grey - np.uint8(self.low) if self.low else self.grey)
        # All that is not ground, and its corner.
        self._lit, self.corner = self.grey[top : top + height, left : left + width], (left, top)
        self.high = int(self._lit.max(initial=self.low))
        self.contrast = self.high - self.low

    @cached_property
    def shades(self) -> int:
        """How many levels there are besides the ground's."""
        if self.contrast < 2 or not cv2.countNonZero(cv2.inRange(self._lit, self.low + 1, self.high - 1)):
            return min(self.contrast, 1)
        return int(np.count_nonzero(cv2.calcHist([self._lit], [0], None, [256], [0, 256]).ravel()[self.low + 1 :]))

    @cached_property
    def is_labelled(self) -> bool:
        """Whether the levels number a body's parts: a few of them, in patches, where a soft edge has them in lines."""
        # One grey beside white is how background subtractors mark shadows.
        if not (2 if self.high == 255 else 1) < self.shades <= MOST_LABELS or np.mean(self._border == self.low) < 0.5:
            return False
        here, right, below = self._lit[:-1, :-1], self._lit[:-1, 1:], self._lit[1:, :-1]
        middle = (here > self.low) & (here < self.high)
        return bool(np.count_nonzero(middle & (here == right) & (here == below)) > 0.4 * np.count_nonzero(middle))

    @property
    def is_plain(self) -> bool:
        """Whether a figure stands on an even ground, with no blur or noise."""
        return (self.shades == 1 or self.is_labelled) and bool(np.mean(self._border == self.low) > 0.8)

    @property
    def is_photo(self) -> bool:
        """Whether middle tones fill areas. In a mask they only line the edges."""
        if self.is_dark_on_light and 1 < np.median(self._border) < 255 - FAINT // 2:  # a grey ground
            return True
        if self.shades < 2 or self.is_labelled:
            return False
        margin = 0.15 * self.contrast
        lit = self.grey > int(self.low + margin)
        middle = (lit & (self.grey < math.ceil(self.high - margin))).view(np.uint8)
        edge = max(7, len(self.grey) // 40)
        areas = cv2.countNonZero(cv2.erode(middle, np.ones((edge, edge), np.uint8)))
        return bool(cv2.countNonZero(middle) > 0.4 * middle.size or areas > 0.02 * np.count_nonzero(lit))

    @property
    def is_dark_on_light(self) -> bool:
        return bool(np.count_nonzero(self._border > (self.low + self.high) // 2) > 0.65 * len(self._border))

    @property
    def is_aligned(self) -> bool:
        """Whether the body already fills 64 rows and is centred, as `align_silhouette` leaves it."""
        if self.grey.shape != (64, 64) or not self.contrast:
            return False
        body = self.grey > self.low if self.is_labelled else self.grey * (self.grey > self.high // 8)
        left_half = np.cumsum(body.sum(axis=0)) / body.sum()
        return bool(body[:2].any() and body[-2:].any() and left_half[29] <= 0.5 < left_half[34])

    def body(self) -> np.ndarray:
        """255 on the person and 0 elsewhere, for the part of the frame at `corner`. The frame must not be blank."""
        cut = self.low if self.is_labelled else (self.low + self.high) / 2
        return cv2.threshold(self._lit, cut, 255, cv2.THRESH_BINARY)[1]

    @cached_property
    def _border(self) -> np.ndarray:
        return np.concatenate([self.grey[0], self.grey[-1], self.grey[:, 0], self.grey[:, -1]])
