"""A surveyed LiDAR's floor, from where its passers' feet were."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from tcfdnet.survey.optics import spread_of
from tcfdnet.survey.scans import Column
from tcfdnet.walk import Walk

LEVEL_ENOUGH = np.radians(2)  # more likely a slope, on which people stay upright
LEAST_SCATTER, MOST_SCATTER = 0.03, 0.15  # metres
LEAST_WIDTH = 0.25  # of the ground that was walked on, as a standard deviation in metres


class Floor(msgspec.Struct, frozen=True):
    normal: tuple[float, float, float]  # upward, in the scans' coordinates
    height: float  # of the scans' origin over it
    scatter: float  # of the passers' soles about it

    @property
    def tilt(self) -> float:
        return float(np.arccos(min(self.normal[2], 1)))

    def levelled(self, walk: Walk) -> Walk:
        if self.tilt < LEVEL_ENOUGH:
            return walk
        x, y, z = self.normal
        # The least turn that takes the normal to +z.
        cross = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
        turn = (np.eye(3) + cross + cross @ cross / (1 + z)).T.astype(np.float32)
        return replace(walk, frames=[cloud @ turn for cloud in walk.frames])

    def clearance(self, column: Column) -> float:
        """How far over the floor a walker's soles are, once their walk is levelled."""
        normal = self.normal if self.tilt < LEVEL_ENOUGH else (0, 0, 1)
        return float(np.median(_soles(column) @ normal)) + self.height


def survey_floor(walks: Sequence[Walk]) -> tuple[Floor | None, list[str]]:
    """With any reasons to be unsure."""
    columns = list(filter(None, map(Column.of, walks)))
    if not columns:
        return None, ["The passes hold no point clouds, so the floor is unknown."]
    soles, reasons = np.concatenate([_soles(column) for column in columns]), []
    offsets, weights = soles - np.median(soles, axis=0), np.ones(len(soles))
    variances, ways = np.linalg.eigh(np.cov(offsets[:, :2].T))
    ways = ways[:, variances > LEAST_WIDTH**2]
    if ways.shape[1] < 2:
        reasons.append("The passes keep to one line, so the floor is taken to be level across it.")
    terms = np.c_[offsets[:, :2] @ ways, weights]
    for _ in range(6):  # hidden legs lose their weight
        fitted = np.linalg.lstsq(terms * weights[:, None], offsets[:, 2] * weights)[0]
        misses = np.abs(offsets[:, 2] - terms @ fitted)
        weights = 1 / np.hypot(1, misses / max(np.median(misses), LEAST_SCATTER))
    normal = np.r_[-ways @ fitted[:-1], 1]
    floor = Floor(tuple((normal / np.linalg.norm(normal)).tolist()), 0, 0)
    if floor.tilt >= LEVEL_ENOUGH:
        columns = list(filter(None, (Column.of(floor.levelled(walk)) for walk in walks)))
    levels = np.array([floor.clearance(column) for column in columns])
    if (scatter := spread_of(levels)) > MOST_SCATTER:
        return None, ["The passers' feet lie on no one floor. Are they all from this sensor, in its own coordinates?"]
    return Floor(floor.normal, -float(np.median(levels)), max(scatter, LEAST_SCATTER)), reasons


def _soles(column: Column) -> np.ndarray:
    return np.c_[column.places.real, column.places.imag, column.soles]
