"""A camera's floor grid drawn on its scene, so that a person can check the survey."""

from collections.abc import Sequence

import cv2
import numpy as np

from tcfdnet.survey.camera import Camera

WIDTH = 960
MARGIN_M, MOST_LINES = 2, 40
POLE_M, POLES_APART = 1.7, 3  # metres, and grid lines
GRID, POLE, WALKED, BLANK = (60, 255, 120), (0, 210, 255), (255, 140, 60), 60  # BGR
SUBPIXELS = 4  # bits


def grid_png(camera: Camera, walked: np.ndarray, stills: Sequence[np.ndarray], caption: str) -> bytes:
    """`walked` holds the passers' places, as x + iy. The median of RGB `stills` shows the scene without them."""
    size = WIDTH, round(WIDTH * camera.picture[1] / camera.picture[0])
    scene: np.ndarray = np.full((size[1], size[0], 3), BLANK, np.uint8)
    if len(stills) >= 5:
        scene = cv2.resize(np.median(stills, axis=0).astype(np.uint8)[..., ::-1], size, interpolation=cv2.INTER_CUBIC)

    def draw(points: np.ndarray, colour: tuple[int, int, int], thickness: int) -> None:
        pixels = camera.pixels(points - (0, 0, camera.height)) * WIDTH / camera.picture[0]
        pixels = pixels[(np.abs(pixels) < 3 * WIDTH).all(axis=1)] * 2**SUBPIXELS
        cv2.polylines(scene, [pixels.astype(np.int32)], False, colour, thickness, cv2.LINE_AA, SUBPIXELS)

    low, high = np.quantile(np.c_[walked.real, walked.imag], [0.02, 0.98], axis=0) + np.array([[-1], [1]]) * MARGIN_M
    step = int(np.ceil(max(high - low) / MOST_LINES))
    xs, ys = (np.arange(np.floor(start), end + step, step) for start, end in zip(low, high, strict=True))
    for place in walked[:: len(walked) // 1500 + 1]:
        draw(np.array([[place.real, place.imag, 0]] * 2), WALKED, 3)
    for x in xs:
        draw(np.linspace((x, ys[0], 0), (x, ys[-1], 0), 200), GRID, 1)
    for y in ys:
        draw(np.linspace((xs[0], y, 0), (xs[-1], y, 0), 200), GRID, 1)
    for x in xs[1::POLES_APART]:
        for y in ys[1::POLES_APART]:
            draw(np.linspace((x, y, 0), (x, y, POLE_M), 8), POLE, 2)
    legend = np.zeros((52, WIDTH, 3), np.uint8)
    for row, line in enumerate(
        [caption, f"Green: {step} m squares. Yellow: {POLE_M} m poles. Blue: where people walked."]
    ):
        cv2.putText(legend, line, (8, 20 + 22 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA)
    return cv2.imencode(".png", np.vstack([scene, legend]))[1].tobytes()
