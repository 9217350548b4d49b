"""Masks as people save them, to one white person on black, or to the reason why not."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tcfdnet.errors import TcfdnetError
from tcfdnet.walk.checks import WholeSceneError, arrays_of, refuse_too_many_bytes, refuse_too_short
from tcfdnet.walk.cutouts import Cutout, Masks
from tcfdnet.walk.levels import FAINT, Levels, grey_levels

__all__ = ["PHOTOS", "Cleaned", "clean_masks", "cut_out", "grey_levels"]

MIN_PIXELS = 40  # the benchmarks drop a frame with fewer
PHOTOS = "its frames have many shades or a grey ground, like photos, where masks are white on black"
LOOKS_APART = 4  # a frame's kind is checked each time that the count has grown this many times


class Cleaned(NamedTuple):
    frames: Sequence[np.ndarray]
    aligned: bool  # they are the benchmarks' aligned silhouettes, which keep their grey edges
    seen: np.ndarray  # for each frame, whether it shows anyone
    crowded: np.ndarray  # and whether it shows a second figure


def clean_masks(masks: Iterable[ArrayLike], name: str) -> Cleaned:
    """Only the person is kept of each frame, as it is read."""
    cutouts, contrasts, rivals, small = [], [], [], []
    kinds, size, strongest = _Kinds(name), 0, 0
    for mask in arrays_of(masks, name):
        levels = Levels(mask, name)
        strongest = max(strongest, levels.contrast)
        if levels.contrast > strongest / 2:
            kinds.note(levels)
        # A faint frame is a mask in its own right, unless compression may have left it there.
        if levels.contrast == 0 or (kinds.lossy and levels.contrast <= strongest / 2):
            cutout, rival = Cutout.blank(levels.grey.shape), 0
        else:
            cutout, rival = _tidy(levels.body(), levels.corner, levels.grey.shape)
        cutouts.append(cutout)
        contrasts.append(levels.contrast)
        rivals.append(rival)
        if levels.grey.shape == (64, 64):
            small.append(levels)
        size += len(cutout.bits)
        refuse_too_many_bytes(size, name)
    kinds.judge()

    drawn = np.array(contrasts) > strongest / 2
    if kinds.lossy:
        cutouts = [cutout if kept else Cutout.blank(cutout.shape) for cutout, kept in zip(cutouts, drawn, strict=True)]
    areas = np.array([cutout.area for cutout in cutouts])
    seen = areas >= MIN_PIXELS
    refuse_too_short(int(seen.sum()), len(cutouts), name)
    if len(small) == len(cutouts) and all(small[index].is_aligned for index in np.flatnonzero(drawn)):
        return Cleaned(list(map(_silhouette, small, cutouts)), True, seen, np.zeros_like(seen))
    # Measured against the fuller frames, since what an obstacle leaves of one person can look like two.
    return Cleaned(Masks(cutouts), False, seen, seen & (np.array(rivals) > 0.16 * np.quantile(areas[seen], 0.9)))


class _Kinds:
    """Checks a few frames, ever further apart, so that photos are refused early and masks are not slowed."""

    def __init__(self, name: str) -> None:
        self.name, self.lossy = name, False
        self._contrast = 0
        self._start_again()

    def _start_again(self) -> None:
        self._count, self._due = 0, 1
        self._votes: list[tuple[bool, bool]] = []

    def note(self, levels: Levels) -> None:
        if levels.contrast > 2 * self._contrast:  # the frames so far were the residue before anyone came
            self._contrast = levels.contrast
            self._start_again()
        self._count += 1
        if self._count == self._due:
            self._due *= LOOKS_APART
            self.lossy = (self.lossy and bool(self._votes)) or (levels.shades > 1 and not levels.is_labelled)
            self._votes.append((levels.is_photo, levels.is_dark_on_light))
            if len(self._votes) > 1 and levels.high > FAINT:
                self.judge()

    def judge(self) -> None:
        photos, inverted = np.mean(self._votes or [(False, False)], axis=0) > 0.5
        if photos:
            raise WholeSceneError(self.name, PHOTOS)
        if inverted:
            raise TcfdnetError(
                f"{self.name} seems to show a dark person on a light ground, but masks are white on black. "
                "Invert them, or pass --invert."
            )


def _silhouette(levels: Levels, cutout: Cutout) -> np.ndarray:
    if levels.is_labelled or not cutout.area:
        return cutout.mask()
    return cv2.convertScaleAbs(levels.grey, alpha=255 / levels.high)


def cut_out(body: np.ndarray, corner: tuple[int, int] = (0, 0), shape: tuple[int, ...] | None = None) -> Cutout:
    """`body` is a whole mask, or the part at `corner` of one of `shape`."""
    (x, y, width, height), shape = cv2.boundingRect(body), shape or body.shape
    if not width:
        return Cutout.blank(shape)
    tight, left, top = body[y : y + height, x : x + width], corner[0] + x, corner[1] + y
    moments = cv2.moments(tight)
    box, middle = (left, top, left + width, top + height), left + moments["m10"] / moments["m00"]
    return Cutout(np.packbits(tight).tobytes(), box, shape, round(moments["m00"] / 255), middle)


def _tidy(view: np.ndarray, place: tuple[int, int], shape: tuple[int, ...]) -> tuple[Cutout, int]:
    """The person without far specks, which would set the frame's scale, and the area of a second figure, or 0."""
    if cv2.connectedComponents(view)[0] <= 2:
        return cut_out(view, place, shape), 0
    _, labels, stats, _ = cv2.connectedComponentsWithStats(view)
    corner, size, area = stats[1:, :2], stats[1:, 2:4], stats[1:, 4]
    body = area.argmax()
    gaps = np.maximum(corner - corner[body] - size[body], corner[body] - corner - size) / size[body, 1]
    specks = (gaps.max(axis=1) > 0.1) & (area < min(0.02 * area[body], (0.06 * size[body, 1]) ** 2))
    if specks.any():
        view[np.r_[False, specks][labels]] = 0
    apart = (gaps[:, 0] > 0.3) | (gaps[:, 1] > 1)
    figures = apart & (size[:, 1] > 1.2 * size[:, 0]) & (size[:, 1] > 0.5 * size[body, 1])
    return cut_out(view, place, shape), int(area[figures].max(initial=0))
