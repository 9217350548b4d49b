"""Masks held as the person alone, one bit a pixel, so that memory does not follow the picture's size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

CROP_MARGIN = 4  # pixels around a person who is cut from a photo


class Cutout(NamedTuple):
    bits: bytes
    box: tuple[int, int, int, int]  # left, top, right, bottom
    shape: tuple[int, ...]  # of the frame that it was cut from
    area: int = 0
    middle: float = 0.0  # the mean column

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Cutout":
        return cls(b"", (0, 0, 0, 0), shape)

    def crop(self) -> np.ndarray:
        left, top, right, bottom = self.box
        pixels = np.unpackbits(np.frombuffer(self.bits, np.uint8), count=(bottom - top) * (right - left))
        return pixels.reshape(bottom - top, right - left) * np.uint8(255)

    def mask(self) -> np.ndarray:
        left, top, right, bottom = self.box
        frame = np.zeros(self.shape, np.uint8)
        frame[top:bottom, left:right] = self.crop()
        return frame


class Placement(NamedTuple):
    """Where masks that were cut from photos stood in them."""

    boxes: np.ndarray  # (frames, 4): left, top, right, bottom
    picture: tuple[int, int]  # width, height


@dataclass(frozen=True, eq=False)
class Masks(Sequence[np.ndarray]):
    """uint8 masks, each rebuilt when it is asked for."""

    cutouts: Sequence[Cutout]
    cut_from: Placement | None = None

    def __len__(self) -> int:
        return len(self.cutouts)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(Cutout.mask, self.cutouts)

    def __getitem__(self, index: Any) -> Any:
        return self.take(range(len(self))[index]) if isinstance(index, slice) else self.cutouts[index].mask()

    def crops(self) -> Iterator[np.ndarray]:
        """The person alone in each, which is quicker where their place does not matter."""
        return map(Cutout.crop, self.cutouts)

    def take(self, indices: Iterable[int]) -> "Masks":
        rows = list(indices)
        cut_from = self.cut_from and self.cut_from._replace(boxes=self.cut_from.boxes[rows])
        return Masks([self.cutouts[row] for row in rows], cut_from)

    @property
    def nbytes(self) -> int:
        return sum(len(cutout.bits) for cutout in self.cutouts)

    @property
    def placement(self) -> Placement | None:
        """Unknown for frames that were cropped to the person: they differ in size, or the head is always at the top."""
        if self.cut_from:
            return self.cut_from
        shapes = {cutout.shape for cutout in self.cutouts}
        tops = {cutout.box[1] for cutout in self.cutouts if cutout.area}
        if len(shapes) > 1 or max(tops, default=0) <= CROP_MARGIN + 2:
            return None
        height, width = shapes.pop()
        return Placement(np.array([cutout.box for cutout in self.cutouts]), (width, height))
