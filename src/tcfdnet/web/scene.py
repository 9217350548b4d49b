"""Where in the scene a person was: a picture that is made on request, and never stored."""

from collections.abc import Sequence

import cv2
import numpy as np

from tcfdnet.walk import Form, Walk
from tcfdnet.workflows.walks import Found

WIDTH, HEIGHT = 456, 256  # twice the size at which the page shows it
MARGIN = 30
MARK, DIM, GRID, INK = (61, 200, 255), (150, 140, 130), (66, 56, 48), (235, 230, 225)  # BGR


def has_scene(found: Found) -> bool:
    return found.still is not None or found.walk.picture is not None or found.walk.form is Form.CLOUDS


def scene_jpeg(found: Found, everyone: Sequence[Found]) -> bytes:
    if found.walk.form is Form.CLOUDS:
        picture = _from_above(found.walk, [one.walk for one in everyone if one.walk.form is Form.CLOUDS])
    elif found.still is not None and found.box is not None:
        picture = _boxed(cv2.cvtColor(found.still, cv2.COLOR_RGB2BGR), np.array(found.box))
    else:
        picture = _among_masks(found.walk)
    return cv2.imencode(".jpg", picture)[1].tobytes()


def _boxed(picture: np.ndarray, shares: np.ndarray) -> np.ndarray:
    left, top, right, bottom = np.rint(shares * np.tile(picture.shape[1::-1], 2)).astype(int).tolist()
    dimmed, them = cv2.convertScaleAbs(picture, alpha=0.55), np.s_[max(top, 0) : bottom, max(left, 0) : right]
    dimmed[them] = picture[them]
    return cv2.rectangle(dimmed, (left - 3, top - 3), (right + 3, bottom + 3), MARK, 3)


def _among_masks(walk: Walk) -> np.ndarray:
    """Masks have no photo, so their place is shown by the outlines of a few frames."""
    assert walk.boxes is not None
    assert walk.picture is not None
    scale = min(WIDTH / walk.picture[0], HEIGHT / walk.picture[1])
    picture = np.full((*np.ceil(scale * np.array(walk.picture[::-1])).astype(int), 3), GRID, np.uint8)
    for left, top, right, bottom in np.rint(scale * walk.boxes[:: max(1, len(walk) // 6)]).astype(int).tolist():
        cv2.rectangle(picture, (left, top), (right, bottom), DIM, 1)
    return _boxed(picture, walk.boxes[len(walk) // 2] / np.tile(walk.picture, 2))


def _from_above(walk: Walk, everyone: Sequence[Walk]) -> np.ndarray:
    """Their path beside the others', with a ring for every 2 m from the LiDAR."""
    paths = {one: np.array([cloud[:, :2].mean(axis=0) for cloud in one.frames if len(cloud)]) for one in everyone}
    places = np.concatenate([np.zeros((1, 2)), *paths.values()])
    low, high = places.min(axis=0), places.max(axis=0)
    scale = float(np.min((np.array([WIDTH, HEIGHT]) - 2 * MARGIN) / np.maximum(high - low, 2)))

    def pixels(metres: np.ndarray) -> np.ndarray:
        return np.rint((metres - (low + high) / 2) * (scale, -scale) + (WIDTH / 2, HEIGHT / 2)).astype(np.int32)

    picture, (x, y) = np.zeros((HEIGHT, WIDTH, 3), np.uint8), pixels(np.zeros(2)).tolist()
    for radius in np.arange(1, 30) * 2 * scale:
        cv2.circle(picture, (x, y), round(radius), GRID, 2, cv2.LINE_AA)
    cv2.polylines(picture, [pixels(path) for path in paths.values()], False, DIM, 3, cv2.LINE_AA)
    theirs = pixels(paths[walk])
    cv2.polylines(picture, [theirs], False, MARK, 5, cv2.LINE_AA)
    cv2.circle(picture, theirs[-1].tolist(), 10, MARK, -1, cv2.LINE_AA)
    cv2.rectangle(picture, (x - 7, y - 7), (x + 7, y + 7), INK, -1)
    label = (min(x + 14, WIDTH - 76), y - 14 if y > HEIGHT / 2 else y + 30)
    return cv2.putText(picture, "LiDAR", label, cv2.FONT_HERSHEY_SIMPLEX, 0.75, INK, 2, cv2.LINE_AA)
