"""Frames that show people and nothing else, divided wherever they may pass from one person to another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tcfdnet.walk import Form, Walk
from tcfdnet.walk.checks import WholeSceneError, checked_fps
from tcfdnet.walk.clouds import MIN_POINTS, clean_clouds
from tcfdnet.walk.coordinates import Coordinates
from tcfdnet.walk.cutouts import Masks
from tcfdnet.walk.jumps import Course

LONGEST_ABSENCE_S = 3.0


@dataclass(frozen=True, eq=False)
class People:
    whole: Walk  # every frame, whoever is in it
    seen: np.ndarray  # for each frame, whether it shows anyone
    crowded: np.ndarray  # and whether it shows a second figure
    cuts: Sequence[int] = ()  # the frames at which the clock was set back
    followed: bool = False  # a tracker took these frames for one person's, across whatever it left out
    may_skip: bool = False  # frames were left out without their times, so a jump is to be expected

    @classmethod
    def in_masks(cls, masks: Iterable[ArrayLike], fps: float, name: str) -> "People":
        from tcfdnet.walk.masks import clean_masks

        checked_fps(fps, name)
        frames, aligned, seen, crowded = clean_masks(masks, name)
        return cls(Walk(Form.SILHOUETTES if aligned else Form.MASKS, frames, fps, name), seen, crowded)

    @classmethod
    def in_clouds(cls, clouds: Iterable[ArrayLike], fps: float, name: str, coordinates: Coordinates) -> "People":
        """Several people in a scan raise `WholeSceneError`."""
        frames = clean_clouds(clouds, coordinates, name)
        seen = np.array([len(frame) >= MIN_POINTS for frame in frames])
        return cls(Walk(Form.CLOUDS, frames, fps, name), seen, np.zeros_like(seen))

    @property
    def parts(self) -> list[np.ndarray]:
        """The numbers of the frames that show each person."""
        return np.split(np.flatnonzero(self.seen), list(self._breaks))

    @property
    def together(self) -> bool:
        """Whether people share the frames, so that only a tracker can tell them apart."""
        return bool(self.crowded.sum() > (2 if self._breaks else self.seen.sum() / 10))

    def only_walk(self) -> Walk:
        if self.together:
            raise WholeSceneError(self.whole.name, "its masks hold several people, like a whole scene")
        if self._breaks:
            start, reason = next(iter(self._breaks.items()))
            when = self.whole.elapsed[self.seen][start]
            raise WholeSceneError(self.whole.name, f"{reason} {when:.1f} s, so what follows may be someone else")
        return self.whole

    @cached_property
    def _breaks(self) -> dict[int, str]:
        """Why another person may begin, for each place among the frames seen where one may."""
        if self.followed:
            return {}
        shown = np.flatnonzero(self.seen)
        walk, times = self.whole.take(shown), self.whole.elapsed[shown]
        course = None if self.may_skip else _course(walk, times)
        returns = np.flatnonzero(np.diff(times) > LONGEST_ABSENCE_S) + 1
        reasons = (
            dict.fromkeys(course.jumps() if course else [], "the person jumps in place or size at")
            | dict.fromkeys(np.searchsorted(shown, self.cuts).tolist(), "its clock is set back at")
            | dict.fromkeys(returns.tolist(), "it is empty for seconds between passes, until")
        )
        return {start: reasons[start] for start in sorted(reasons) if 0 < start < len(shown)}


def _course(walk: Walk, times: np.ndarray) -> Course | None:
    if walk.form is Form.CLOUDS:
        return Course.of_clouds(walk.frames, times)
    return Course.of_masks(walk.frames, times) if isinstance(walk.frames, Masks) and walk.picture else None
