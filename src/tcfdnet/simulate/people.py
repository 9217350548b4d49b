"""Simulated people, whose build, clothes and gait persist from walk to walk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tcfdnet.simulate.attire import Attire
from tcfdnet.simulate.body import Body
from tcfdnet.simulate.builds import varied_body
from tcfdnet.simulate.capsules import capsule_body
from tcfdnet.simulate.gait import Performer, Style
from tcfdnet.simulate.meshes import mesh_body
from tcfdnet.simulate.wardrobe import Outfit

FAMILY = 4


@dataclass(frozen=True)
class Walker:
    body: Body
    outfit: Outfit | Attire
    style: Style

    @cached_property
    def dressed(self) -> Body:
        return self.outfit.on(self.body)

    def traits(self) -> np.ndarray:
        """Their true outline in everyday clothes, and their gait."""
        return np.r_[self.dressed.measurements(), self.style.measurements()]


@dataclass(frozen=True)
class Population:
    """An endless, seeded supply of people. Person `i` is the same whatever else is drawn."""

    seed: int
    performers: Sequence[Performer] = ()
    mesh_share: float = 0
    variety: float = 1  # of capsule bodies

    def person(self, index: int) -> Walker:
        rng = np.random.default_rng([self.seed, index])
        body = mesh_body(rng) if rng.random() < self.mesh_share else capsule_body(rng, self.variety)
        return Walker(body, Outfit.everyday(rng), Style.draw(rng, self.performers))


class VariedPopulation(Population):
    """People meant to contain real ones.

    Each `FAMILY` in a row walk alike and have one kind of body, and may dress alike, so that small differences must
    tell them apart. A plain family has close-fitting clothes and ordinary builds, and its bodies are more often meshes.
    """

    def person(self, index: int) -> Walker:
        rng, kin = np.random.default_rng([self.seed, index]), np.random.default_rng([self.seed, index // FAMILY, 2])
        plain, same_clothes, same_hair = kin.random(3) < (0.25, 0.35, 0.3)
        mesh = kin.random() < self.mesh_share ** (0.25 if plain else 1.3)
        style = Style.draw(kin, self.performers).widened(kin, kin.uniform(0, 0.6 if plain else 1.2))
        style = replace(
            style.widened(rng, max(kin.uniform(-0.3, 0.8), 0)),
            unsteadiness=kin.uniform(0.4, 1.1) if plain else kin.uniform(0.2, 0.8),
        )
        if plain:
            return Walker(varied_body(rng, mesh, max(kin.uniform(-0.5, 0.5), 0)), Outfit.everyday(rng), style)
        style = style.casual(kin, max(kin.uniform(-0.2, 1.1), 0)).casual(rng, kin.uniform(0, 0.5))
        own, usual = Attire.everyday(rng), Attire.everyday(kin)
        attire = replace(own, clothes=(usual if same_clothes else own).clothes, hair=(usual if same_hair else own).hair)
        return Walker(varied_body(rng, mesh, rng.uniform(0.2, 1.2)), attire, style)
