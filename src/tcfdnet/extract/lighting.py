"""How a scene is lit, roughly. After a switch to night mode or of the lamps, the old empty scene is of no use."""

from functools import cached_property

import numpy as np

CELLS = 24  # rows of a thumbnail
GREY, COLOURED = 3.5, 6.0  # mean spread of a pixel's colours, in grey levels; codecs tint grey a little
CHANGED_LEVELS, CHANGED_SHARE = 22, 0.5


class Lighting:
    def __init__(self, picture: np.ndarray) -> None:
        step = max(len(picture) // CELLS, 1)
        self._cells = picture[step // 2 :: step, step // 2 :: step].reshape(-1, 3).T.astype(np.float32, order="C") + 1

    @cached_property
    def _colour(self) -> float:
        return float(np.ptp(self._cells, axis=0).mean())

    def change_from(self, earlier: "Lighting") -> str | None:
        """What happened between the two, unless it is only exposure, or people."""
        if self._colour < GREY and earlier._colour > COLOURED and earlier._is_coloured_widely:
            return "the picture turns monochrome, as in night mode"
        if earlier._colour < GREY and self._colour > COLOURED and self._is_coloured_widely:
            return "the picture turns from monochrome to colour"
        ratios = np.sort(earlier._cells[1] / self._cells[1])
        apart = np.abs(self._cells * ratios[len(ratios) // 2] - earlier._cells).max(axis=0)
        return "the whole picture changes" if np.mean(apart > CHANGED_LEVELS) > CHANGED_SHARE else None

    @property
    def _is_coloured_widely(self) -> bool:
        """And not only where someone in bright clothes crosses a grey scene."""
        return bool(np.mean(np.ptp(self._cells, axis=0) > COLOURED) > 0.3)
