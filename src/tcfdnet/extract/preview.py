"""A strip of a walk's frames, to check by eye that it is one whole person."""

import cv2
import numpy as np

from tcfdnet.preprocess import default_rendition, picture, render
from tcfdnet.walk import Walk
from tcfdnet.walk.checks import spread_sample

FRAMES = 12


def preview_png(walk: Walk) -> bytes:
    sample = Walk(
        walk.form, spread_sample([frame for frame in walk.frames if frame.any()], FRAMES), walk.fps, walk.name
    )
    strip = np.hstack(list(picture(render(sample, default_rendition(walk)))))
    return cv2.imencode(".png", cv2.resize(strip[..., ::-1], None, fx=2, fy=2))[1].tobytes()
