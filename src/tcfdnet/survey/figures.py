"""Measuring walkers in a picture: where they stand, how tall they are and how they lean, as a given camera has it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from tcfdnet.survey.camera import Camera
from tcfdnet.walk import Walk
from tcfdnet.walk.checks import MIN_FRAMES
from tcfdnet.walk.cutouts import Masks

MOST_FRAMES = 60
SMOOTHING_S = 0.6  # averages out a step
HEIGHT_SLACK = 0.07  # a frame further than this from the trend has lost or gained a part
_TURNS = np.radians(np.linspace(-60, 60, 9))
UPWARD = np.array([np.sin(_TURNS), -np.cos(_TURNS)])

# In statures, fitted on simulated walkers. The lowest point of a mask is the nearest shoe, and the body is beyond it:
# always, more so when the legs swing along the line of sight, and more again when they walk away.
BEYOND_THE_SHOE = np.array([0.035, 0.06, 0.03, 0.06, 0.01])
HEAD_RADIUS = 0.055
LEAST_DIP = 0.02  # of the line of sight to the feet; nearer the horizon, a pixel is metres


class Figure(NamedTuple):
    """All that the geometry needs of a walk, in pixels."""

    times: np.ndarray
    crowns: np.ndarray  # (frames, directions, 2): the outline's furthest points upward, for any likely upright
    soles: np.ndarray  # likewise downward
    axes: np.ndarray  # (frames, 2, 2): an upper and a lower point of the main axis
    picture: tuple[int, int]
    pixels_tall: float

    @classmethod
    def of(cls, walk: Walk) -> "Figure | None":
        """`None` unless the walk keeps its place in the picture, and shows a whole body there."""
        boxes, picture = walk.boxes, walk.picture
        if boxes is None or picture is None or not isinstance(walk.frames, Masks):
            return None
        inside = (boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < picture).all(axis=1)
        rows = np.flatnonzero(inside & [cutout.area > 0 for cutout in walk.frames.cutouts])
        rows = rows[:: len(rows) // MOST_FRAMES + 1]
        if len(rows) < MIN_FRAMES:
            return None
        times = walk.timed[rows]
        heights = np.log(np.maximum(boxes[rows, 3] - boxes[rows, 1], 1))
        usual = np.abs(heights - smoothers(times)[0] @ heights) < HEIGHT_SLACK
        if usual.sum() < MIN_FRAMES:
            return None
        marks = [_landmarks(walk.frames.cutouts[row].crop(), boxes[row]) for row in rows[usual].tolist()]
        crowns, soles, axes = map(np.array, zip(*marks, strict=True))
        return cls(times[usual], crowns, soles, axes, picture, float(np.exp(np.median(heights))))

    def at_size(self, picture: tuple[int, int]) -> "Figure":
        """As if it had been seen in a picture of the same shape and another resolution."""
        zoom = picture[0] / self.picture[0]
        return self._replace(crowns=zoom * self.crowns, soles=zoom * self.soles, axes=zoom * self.axes, picture=picture)


def _landmarks(mask: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    corner, scale = box[:2], (box[2:] - box[:2]) / mask.shape[::-1]
    edge = np.concatenate(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])[:, 0] + 0.5
    reach = edge @ UPWARD
    moments = cv2.moments(mask)
    lean = np.arctan2(2 * moments["mu11"], moments["mu02"] - moments["mu20"]) / 2
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    axis = centre + np.outer([-1, 1], [np.sin(lean), np.cos(lean)]) * len(mask) / 4
    crowns, soles = edge[reach.argmax(axis=0)] + UPWARD.T / 2, edge[reach.argmin(axis=0)] - UPWARD.T / 2
    return corner + scale * crowns, corner + scale * soles, corner + scale * axis


def smoothers(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Matrices that map a value at each time to its local trend, and to that trend's rate of change."""
    gaps = times - times[:, None]
    weights = np.exp(-0.5 * (gaps / SMOOTHING_S) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    middles = np.vecdot(weights, gaps)[:, None]
    rates = weights * (gaps - middles) / (np.vecdot(weights, (gaps - middles) ** 2)[:, None] + 1e-6)
    return weights - middles * rates, rates


@dataclass(frozen=True)
class Seen:
    """A value for each frame. Lengths are in the unit of the camera's height, and places are x + iy."""

    places: np.ndarray
    velocities: np.ndarray
    statures: np.ndarray
    leans: np.ndarray  # radians, to the viewer's left
    crossing: np.ndarray  # 1 for walking to the viewer's left, and -1 to the right


class Crowd:
    """Many figures, frame after frame, so that a trial camera measures them all at once."""

    def __init__(self, figures: Sequence[Figure]) -> None:
        self.counts = np.array([len(figure.times) for figure in figures])
        self.owners = np.repeat(np.arange(len(figures)), self.counts)
        self.seconds = np.array([np.ptp(figure.times) for figure in figures])
        self._points = np.concatenate([np.hstack([one.crowns, one.soles, one.axes]) for one in figures])
        self.trend, self.rate = map(_joined, zip(*(smoothers(figure.times) for figure in figures), strict=True))

    def means(self, values: np.ndarray) -> np.ndarray:
        """Map a value for each frame to each figure's mean."""
        return np.add.reduceat(values, np.cumsum(self.counts) - self.counts) / self.counts

    def seen_by(self, camera: Camera) -> Seen:
        rays, count = camera.rays(self._points), len(_TURNS)
        level = rays[..., 0] + 1j * rays[..., 1]
        bearings = np.sign(level[:, -1] + level[:, -2])
        own = level * bearings.conj()[:, None]
        ahead = np.maximum(own.real, 1e-6)
        slopes = rays[..., 2] / ahead
        rises, dips = slopes[:, :count].max(axis=1), np.maximum(-slopes[:, count:-2].min(axis=1), LEAST_DIP)
        shoes = camera.height / dips
        rough = self.means(camera.height + rises * shoes)[self.owners]
        headings = np.sign(self.rate @ (shoes * bearings)) * bearings.conj()
        away, steepness = headings.real, dips / np.hypot(1, dips)
        terms = [np.ones_like(away), np.abs(away), away, np.abs(away) * steepness, away * steepness]
        ranges = shoes + rough * (BEYOND_THE_SHOE @ terms)
        statures = camera.height + rises * ranges - HEAD_RADIUS * rough * (np.hypot(1, rises) - 1)
        sides = own.imag[:, -2:] / ahead[:, -2:]
        leans = np.arctan2(sides[:, 0] - sides[:, 1], slopes[:, -2] - slopes[:, -1])
        places = ranges * bearings
        return Seen(self.trend @ places, self.rate @ places, statures.clip(1e-3), leans, headings.imag)


def _joined(blocks: Sequence[np.ndarray]) -> np.ndarray:
    if len(blocks) == 1:
        return blocks[0]
    from scipy.sparse import block_diag, coo_array  # only a survey needs SciPy, which is slow to import

    return block_diag([coo_array(block) for block in blocks], format="csr")
