"""A surveyed camera: its mounting, how sure that is, and what it makes of a walker."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from tcfdnet.survey.camera import Camera
from tcfdnet.survey.figures import Crowd, Figure
from tcfdnet.survey.fitting import LEAN_SD, fit_camera

ADULT_M = 1.70  # as they walk, in shoes
LEAST_ERROR, PIXEL_ERROR = 0.005, 0.6  # of a stature: a share, and pixels
# Beyond these, no one camera over a flat floor explains the passes.
MOST_LEAN, MOST_DRIFT, MOST_SPREAD = 0.07, 0.02, 0.22
SURE_PITCH, SURE_FOCAL, SURE_STATURE = np.radians(2), 0.15, 0.02

Basis = Literal["assumed", "given", "lidar"]


class Reading(NamedTuple):
    """What a camera makes of each of some figures. Metres are its own."""

    statures: np.ndarray
    errors: np.ndarray
    paces: np.ndarray
    leans: np.ndarray  # radians, beyond a walker's usual
    drifts: np.ndarray  # the share by which the stature wanders along the walk


class Optics(msgspec.Struct, frozen=True):
    camera: Camera
    doubts: list[Camera]  # as in `Fit`, each at the height that gives the passers the same average
    errors: list[float]  # as in `Fit`
    forward_lean: float
    lean_spread: float = LEAN_SD
    unexplained: float = 0  # a further share of error in every stature, as a LiDAR showed
    basis: Basis = "assumed"  # of its metres

    def read(self, figures: Sequence[Figure]) -> Reading:
        crowd = Crowd([figure.at_size(self.camera.picture) for figure in figures])
        seen = crowd.seen_by(self.camera)
        statures = crowd.means(seen.statures)
        drifts = np.sqrt(crowd.means((crowd.trend @ seen.statures / statures[crowd.owners] - 1) ** 2))
        # Far from where the passers walked, these cameras disagree.
        doubt = sum((crowd.means(crowd.seen_by(other).statures) / statures - 1) ** 2 for other in self.doubts)
        pixels = np.array([figure.pixels_tall for figure in figures])
        shares = np.sqrt(LEAST_ERROR**2 + (PIXEL_ERROR / pixels) ** 2 + drifts**2 + doubt + self.unexplained**2)
        leans = crowd.means(seen.leans - self.forward_lean * seen.crossing)
        return Reading(statures, shares * statures, crowd.means(np.abs(seen.velocities)), leans, drifts)

    def places(self, figure: Figure) -> np.ndarray:
        return Crowd([figure.at_size(self.camera.picture)]).seen_by(self.camera).places

    def scaled(self, factor: float, basis: Basis) -> "Optics":
        camera, *doubts = (_raised(camera, factor) for camera in (self.camera, *self.doubts))
        return msgspec.structs.replace(self, camera=camera, doubts=doubts, basis=basis)


def survey_camera(figures: Sequence[Figure]) -> tuple[Optics | None, list[str]]:
    """To the scale of adults, with any reasons to be unsure."""
    fit, crowd = fit_camera(figures), Crowd(figures)
    camera, *doubts = (
        _raised(camera, ADULT_M / average(crowd.means(crowd.seen_by(camera).statures)))
        for camera in (fit.camera, *fit.doubts)
    )
    optics = Optics(camera, doubts, fit.errors.tolist(), fit.forward_lean)
    reading = optics.read(figures)
    lean, spread = spread_of(reading.leans), spread_of(np.log(reading.statures))
    if lean > MOST_LEAN or np.median(reading.drifts) > MOST_DRIFT or spread > MOST_SPREAD:
        return None, ["No one fixed camera over a flat floor explains these passes. Are they all from this sensor?"]
    reasons = []
    if fit.errors[0] > SURE_PITCH or fit.errors[2] > SURE_FOCAL:
        reasons.append("The passes are too few, or keep to too small a part of the picture, to fix the mounting well.")
    if np.median(reading.errors / reading.statures) > SURE_STATURE:
        reasons.append("Statures are rough, so each counts for less.")
    return msgspec.structs.replace(optics, lean_spread=max(lean, LEAN_SD)), reasons


def average(values: np.ndarray) -> float:
    """The mean, with the extremes drawn in."""
    return float(np.clip(values, *np.quantile(values, [0.05, 0.95])).mean())


def spread_of(values: np.ndarray) -> float:
    """As a standard deviation, but deaf to a tenth at each end."""
    return float(np.ptp(np.quantile(values, [0.1, 0.9])) / 2.56)


def _raised(camera: Camera, factor: float) -> Camera:
    return msgspec.structs.replace(camera, height=camera.height * factor)
