"""A walk as the camera would have seen it with a straight lens, no roll, and the walker in the middle."""

from dataclasses import replace

import cv2
import numpy as np

from tcfdnet.survey.camera import Camera
from tcfdnet.walk import Walk
from tcfdnet.walk.cutouts import Cutout, Masks
from tcfdnet.walk.masks import cut_out

FINENESS = 2  # drawn this much larger, so that cutting it to black and white again loses no edge
TALLEST = 250  # pixels
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def upright(walk: Walk, camera: Camera) -> Walk:
    """The walk must keep its place. Models learn from cameras that are aimed so, and a level view suits them less."""
    assert isinstance(walk.frames, Masks)
    assert walk.boxes is not None
    drawn = [_upright(cutout, box, camera) for cutout, box in zip(walk.frames.cutouts, walk.boxes, strict=True)]
    return replace(walk, frames=Masks(drawn))


def _upright(cutout: Cutout, box: np.ndarray, camera: Camera) -> Cutout:
    if not cutout.area:
        return cutout
    mask = cutout.crop()
    rays = camera.rays(box[:2] + _CORNERS * (box[2:] - box[:2]))
    x, y, z = np.sum(rays / np.linalg.norm(rays, axis=1, keepdims=True), axis=0)
    level = (rays[:, 0] + 1j * rays[:, 1]) * np.exp(-1j * np.arctan2(y, x))
    facing = (level.real + 1j * rays[:, 2]) * np.exp(-1j * np.arctan2(z, np.hypot(x, y)))
    # Within one person's box, a lens is as good as straight.
    corners = -np.stack([level.imag, facing.imag], axis=1) / facing.real[:, None]
    corners = (corners - corners.min(axis=0)) * min(FINENESS * len(mask), TALLEST) / np.ptp(corners[:, 1]) + 1
    warp = cv2.getPerspectiveTransform((_CORNERS * mask.shape[::-1] - 0.5).astype("f4"), corners.astype("f4"))
    drawn = cv2.warpPerspective(mask, warp, (corners.max(axis=0).astype(int) + 3).tolist())
    return cut_out(cv2.threshold(drawn, 127, 255, cv2.THRESH_BINARY)[1])
