"""How to read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tcfdnet.walk.checks import checked_fps
from tcfdnet.walk.coordinates import Coordinates


@dataclass(frozen=True)
class ReadOptions:
    """What a file does not say about itself, or says wrongly. Each is the command-line option of its name."""

    fps: float | None = None  # overrides the file's own times
    units: str = "m"
    up: str = "z"
    sensor_at: Sequence[float] | None = None
    topics: Sequence[str] = ()
    invert: bool = False
    segmenter: Callable[..., Iterator[Any]] | None = None  # finds the people in photos, in place of their background
    stills: bool = False  # keep a small picture of the scene with each walk
    coordinates: Coordinates = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.fps is not None:
            checked_fps(self.fps, "--fps")
        object.__setattr__(self, "coordinates", Coordinates(self.units, self.up, self.sensor_at))
