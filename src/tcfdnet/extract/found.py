"""A walk, and its place in what was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.walk import Walk


class NoWalkerError(TcfdnetError):
    """A recording was read, but nobody in it walks in full view."""


@dataclass(frozen=True, eq=False)
class Found:
    walk: Walk
    first: int  # frame numbers in the recording, from 0
    last: int
    start_s: float
    end_s: float
    from_recording: bool
    numbers: Sequence[int] = field(default=(), repr=False)  # of every frame kept
    began: float | None = None  # when the recording did, in seconds since 1970
    quality: dict[str, Any] = field(default_factory=dict)
    places: Sequence[np.ndarray] = field(default=(), repr=False)  # in each frame kept: pixels, or metres on the ground

    @classmethod
    def whole(cls, walk: Walk, began: float | None = None) -> "Found":
        return cls(walk, 0, len(walk) - 1, 0.0, walk.seconds, False, range(len(walk)), began)

    def seconds_shared(self, other: "Found") -> float:
        """For how long both were in view, or 0 where the recordings' times are unknown."""
        if self.began is None or other.began is None:
            return 0.0
        lead = other.began - self.began
        return max(0.0, min(self.end_s, lead + other.end_s) - max(self.start_s, lead + other.start_s))
