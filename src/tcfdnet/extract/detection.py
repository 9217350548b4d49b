"""What a camera or a LiDAR reports to the tracker."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

HEAVY_SEGMENTER = 'run pip install ".[segmenter]" in the tcfdnet checkout, and pass --segmenter learned.'


class Flaw(StrEnum):
    """Why a frame is left out of a walk."""

    CUT_OFF = "cut off"
    OVERLAPPED = "overlapped"
    HIDDEN = "partly hidden"
    UNCLEAR = "unclear"
    STILL = "standing still"
    TOO_SMALL = "too small"
    MISSHAPEN = "misshapen"


@dataclass(eq=False)
class Detection:
    """One moving thing in one frame. Places are pixels for a camera, and metres on the ground for a LiDAR."""

    data: np.ndarray  # its mask or points, as a walk holds them
    centre: np.ndarray  # (2,)
    box: np.ndarray  # (2, 2): the least corner, then the greatest
    stature: float  # of a person at this place, which makes distances comparable between sensors
    height: float  # of the part in view
    height_error: float  # the share by which the sensor may misjudge that from frame to frame
    bulk: float  # its area as seen, for its height
    look: np.ndarray  # what tells people apart; the same person's stays within about 1
    flaw: Flaw | None = None
    plural: bool = False  # it has the two heads, or the breadth, of a pair
    doubt: float = 0.0  # how unsure the segmenter is of its mask; 0 for whatever else found it
    pose: np.ndarray | None = None  # a thumbnail of the legs, where the sensor may move and place tells little
    upright: bool = True  # clearly a person, or for a LiDAR of a size and shape that could be one's
    still: np.ndarray | None = None  # a small picture of the whole scene
    picture: tuple[int, int] | None = None  # the width and height of a camera's
    frame: int = 0
    tick: int = 0  # the number of its frame among those that were looked at
    time: float = 0.0
    lasts: float = 0.0  # the seconds that its frame stands for

    @property
    def place(self) -> tuple[float, float]:
        return float(self.centre[0]), float(self.centre[1])

    def covers(self, place: np.ndarray, margin: float) -> bool:
        reach = margin * self.stature
        left, top, right, bottom = self.box.ravel().tolist()
        x, y = place.tolist()
        return left - reach < x < right + reach and top - reach < y < bottom + reach


class Moment(NamedTuple):
    """What was seen in one frame."""

    frame: int
    time: float
    detections: list[Detection]
    cut: bool = False
    blind: bool = False  # the whole scene moved, so nobody could be looked for
