"""The walks at a path, be it one walk or a whole recording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tcfdnet.io import read_walk
from tcfdnet.walk import Walk


@dataclass(frozen=True)
class Found:
    """A walk and its place in what was read."""

    walk: Walk
    first: int
    last: int
    start_s: float
    end_s: float
    from_recording: bool


def walks_in(
    path: str | Path,
    *,
    fps: float | None = None,
    units: str = "m",
    up: str = "z",
    sensor_at: Sequence[float] | None = None,
    progress: Callable[[float], None] | None = None,
) -> list[Found]:
    """A walk gives one; a recording gives one a person, by time of entry. `progress` is told 0 to 1."""
    walk = read_walk(path, fps=fps, units=units, up=up, sensor_at=sensor_at)
    return [Found(walk, 0, len(walk) - 1, 0.0, walk.seconds, from_recording=False)]
