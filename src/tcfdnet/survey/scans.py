"""Measuring a walker in a LiDAR's scans."""

from typing import NamedTuple

import numpy as np

from tcfdnet.survey.figures import MOST_FRAMES, smoothers
from tcfdnet.walk import Form, Walk
from tcfdnet.walk.checks import MIN_FRAMES

LEAST_POINTS = 10
HEAD_REACH = 0.3  # metres from over the trunk; what is higher and further out is carried, or is someone else
TIPS = 0.013  # metres at the crown and the heels, too narrow to be struck; from simulated walkers
LEAST_ERROR, GAP_ERROR = 0.008, 0.3  # metres, and the share of the gap between beams


class Column(NamedTuple):
    """All that the geometry needs of a walk, in the scans' metres."""

    times: np.ndarray
    places: np.ndarray  # of the trunk, as x + iy
    soles: np.ndarray  # heights
    crowns: np.ndarray
    gap: float  # between beams, on the body

    @classmethod
    def of(cls, walk: Walk) -> "Column | None":
        if walk.form is not Form.CLOUDS:
            return None
        rows = np.flatnonzero([len(cloud) >= LEAST_POINTS for cloud in walk.frames])
        rows = rows[:: len(rows) // MOST_FRAMES + 1]
        if len(rows) < MIN_FRAMES:
            return None
        places, soles, crowns, gaps = map(np.array, zip(*map(_ends, walk.take(rows).frames), strict=True))
        # On average, a body goes on for half a gap beyond the last beam that strikes it.
        gap = float(np.median(gaps))
        return cls(walk.timed[rows], places, soles - (gap + TIPS) / 2, crowns + (gap + TIPS) / 2, gap)

    @property
    def stature(self) -> float:
        return float(np.mean(np.quantile(self.crowns - self.soles, [0.3, 0.4, 0.5, 0.6, 0.7])))

    @property
    def trail(self) -> np.ndarray:
        """The places, without their sway and noise."""
        return smoothers(self.times)[0] @ self.places

    @property
    def pace(self) -> float:
        return float(np.abs(smoothers(self.times)[1] @ self.places).mean())

    @property
    def error(self) -> float:
        return float(np.hypot(LEAST_ERROR, GAP_ERROR * self.gap))


def _ends(cloud: np.ndarray) -> tuple[complex, float, float, float]:
    x, y, z = cloud[np.argsort(cloud[:, 2])].astype(float).T
    places = x + 1j * y
    trunk = places[z >= (z[0] + z[-1]) / 2].mean()
    reach = np.abs(places - trunk)
    crown = z[reach <= max(HEAD_REACH, reach.min())][-1]
    chest = z[np.searchsorted(z, z[0] + 0.6 * (crown - z[0])) - 1 : np.searchsorted(z, crown, "right")]
    steps = np.diff(chest)
    # The mean gap at a random height: the spacing of even beams, and about twice the mean of scattered ones.
    return trunk, z[0], crown, float(steps @ steps / max(steps.sum(), 1e-9))
