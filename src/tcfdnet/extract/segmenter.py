"""Running the small network of `tcfdnet.training.segmenter`, and reading its answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.special import expit

from tcfdnet.extract.crops import HEIGHT, WIDTH, Window, overlap
from tcfdnet.inference.runtime import open_session

GRAPH = Path(__file__).with_name("segmenter.onnx")
CELL = 4  # pixels of a crop
STANDS_OUT = 12  # grey levels
FEWEST_CELLS = 5  # that agree on a box
_CELL_MIDDLES = np.tile(CELL * (np.mgrid[: HEIGHT // CELL, : WIDTH // CELL][::-1] + 0.5), (2, 1, 1))


@dataclass(frozen=True, eq=False)
class View:
    """What the network makes of one crop."""

    window: Window
    pixels: np.ndarray
    pair: np.ndarray  # (6, rows, columns): the picture's colours, then the scene's
    logits: np.ndarray  # of the person who fills the crop
    cells: np.ndarray  # a logit of anyone, and the way to each side of their box, in crop heights
    present: float  # the chance that a person does fill it
    visible: float  # the share of them that nothing hides
    uncut: float  # the chance that they are wholly inside the picture

    @cached_property
    def _boxes(self) -> np.ndarray:
        return self.window.in_picture((_CELL_MIDDLES + HEIGHT * self.cells[1:]).transpose(1, 2, 0))

    @cached_property
    def box(self) -> np.ndarray | None:
        """Of that person in the picture, with any part that is hidden or beyond the crop."""
        own = cv2.resize(self.logits, self.cells.shape[:0:-1], interpolation=cv2.INTER_AREA) > 0
        if self.present < 0.5 or own.sum() < FEWEST_CELLS:
            return None
        x, y, width, height = cv2.boundingRect(own.view(np.uint8))
        sides = CELL * np.array([x, y, x + width, y + height])
        # Whoever reaches the crop's edge goes on beyond it.
        beyond = (sides == (0, 0, WIDTH, HEIGHT)) * np.array([-1, -1, 1, 1]) * 0.1 * HEIGHT
        shown = self.window.in_picture(sides + beyond)
        guess = self.window.in_picture((_CELL_MIDDLES[:, own] + HEIGHT * self.cells[1:, own]).mean(axis=1))
        return np.concatenate([np.minimum(guess, shown)[:2], np.maximum(guess, shown)[2:]])

    @cached_property
    def doubt(self) -> float:
        """The area about which the network is unsure, for that person's own."""
        return int(np.count_nonzero(np.abs(self.logits) < 1.5)) / max(int(np.count_nonzero(self.logits > 0)), 1)

    @cached_property
    def _change(self) -> np.ndarray:
        return np.abs(self.pair[:3] - self.pair[3:]).max(axis=0)

    def mask(self, size: tuple[int, int]) -> np.ndarray:
        """0 or 255. Where the network is unsure, as between an arm and the trunk, an unchanged pixel is scene."""
        return (cv2.resize(self.logits + 3 * np.minimum(self._change / STANDS_OUT - 1, 0), size) > 0) * np.uint8(255)

    @cached_property
    def stands_out(self) -> bool:
        """Whether that person differs from the empty scene, as a coat on a hook does not."""
        return bool(np.mean(cv2.blur(self._change, (5, 5))[self.logits > 0] > STANDS_OUT) > 0.25)

    def everyone(self) -> Iterator[np.ndarray]:
        """The box of each person who shows in the crop, at any size."""
        anyone = self.cells[0] > 0
        boxes = self._boxes[anyone][np.argsort(-self.cells[0][anyone])]
        for _ in range(8):
            if len(boxes) < FEWEST_CELLS:
                return
            box = boxes[overlap(boxes, boxes[0]) >= min(0.6, overlap(boxes[0], boxes[0]))].mean(axis=0)
            agreed = overlap(boxes, box) > 0.55
            if agreed.sum() >= FEWEST_CELLS:
                yield box
            boxes = boxes[1:][~agreed[1:]]


@cache
def _session() -> Any:
    return open_session(GRAPH.read_bytes(), {})


def look(windows: Sequence[Window], picture: np.ndarray, scene: np.ndarray, gain: np.ndarray) -> list[View]:
    """`gain` brings each of the scene's colours to the picture's exposure."""
    if not windows:
        return []
    crops, pairs = [window.cut(picture) for window in windows], np.empty((len(windows), 6, HEIGHT, WIDTH), np.float32)
    for pair, crop, window in zip(pairs, crops, windows, strict=True):
        pair[:3], pair[3:] = crop.transpose(2, 0, 1), window.cut(scene).transpose(2, 0, 1)
    pairs[:, 3:] = np.minimum(pairs[:, 3:] * gain[:, None, None], 255)
    masks, cells, verdicts = _session().run(None, {"pair": pairs})
    return list(map(View, windows, crops, pairs, masks, cells, *expit(verdicts).T.tolist()))
