"""Where one person's frames end and another's begin, as in recordings that skip the time between events.

A jump is a step that lasts, between two steady stretches. A leap is one, and so is a body that grows or shrinks all
over. An obstacle, or a mask that loses a head, moves one end only, so lesser steps count only together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tcfdnet.walk.cutouts import Masks

STATURE = 1.7  # metres
STEADY_S, STEADY_FRAMES = 0.4, (4, 10)  # on each side of a jump
CLEAR_OF_NOISE = 5
# Least steps, in statures.
LEAP, SHIFT = 0.3, 0.1
CAMERA_END, LIDAR_END = 0.025, 0.05
RESCALED = 0.08
SWERVE = 0.6  # statures a second
LONGEST_SKIP_S = 4.0  # of frames that may be missing from a walk that has no times


@dataclass(frozen=True)
class Course:
    """One body through the frames that show it, in pixels or in metres."""

    times: np.ndarray
    places: np.ndarray  # (frames, 1) across the picture, or (frames, 2) on the ground
    ends: np.ndarray  # (frames, 2): the crown and the soles
    areas: np.ndarray | None = None  # of masks
    looks: np.ndarray | None = None  # (frames, n), in which one person stays within about 1

    @classmethod
    def of_masks(cls, masks: Masks, times: np.ndarray) -> "Course":
        areas = np.array([cutout.area for cutout in masks.cutouts])
        middles = np.array([[cutout.middle] for cutout in masks.cutouts])
        return cls(times, middles, np.array([cutout.box[1::2] for cutout in masks.cutouts], float), areas)

    @classmethod
    def of_clouds(cls, clouds: Sequence[np.ndarray], times: np.ndarray) -> "Course":
        counts = np.array([len(cloud) for cloud in clouds])
        points, starts = np.concatenate(clouds), np.cumsum(counts) - counts
        ends = [extreme.reduceat(points[:, 2], starts) for extreme in (np.maximum, np.minimum)]
        return cls(times, np.add.reduceat(points[:, :2], starts) / counts[:, None], np.transpose(ends))

    def jumps(self) -> list[int]:
        """The frames that do not follow on from the one before."""
        if len(self.times) < 2 * STEADY_FRAMES[0]:
            return []
        on_ground = self.places.shape[1] == 2
        statures = np.full(len(self.times), STATURE) if on_ground else np.ptp(self.ends, axis=1).clip(1)
        least_end = LIDAR_END if on_ground else CAMERA_END
        reach = int(np.clip(STEADY_S / np.median(np.diff(self.times)), *STEADY_FRAMES))
        moves = np.linalg.norm(np.diff(self.places, axis=0), axis=1)
        sudden = np.maximum(
            np.abs(moves - np.median(moves)) / SHIFT, np.abs(np.diff(self.ends, axis=0)).max(axis=1) / least_end
        )
        found: list[int] = []
        for at in (np.flatnonzero(sudden > statures[1:]) + 1).tolist():
            first = max(at - reach, found[-1] if found else 0)
            before, after = slice(first, at), slice(at, at + reach)
            if min(at - first, len(self.times) - at) >= STEADY_FRAMES[0]:
                stature = min(np.median(statures[before]), np.median(statures[after]))
                if self._steps(before, after, stature, least_end):
                    found.append(at)
        return found

    def _steps(self, before: slice, after: slice, stature: float, least_end: float) -> bool:
        looks = np.empty((len(self.times), 0)) if self.looks is None else self.looks
        left, right = self.times[after.start - 1 : after.start + 1]
        lines = []
        for side in before, after:
            measures = np.c_[self.ends[side] / stature, self.places[side] / stature, looks[side]]
            lines.append(_line(self.times[side] - (left + right) / 2, measures))
        (early, late), speeds, noises = map(np.array, zip(*lines, strict=True))
        step, noise = late - early, CLEAR_OF_NOISE * noises.max(axis=0)
        leeway = max(1, (right - left) / 0.25)  # the longer someone is unseen, the more may change
        place, look = slice(2, 2 + self.places.shape[1]), slice(2 + self.places.shape[1], None)

        def exceeds(part: slice, least: float) -> bool:
            return bool(math.hypot(*step[part]) > leeway * max(least, math.hypot(*noise[part])))

        crown, soles = exceeds(slice(0, 1), least_end), exceeds(slice(1, 2), least_end)
        if crown and soles and step[0] * step[1] < 0:
            return True
        if (crown or soles) and self._rescaled(before, after, (step[1] - step[0]) / leeway):
            return True
        if _skips_ahead(step[place], speeds[:, place]):
            return False
        swerve = math.dist(*speeds[:, place])
        swerves = swerve > leeway * max(SWERVE, math.hypot(*noise[place]) / STEADY_S)
        shifts, resized, unlike = exceeds(place, SHIFT), crown or soles, exceeds(look, 0.8)
        return exceeds(place, LEAP) or sum([shifts, resized, unlike, swerves and (shifts or (crown and soles))]) >= 2

    def _rescaled(self, before: slice, after: slice, growth: float) -> bool:
        """Whether the area changes with the square of the height, as it does not when only legs or a head are lost."""
        if self.areas is None or abs(growth) < RESCALED:
            return False
        heights = np.ptp(self.ends, axis=1)
        taller, larger = (np.log(np.median(each[after]) / np.median(each[before])) for each in (heights, self.areas))
        at_once = np.log(self.areas[after.start] / self.areas[after.start - 1]) * np.sign(growth) > 1.6 * RESCALED
        return bool(at_once and taller * np.sign(growth) > RESCALED and larger / taller > 1.4)


def _line(times: np.ndarray, measures: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's value at time 0, its slope, and its scatter about that line."""
    offsets = times - times.mean()
    slope = offsets @ measures / (offsets @ offsets)
    scatter = measures - measures.mean(axis=0) - np.outer(offsets, slope)
    return measures.mean(axis=0) - slope * times.mean(), slope, np.sqrt((scatter**2).sum(axis=0) / (len(times) - 2))


def _skips_ahead(step: np.ndarray, speeds: np.ndarray) -> bool:
    """Whether the walker is only further along the same course, as when frames are missing."""
    course = speeds.mean(axis=0)
    seconds = step @ course / max(course @ course, 1e-9)
    aside = np.linalg.norm(step - seconds * course)
    steady = np.linalg.norm(speeds[1] - speeds[0]) < np.linalg.norm(course)
    return bool(steady and 0 < seconds < LONGEST_SKIP_S and aside < SHIFT + 0.3 * np.linalg.norm(step))
