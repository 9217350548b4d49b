"""How a scene is lit, roughly. After a switch to night mode or of the lamps, the old empty scene is of no use."""

import cv2
import numpy as np

CELLS = 32, 24  # of a thumbnail
GREY, COLOURED = 5, 8  # spread of a pixel's colours, in grey levels; codecs tint grey a little
CHANGED_LEVELS, CHANGED_SHARE = 22, 0.5


class Lighting:
    def __init__(self, picture: np.ndarray) -> None:
        self._cells = cv2.resize(picture, CELLS, interpolation=cv2.INTER_NEAREST)
        red, green, blue = cv2.split(self._cells)
        spread = cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green))
        self._grey = np.count_nonzero(spread > GREY) < 0.02 * spread.size
        # Widely, and not only where someone in bright clothes crosses a grey scene.
        self._coloured = np.count_nonzero(spread > COLOURED) > 0.3 * spread.size

    def change_from(self, earlier: "Lighting") -> str | None:
        """What happened between the two, unless it is only exposure, or people."""
        if self._grey and earlier._coloured:
            return "the picture turns monochrome, as in night mode"
        if self._coloured and earlier._grey:
            return "the picture turns from monochrome to colour"
        if not _differ(self._cells, earlier._cells):
            return None
        gain = np.median((earlier._cells + 1.0) / (self._cells + 1.0))
        return (
            "the whole picture changes"
            if _differ(cv2.convertScaleAbs(self._cells, alpha=gain), earlier._cells)
            else None
        )


def _differ(cells: np.ndarray, others: np.ndarray) -> bool:
    alike = cv2.inRange(cv2.absdiff(cells, others), (0, 0, 0), (CHANGED_LEVELS,) * 3)
    return cv2.countNonZero(alike) < (1 - CHANGED_SHARE) * alike.size
