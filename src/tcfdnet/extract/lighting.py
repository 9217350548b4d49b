"""Whether a picture has colour. After a switch to or from night mode, the old empty scene is of no use."""

import cv2
import numpy as np

CELLS = 32, 24  # of a thumbnail
GREY, COLOURED = 5, 8  # spread of a pixel's colours, in grey levels; codecs tint grey a little


class Lighting:
    def __init__(self, picture: np.ndarray) -> None:
        red, green, blue = cv2.split(cv2.resize(picture, CELLS, interpolation=cv2.INTER_NEAREST))
        spread = cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green))
        self.grey = np.count_nonzero(spread > GREY) < 0.02 * spread.size
        # Widely, and not only where someone in bright clothes crosses a grey scene.
        self._coloured = np.count_nonzero(spread > COLOURED) > 0.3 * spread.size

    def change_from(self, earlier: "Lighting") -> str | None:
        if self.grey and earlier._coloured:
            return "the picture turns monochrome, as in night mode"
        if self._coloured and earlier.grey:
            return "the picture turns from monochrome to colour"
        return None
