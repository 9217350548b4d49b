"""From a cloud's own coordinates to ours: metres, z up, sensor at the origin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.walk.checks import refuse_too_many_points

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
# Rotations, never reflections: a mirrored walk is another person's.
UPRIGHT = {
    "z": np.eye(3),
    "-z": np.diag([1.0, -1.0, -1.0]),
    "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "-y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "x": np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]]),
    "-x": np.array([[0.0, 1, 0], [0, 0, -1], [-1, 0, 0]]),
}
MAX_COLUMNS = 32


def xyz_of(array: np.ndarray, name: str) -> np.ndarray:
    """(N, 3) from a table of points, an organised (H, W, 3) scan, or records with x, y and z."""
    if array.dtype.names:
        fields = {field.lower(): field for field in array.dtype.names}
        if not set("xyz") <= set(fields):
            raise TcfdnetError(f"{name} has the fields {', '.join(fields)}, but x, y and z are needed.")
        array = np.stack([array[fields[axis]].ravel() for axis in "xyz"], axis=1)
    if array.size == 0:
        return np.empty((0, 3))
    if array.ndim not in (2, 3) or not 3 <= array.shape[-1] <= MAX_COLUMNS or array.dtype.kind not in "iuf":
        raise TcfdnetError(
            f"{name}: a scan must be numbers with one row a point and x, y, z first, "
            f"not {array.dtype} of shape {array.shape}."
        )
    refuse_too_many_points(array.size // array.shape[-1], name)
    return array[..., :3].reshape(-1, 3)


def finite_rows(points: np.ndarray) -> np.ndarray:
    finite = np.isfinite(points)
    return points if finite.all() else points[finite[:, 0] & finite[:, 1] & finite[:, 2]]


@dataclass(frozen=True)
class Coordinates:
    """What `--units`, `--up` and `--sensor-at` say about a cloud."""

    units: str = "m"
    up: str = "z"
    sensor_at: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.units not in METRES_PER_UNIT:
            raise TcfdnetError(f"--units must be one of {', '.join(METRES_PER_UNIT)}, not {self.units!r}.")
        if self._axis not in UPRIGHT:
            raise TcfdnetError(f"--up must be one of {', '.join(UPRIGHT)}, not {self.up!r}.")
        place = self.sensor_at
        if place is not None and not (np.shape(place) == (3,) and np.isfinite(place).all()):
            raise TcfdnetError(f"--sensor-at must be three numbers, X Y Z, not {place}.")

    @property
    def _axis(self) -> str:
        return str(self.up).lower().removeprefix("+")

    def standardise(self, points: np.ndarray) -> np.ndarray:
        """float32 points in our coordinates, without the NaN and (0, 0, 0) rows that stand for no return."""
        points = finite_rows(points)
        returned = (points[:, 0] != 0) | (points[:, 1] != 0) | (points[:, 2] != 0)
        if not returned.all():
            points = points[returned]
        if self.sensor_at is not None:  # in float64, as map coordinates are too large for float32
            points = points - np.asarray(self.sensor_at, np.float64)
        if (self.units, self._axis) != ("m", "z"):
            points = points @ (UPRIGHT[self._axis].T * METRES_PER_UNIT[self.units])
        return np.clip(points, -1e9, 1e9).astype(np.float32) if points.itemsize > 4 else points.astype(np.float32)

    def option_for_up(self, direction: np.ndarray) -> str:
        """The `--up` that would make `direction`, given in standardised coordinates, point up."""
        own = direction @ UPRIGHT[self._axis]
        return "--up " + max(UPRIGHT, key=lambda axis: UPRIGHT[axis][2] @ own)

    def units_that_fit(self, length: float, smallest: float, largest: float) -> str | None:
        """The `--units` under which a standardised `length` would lie between two lengths in metres."""
        own = length / METRES_PER_UNIT[self.units]
        return next((unit for unit, size in METRES_PER_UNIT.items() if smallest <= own * size <= largest), None)
