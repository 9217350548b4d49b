"""People who passed without giving a walk, told from leaves, cars and loose ends of other people's tracks."""

from dataclasses import dataclass, field

import numpy as np

from tcfdnet.extract.selection import PATIENCE_S

SHORTEST_PASS_S = 0.5
SHORTEST_WAY = 0.4  # statures, beyond the shift that a change of size makes
BESIDE = 0.7  # statures
SETTLING_S = 60  # for which a track that is still going may turn out to own a trail


@dataclass
class Trail:
    steps: np.ndarray  # (n, 5): time, x, y, stature, whether upright
    reason: str | None = None  # why it gave no walk

    @property
    def is_a_pass(self) -> bool:
        times, xs, ys, statures, upright = self.steps.T
        way = np.hypot(np.ptp(xs), max(np.ptp(ys) - np.ptp(statures) / 2, 0)) / statures.max()
        return bool(np.ptp(times) >= SHORTEST_PASS_S and way > SHORTEST_WAY and upright.mean() > 0.3)

    def leads_to(self, other: "Trail") -> bool:
        end, start = self.steps[-1], other.steps[0]
        pause = start[0] - end[0]
        reach = (BESIDE + 0.5 * max(pause, 0)) * max(end[3], start[3])
        return bool(-0.3 < pause < PATIENCE_S and np.hypot(*(start - end)[1:3]) < reach)

    def is_part_of(self, other: "Trail") -> bool:
        """Like a head or a shadow, which keeps beside its owner and is smaller."""
        times = self.steps[:, 0]
        if times[0] < other.steps[0, 0] - 0.3 or times[-1] > other.steps[-1, 0] + 0.3:
            return False
        x, y, stature = (np.interp(times, other.steps[:, 0], other.steps[:, column]) for column in (1, 2, 3))
        near = np.hypot(self.steps[:, 1] - x, self.steps[:, 2] - y) < BESIDE * stature
        return bool(near.mean() > 0.8 and np.median(self.steps[:, 3] / stature) < 0.7)


@dataclass
class Trails:
    """Holds each trail until none that is still to come can be the same person's."""

    _held: list[Trail] = field(default_factory=list)

    def add(self, trail: Trail) -> None:
        if trail.reason is None or len(trail.steps) > 2:
            self._held.append(trail)

    def settle(self, before: float = np.inf) -> list[Trail]:
        """The missed passes that ended `before` a time."""
        missed, everyone = [], sorted(self._held, key=lambda trail: trail.steps[0, 0])
        for trail in everyone:
            if trail.reason is None or trail.steps[-1, 0] >= before:
                continue
            self._held = others = [other for other in self._held if other is not trail]
            walks = [other for other in others if other.reason is None]
            if any(map(trail.is_part_of, everyone)) or any(trail.leads_to(w) or w.leads_to(trail) for w in walks):
                continue
            if sequel := next(filter(trail.leads_to, others), None):
                sequel.reason = max(trail, sequel, key=lambda each: len(each.steps)).reason
                sequel.steps = np.concatenate([trail.steps[trail.steps[:, 0] < sequel.steps[0, 0]], sequel.steps])
            elif trail.is_a_pass:
                missed.append(trail)
        self._held = [trail for trail in self._held if trail.steps[-1, 0] >= before - SETTLING_S]
        return missed
