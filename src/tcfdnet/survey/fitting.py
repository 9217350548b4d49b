"""The camera under which passers-by stand upright, keep their stature, and are alike wherever and however they walk."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tcfdnet.survey.camera import Camera
from tcfdnet.survey.figures import Crowd, Figure

# What varies even under the true camera: radians of lean, and shares of a stature and of a pace.
LEAN_SD, DRIFT_SD, STATURE_SD, PACE_SD = 0.025, 0.008, 0.058, 0.15
STEP_S = 0.6
# Pitch, roll, the logarithm of the focal length in picture diagonals, distortion, and a walker's forward lean.
USUAL = np.array([0.25, 0, -0.2, 0, 0.0])
SPREAD = np.array([0.5, 0.2, 0.5, 0.12, 0.05])
BOUNDS = np.array([[-0.4, -0.8, -1.5, -0.6, -0.2], [1.3, 0.8, 2.0, 0.2, 0.2]])
DISTORTION, CLEAR = 3, 3.0  # it is kept when it is this many standard errors from none
FIRST_PITCHES, FIRST_FIGURES, MOST_FIGURES = (0.05, 0.35, 0.8), 24, 300


class Fit(NamedTuple):
    camera: Camera  # one unit high
    forward_lean: float
    doubts: list[Camera]  # one standard error away, along each of the ways in which the fit may be wrong
    errors: np.ndarray  # of the pitch, the roll, the focal length's logarithm and the distortion


def fit_camera(figures: Sequence[Figure]) -> Fit:
    """The figures are from pictures of one size."""
    picture = figures[0].picture
    few, crowd = (Crowd(figures[:: (len(figures) - 1) // most + 1]) for most in (FIRST_FIGURES, MOST_FIGURES))
    every, straight = np.ones(len(USUAL), bool), np.arange(len(USUAL)) != DISTORTION
    trials = [_solve(few, picture, np.r_[pitch, USUAL[1:]], straight) for pitch in FIRST_PITCHES]
    values, covariance, _ = _solve(crowd, picture, min(trials, key=lambda trial: trial[2])[0], every)
    if values[DISTORTION] ** 2 < CLEAR**2 * covariance[DISTORTION, DISTORTION]:
        values, covariance, _ = _solve(crowd, picture, values * straight, straight)
    variances, ways = np.linalg.eigh(covariance)
    doubts = [_camera(values + step, picture) for step in (ways * np.sqrt(variances.clip(0))).T]
    return Fit(_camera(values, picture), float(values[-1]), doubts, np.sqrt(np.diag(covariance))[:-1])


def _camera(values: np.ndarray, picture: tuple[int, int]) -> Camera:
    pitch, roll, zoom, distortion, _ = values.tolist()
    return Camera(picture, pitch, roll, float(np.exp(zoom) * np.hypot(*picture)), distortion)


def _misfits(crowd: Crowd, camera: Camera, forward_lean: float) -> np.ndarray:
    """In standard deviations: three values for each figure, and then one for each frame."""
    seen = crowd.seen_by(camera)
    statures = np.log(seen.statures)
    own = crowd.means(statures)
    paces = np.log(crowd.means(np.abs(seen.velocities)) + 1e-9) - own
    leans = crowd.means(seen.leans - forward_lean * seen.crossing)
    drift = (crowd.trend @ statures - own[crowd.owners]) / DRIFT_SD
    shares = np.sqrt(crowd.seconds / STEP_S / crowd.counts)[crowd.owners]  # the frames of a step count as one
    each = [leans / LEAN_SD, (own - _middle(own, STATURE_SD)) / STATURE_SD, (paces - _middle(paces, PACE_SD)) / PACE_SD]
    return np.concatenate([*map(_tempered, each), shares * _tempered(drift)])


def _tempered(misfits: np.ndarray) -> np.ndarray:
    """Their squares are Student's loss, so that a child or a torn mask has little pull."""
    return np.sign(misfits) * np.sqrt(5 * np.log1p(misfits**2 / 5))


def _middle(values: np.ndarray, spread: float) -> float:
    """As robust as the median, but smooth."""
    middle = float(np.median(values))
    for _ in range(4):
        middle = float(np.average(values, weights=1 / (5 + ((values - middle) / spread) ** 2)))
    return middle


def _solve(
    crowd: Crowd, picture: tuple[int, int], start: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The values, their covariance, and the cost."""
    from scipy.optimize import least_squares

    def filled(chosen: np.ndarray) -> np.ndarray:
        values = start.copy()
        values[free] = chosen
        return values

    def residuals(chosen: np.ndarray) -> np.ndarray:
        values = filled(chosen)
        return np.r_[_misfits(crowd, _camera(values, picture), values[-1]), (values - USUAL) / SPREAD]

    found = least_squares(residuals, start[free], bounds=BOUNDS[:, free], x_scale=SPREAD[free], ftol=1e-4, max_nfev=25)
    # One pass's misfits go together, and real masks are worse than the spreads above allow: the sandwich estimate.
    owners = np.r_[np.tile(np.arange(len(crowd.counts)), 3), crowd.owners]
    pulls = np.zeros((len(crowd.counts), free.sum()))
    np.add.at(pulls, owners, (found.jac * found.fun[:, None])[: len(owners)])
    inverse = np.linalg.inv(found.jac.T @ found.jac)
    covariance = np.zeros((len(start), len(start)))
    covariance[np.ix_(free, free)] = inverse / 2 + inverse @ pulls.T @ pulls @ inverse
    return filled(found.x), covariance, float(found.cost)
