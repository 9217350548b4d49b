import cv2
import numpy as np
import pytest


def stick_figure(phase):
    """A side view 100 pixels tall, in a 120 x 160 mask."""
    mask, swing = np.zeros((120, 160), np.uint8), round(22 * np.sin(phase))
    cv2.circle(mask, (80, 17), 7, 255, -1)
    cv2.line(mask, (80, 34), (80, 58), 255, 22)
    for side in -1, 1:
        cv2.line(mask, (80, 60), (80 + side * swing, 106), 255, 8)
    return mask


@pytest.fixture(scope="session")
def masks():
    return np.array([stick_figure(0.5 * frame) for frame in range(12)])


@pytest.fixture(scope="session")
def clouds(masks):
    """The same figure, 1.7 m tall and 6 m from a sensor 1.2 m up, to the nearest millimetre."""
    rng, scans = np.random.default_rng(0), []
    for frame, mask in enumerate(masks):
        rows, columns = np.nonzero(mask[::3, ::2])
        x = 6 + rng.uniform(-0.08, 0.08, len(rows))
        scans.append(np.c_[x, (2 * columns - 80) * 0.017 + 0.1 * frame, (110 - 3 * rows) * 0.017 - 1.2].round(3))
    return scans
