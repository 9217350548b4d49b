"""What a survey keeps of one sensor, and what it then makes of a walk. It holds statistics, and no one's walk."""

from typing import NamedTuple

import msgspec
import numpy as np

from tcfdnet.scoring.tail import Tail
from tcfdnet.survey.figures import Figure
from tcfdnet.survey.floor import Floor
from tcfdnet.survey.optics import Optics
from tcfdnet.survey.paths import Path
from tcfdnet.survey.scans import Column
from tcfdnet.survey.upright import upright
from tcfdnet.walk import Modality, Walk

MOST_ODDNESS = 3.5  # standard deviations; a pass that is odder is not what the survey knows, and gives no stature
LEAST_STATURE_SPREAD = 0.05  # as a share; a few passers may be more alike than the next will be
MOST_STATURE_SPREAD = 0.1


class Habits(msgspec.Struct, frozen=True):
    """What one model makes of the passers."""

    mean: list[float]  # their mean embedding, flattened
    radius: float  # their usual distance from it
    strangers: Tail


class Measured(NamedTuple):
    walk: Walk  # as the model should see it
    stature: float | None = None
    stature_error: float | None = None
    pace: float | None = None
    oddness: tuple[float, ...] = ()  # standard deviations from the passers, in each way that a moved sensor would show


class Survey(msgspec.Struct, frozen=True):
    passes: int = 0
    optics: Optics | None = None
    floor: Floor | None = None
    stature: float | None = None  # the passers' average, in metres
    stature_spread: float = 0
    habits: Habits | None = None
    doubts: list[str] = []

    def measure(self, walk: Walk) -> Measured:
        """A LiDAR measures a stature even with an empty survey."""
        return self._in_scans(walk) if walk.modality is Modality.LIDAR else self._in_picture(walk)

    def path(self, walk: Walk, began: float | None = None) -> Path | None:
        """Where the walker went on the floor. `began` is the time at which their recording did."""
        if walk.modality is Modality.LIDAR:
            column = Column.of(self.floor.levelled(walk) if self.floor else walk)
            return column and Path(column.times + (began or 0), column.trail)
        if self.optics and (figure := Figure.of(walk)) and self.optics.camera.at_size(figure.picture):
            return Path(figure.times + (began or 0), self.optics.places(figure))
        return None

    def _in_scans(self, walk: Walk) -> Measured:
        walk = self.floor.levelled(walk) if self.floor else walk
        if (column := Column.of(walk)) is None:
            return Measured(walk)
        oddness = (self.floor.clearance(column) / self.floor.scatter,) if self.floor else ()
        return _unless_odd(Measured(walk, column.stature, column.error, column.pace, oddness))

    def _in_picture(self, walk: Walk) -> Measured:
        if not (self.optics and self.stature and (figure := Figure.of(walk))):
            return Measured(walk)
        if (camera := self.optics.camera.at_size(figure.picture)) is None:
            return Measured(walk, oddness=(2 * MOST_ODDNESS,) * 2)
        stature, error, pace, lean, _ = np.ravel(self.optics.read([figure])).tolist()
        spread = max(self.stature_spread / self.stature, LEAST_STATURE_SPREAD)
        oddness = float(np.log(stature / self.stature) / spread), lean / self.optics.lean_spread
        # A wrong camera distorts more than it straightens.
        trusted = not self.doubts and spread < MOST_STATURE_SPREAD and max(map(abs, oddness)) <= MOST_ODDNESS
        return _unless_odd(Measured(upright(walk, camera) if trusted else walk, stature, error, pace, oddness))


def _unless_odd(measured: Measured) -> Measured:
    odd = any(abs(value) > MOST_ODDNESS for value in measured.oddness)
    return Measured(measured.walk, oddness=measured.oddness) if odd else measured
