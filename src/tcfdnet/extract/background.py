"""What a fixed camera sees when nobody is there, learnt from the frames that have gone by, and what differs from it."""

from collections.abc import Iterable

import cv2
import numpy as np

from tcfdnet.extract.lighting import Lighting

SMALL = 400  # pixels along the side of the copies in which change is sought
LEAST_CHANGE, MOST_NOISE = 10, 30  # grey levels
QUIET_S = 0.4  # for which a place must be unchanged, with nobody there, to be taken into the scene
LEARN_EVERY_S = 0.3


def small_copy(picture: np.ndarray, side: int = SMALL) -> np.ndarray:
    shrink = max(1, round(max(picture.shape) / side))
    size = max(picture.shape[1] // shrink, 1), max(picture.shape[0] // shrink, 1)
    return cv2.blur(cv2.resize(picture, size), (2, 2))


def changes(small: np.ndarray, other: np.ndarray) -> np.ndarray:
    """255 where two small copies differ by more than their noise."""
    difference = cv2.absdiff(small, other)
    if difference.ndim == 3:
        red, green, blue = cv2.split(difference)
        difference = cv2.max(cv2.max(red, green), blue)
    sample = np.sort(difference[::7, ::7], axis=None, kind="stable")
    limit = min(max(5 * int(sample[len(sample) // 2]), LEAST_CHANGE), MOST_NOISE)
    return cv2.threshold(difference, limit, 255, cv2.THRESH_BINARY)[1]


def _gain(picture: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """The median ratio of each colour."""
    ratios = (picture + np.float32(2)) / (scene + np.float32(2))
    return np.sort(ratios.reshape(-1, 3), axis=0)[ratios.size // 6]


def _with_margin(box: np.ndarray, share: float) -> tuple[slice, slice]:
    left, top, right, bottom = (box + share * (box[3] - box[1]) * np.array([-1, -1, 1, 1])).clip(0).astype(int).tolist()
    return np.s_[top : bottom + 2, left : right + 2]


class Scene:
    """It need not be exact: the segmenter is trained on scenes that are stale, shifted or have someone in them."""

    def __init__(self, picture: np.ndarray, time: float) -> None:
        self.picture, self.began = picture.copy(), time
        self._small = self._latest = small_copy(picture)
        self._lighting = Lighting(self._small)
        self._stirred = np.full(self._small.shape[:2], time)  # when each place last changed, or had someone in it
        self._learnt = time
        self.shrink = np.tile(np.divide(picture.shape[1::-1], self._small.shape[1::-1]), 2)  # of a box's sides
        self.gain = np.ones(3, np.float32)
        self.changed: np.ndarray = np.zeros(self._small.shape[:2], np.uint8)

    def compare(self, small: np.ndarray) -> str | None:
        """Set `gain` and `changed` for a frame. If the scene is no longer this one, say what has happened."""
        self.gain = _gain(small[::11, ::11], self._small[::11, ::11])
        self.changed = changes(small, self._exposed(self._small))
        all_over = np.mean(cv2.resize(self.changed, (8, 6), interpolation=cv2.INTER_AREA) > 25) > 0.7
        upset = all_over or not 0.4 < self.gain.mean() < 2.5
        return Lighting(small).change_from(self._lighting) or ("the whole picture changes" if upset else None)

    def heir(self, picture: np.ndarray, time: float, people: Iterable[np.ndarray]) -> "Scene":
        """The scene as `picture` shows it. What the boxes of `people` hide is taken from this one, in the new light."""
        empty, grey = picture.copy(), Lighting(picture).grey
        for place in (_with_margin(box, 0.2) for box in people):
            if (known := self.picture[place]).size:
                known = cv2.transform(known, np.full((3, 3), 1 / 3)) if grey else known
                empty[place] = cv2.transform(known, np.diag(_gain(picture[place][::3, ::3], known[::3, ::3])))
        return Scene(empty, time)

    def _exposed(self, picture: np.ndarray) -> np.ndarray:
        return cv2.transform(picture, np.diag(self.gain)) if np.abs(self.gain - 1).max() > 0.015 else picture

    def places_of(self, box: np.ndarray) -> tuple[slice, slice]:
        """Of a person's box, and a margin for a swinging limb, in a small copy."""
        return _with_margin(box / self.shrink, 0.08)

    def learn(self, picture: np.ndarray, small: np.ndarray, time: float, people: Iterable[np.ndarray]) -> None:
        """Take in the places that have settled, away from the boxes of `people`. Call it after `compare`."""
        self._stirred[cv2.dilate(changes(small, self._latest), np.ones((5, 5), np.uint8)) > 0] = time
        self._latest = small
        for box in people:
            self._stirred[self.places_of(box)] = time
        if time - self._learnt < LEARN_EVERY_S:
            return
        settled: np.ndarray = (self._stirred <= time - QUIET_S).view(np.uint8)
        self._small = cv2.copyTo(small, settled, self._exposed(self._small).copy())
        settled = cv2.resize(settled, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        self.picture = cv2.copyTo(picture, settled, self._exposed(self.picture))
        self._lighting, self._learnt, self.gain = Lighting(self._small), time, np.ones(3, np.float32)
