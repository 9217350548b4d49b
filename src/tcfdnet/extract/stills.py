"""Small pictures of the scene, to show a user which of several people a walk is."""

import cv2
import numpy as np

from tcfdnet.extract.detection import Detection

WIDEST = 480  # pixels
APART_S = 0.4


class Stills:
    def __init__(self) -> None:
        self._due = 0.0

    def attach(self, picture: np.ndarray, time: float, detections: list[Detection]) -> None:
        if time < self._due or all(detection.flaw for detection in detections):
            return
        self._due = time + APART_S
        scale = min(WIDEST / max(picture.shape), 1)
        still = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for detection in detections:
            detection.still = still
