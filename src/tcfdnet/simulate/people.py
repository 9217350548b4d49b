"""Simulated people, whose build, clothes and gait persist from walk to walk."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tcfdnet.simulate.body import Body
from tcfdnet.simulate.capsules import capsule_body
from tcfdnet.simulate.gait import Performer, Style
from tcfdnet.simulate.meshes import mesh_body
from tcfdnet.simulate.wardrobe import Outfit


@dataclass(frozen=True)
class Person:
    body: Body
    outfit: Outfit
    style: Style


@dataclass(frozen=True)
class Population:
    """An endless, seeded supply of people. Person `i` is the same whatever else is drawn."""

    seed: int
    performers: Sequence[Performer] = ()
    mesh_share: float = 0
    variety: float = 1  # of capsule bodies
    family: int = 1  # how many consecutive people share one gait, so that only their build tells them apart

    def person(self, index: int) -> Person:
        rng = np.random.default_rng([self.seed, index])
        body = mesh_body(rng) if rng.random() < self.mesh_share else capsule_body(rng, self.variety)
        gait_rng = np.random.default_rng([self.seed, index // self.family, 2]) if self.family > 1 else rng
        return Person(body, Outfit.everyday(rng), Style.draw(gait_rng, self.performers))
