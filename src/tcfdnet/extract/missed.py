"""The whole of someone's time in view, whether or not any of it is usable."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tcfdnet.extract.detection import Detection, Flaw
from tcfdnet.extract.selection import PATIENCE_S, TICK_S

SHORTEST_PASS_S = 0.5
SHORTEST_WAY = 0.4  # statures
BESIDE = 0.7  # statures
LOOSE_END_S = 2.0


@dataclass
class Presence:
    """Of one track, and of those before it that seem to have been the same person's and gave no walk."""

    first: Detection
    last: Detection
    # The box of every place at which they were clearly a person.
    reach: np.ndarray = field(default_factory=lambda: np.array([[np.inf] * 2, [-np.inf] * 2]))
    stature: float = 0.0  # the largest
    upright_s: float = 0.0
    left_out: Counter[Flaw] = field(default_factory=Counter)
    after_a_walk: bool = False  # it takes up where a track that gave a walk was lost

    def add(self, seen: Detection) -> None:
        self.last, self.stature = seen, max(self.stature, seen.stature)
        if seen.upright:
            self.upright_s += seen.lasts
            self._cover(seen.centre, seen.centre)

    def _cover(self, least: np.ndarray, most: np.ndarray) -> None:
        self.reach = np.array([np.minimum(self.reach[0], least), np.maximum(self.reach[1], most)])

    def continues(self, earlier: "Presence") -> None:
        self.first = min(self.first, earlier.first, key=lambda seen: seen.time)
        self.upright_s += earlier.upright_s
        self.left_out += earlier.left_out
        self.after_a_walk |= earlier.after_a_walk
        self._cover(*earlier.reach)

    @property
    def is_a_pass(self) -> bool:
        """Unlike a flicker, something that stays in one place, or the loose end of a walk that has been reported."""
        seconds = self.last.time - self.first.time
        if self.after_a_walk and seconds < LOOSE_END_S:
            return False
        goes_somewhere = math.dist(*self.reach) > SHORTEST_WAY * self.stature
        return goes_somewhere and self.upright_s > max(SHORTEST_PASS_S, 0.3 * seconds) + TICK_S

    def gap_to(self, later: "Presence") -> float:
        """Under 1 if `later` may be the same person, found again."""
        end, start = self.last, later.first
        pause = start.time - end.time
        if not -0.3 < pause < PATIENCE_S or later.first.time <= self.first.time:
            return math.inf
        reach = (BESIDE + 0.5 * max(pause, 0)) * max(end.stature, start.stature)
        return math.dist(start.centre, end.centre) / reach
