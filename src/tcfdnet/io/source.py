"""A source: frames in time order from one sensor, read one at a time and as often as needed."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from tcfdnet.io.reading import DamagedError
from tcfdnet.walk import DEFAULT_FPS, Modality
from tcfdnet.walk.checks import checked_fps


@dataclass
class Source:
    name: str
    modality: Modality
    # From the start, every nth frame: grey or RGB(A) images, or (N, 3) points in the file's own coordinates.
    read: Callable[[int], Iterator[np.ndarray]]
    count: int  # as declared, which a damaged file may not honour; 0 if unknown
    fps: float | None = None
    times: np.ndarray | None = None  # of each frame, in seconds since 1970
    damage: list[str] = field(default_factory=list)  # filled in as frames are read

    def frames(self, step: int = 1) -> Iterator[np.ndarray]:
        """A recording's frames up to the first that is damaged, which is reported."""
        done = 0
        try:
            for frame in self.read(step):
                yield frame
                done += 1
        except DamagedError as error:
            if done == 0:
                raise
            if step == 1:
                self.report(f"Reading stopped at frame {done:,}: {str(error).rstrip('.')}.")

    def rate(self, fps: float | None) -> float:
        """The file's own frame rate, else the one given, else the sensor's usual one."""
        given = DEFAULT_FPS[self.modality] if fps is None else checked_fps(fps, self.name)
        return self.fps or given

    def report(self, damage: str) -> None:
        if damage not in self.damage:
            self.damage.append(damage)

    def warn_of_damage(self) -> None:
        for damage in self.damage:
            logging.getLogger(__name__).warning("%s Using what could be read.", damage)


def rate_of(times: np.ndarray) -> float | None:
    """Frames a second, from times that may have gaps."""
    period = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    return round(1 / period, 3) if 1 / 500 < period < 2 else None
