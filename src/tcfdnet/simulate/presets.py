"""Kinds of simulated dataset: which walks each person takes, past which sensors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tcfdnet.simulate.field import field_walk
from tcfdnet.simulate.people import Population, VariedPopulation, Walker
from tcfdnet.simulate.scene import CONDITIONS, DIRECTIONS, VIEWS, Rig, simulate_walk
from tcfdnet.simulate.sensors import NON_REPEATING
from tcfdnet.walk import Walk

Takes = list[tuple[str, str]]  # each walk's condition and view


def _four_directions(rng: np.random.Generator) -> Takes:
    return list(zip(("00-nm", "01-nm", "01-bg", "01-cl"), rng.permutation(DIRECTIONS).tolist(), strict=False))


def _every_view_and_condition(rng: np.random.Generator) -> Takes:
    """Two walks from each view: a gallery walk, and a probe. Half of the probes are normal or with a bag."""
    probes = zip((*CONDITIONS, "nm", "nm", "nm", "bg"), rng.permutation(VIEWS).tolist(), strict=True)
    return [("00-nm", view) for view in VIEWS] + [(f"01-{tag}", view) for tag, view in probes]


def _mixture(plain: int, others: int, odds: tuple[float, ...]) -> Callable[[np.random.Generator], Takes]:
    """Walks from different views: `plain` normal ones, and `others` in conditions drawn with `odds`."""

    def takes(rng: np.random.Generator) -> Takes:
        tags = rng.choice(CONDITIONS, others, p=np.array(odds) / sum(odds))
        conditions = ["00-nm"] * plain + [f"01-{tag}" for tag in tags]
        return list(zip(conditions, rng.permutation(VIEWS).tolist(), strict=False))

    return takes


@dataclass(frozen=True)
class Preset:
    rig: Rig
    training_takes: Callable[[np.random.Generator], Takes]
    test_takes: Callable[[np.random.Generator], Takes]
    protocol: str = "walks"
    variety: float = 1
    population: type[Population] = Population
    walk: Callable[[Walker, str, str, np.random.Generator, Rig], tuple[Walk, Walk]] = simulate_walk


_EVERYDAY = _mixture(plain=2, others=2, odds=(7, 6, 4, 0.8, 0.5, 0.1, 0.9, 0.5))

PRESETS = {
    "basic": Preset(Rig(), _four_directions, _four_directions, variety=2),
    "benchmark": Preset(Rig(), _mixture(4, 6, (1,) * 8), _every_view_and_condition, "sustech1k", variety=3),
    "varied": Preset(
        Rig(
            beams=(16, 32, 64, 64, *[128] * 10, *[NON_REPEATING] * 8),
            range_m=(4, 12),
            seconds=0,
            camera_fps=0,
            camera_height_m=(0.8, 4),
            pixels_per_metre=(36, 85),
        ),
        _EVERYDAY,
        _EVERYDAY,
        population=VariedPopulation,
        walk=field_walk,
    ),
}
