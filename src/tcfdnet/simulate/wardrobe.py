"""Clothes, and the things that people carry in SUSTech1K's conditions."""

from dataclasses import dataclass, replace

import numpy as np

from tcfdnet.simulate import skeleton
from tcfdnet.simulate.body import Body, Surface, capsule, lathe
from tcfdnet.simulate.gait import PITCH
from tcfdnet.simulate.skeleton import CHEST, COLLAR, FOOT, FOREARM, HEAD, PELVIS, SHIN, THIGH, UPPER_ARM, WAIST


@dataclass(frozen=True)
class Outfit:
    """Thicknesses over the skin, and a coat's or skirt's length below the hips, in metres."""

    top: float
    trousers: float
    hair: float
    hem: float = 0

    @classmethod
    def everyday(cls, rng: np.random.Generator) -> "Outfit":
        top, trousers = rng.uniform(0.003, 0.022) * rng.uniform(0.6, 1.2, 2)
        hem = rng.uniform(0.1, 0.45) if rng.random() < 0.05 else 0
        return cls(top, trousers, hair=0.025 * rng.random() ** 2, hem=hem)

    def changed(self, rng: np.random.Generator) -> "Outfit":
        hem = rng.uniform(0.1, 0.45) if rng.random() < 0.3 else 0
        return Outfit(rng.uniform(0.005, 0.045), rng.uniform(0.002, 0.03), self.hair, hem)

    def uniform(self) -> "Outfit":
        return Outfit(0.025, 0.02, self.hair, hem=0.12)

    def on(self, body: Body) -> Body:
        thickness = np.zeros(len(skeleton.NAMES))
        thickness[[WAIST, CHEST, *COLLAR, *UPPER_ARM]], thickness[FOREARM] = self.top, 0.6 * self.top
        thickness[[*THIGH, *SHIN]], thickness[PELVIS] = self.trousers, (self.top + self.trousers) / 2
        thickness[HEAD], thickness[FOOT] = self.hair, 0.005
        skin = body.surface
        lift = (thickness[skin.segments] * skin.weights).sum(1, keepdims=True)
        dressed = replace(body, surface=replace(skin, vertices=skin.vertices + lift * skin.normals()))
        if not self.hem:
            return dressed
        hips = dressed.surface.of(PELVIS)
        centre, radii = (hips.min(0) + hips.max(0)) / 2, np.ptp(hips[:, :2], axis=0) / 2
        rings = centre + np.outer([0.12, 0, -self.hem, -self.hem], [0, 0, 1])
        flared = radii + self.hem * np.array([0.25, 0.12])
        return dressed.carrying(lathe(PELVIS, rings, np.array([0.8 * radii, radii, flared, 0 * radii])))

    def affect(self, poses: np.ndarray, rng: np.random.Generator) -> None:
        """Plain clothes leave the gait as it is."""


def parcel(segment: int, centre: np.ndarray, size: np.ndarray) -> Surface:
    cap = 0.15 * size[2]
    half = np.array([0, 0, size[2] / 2 - cap])
    return capsule(segment, centre + half, centre - half, size[:2] / 2, size[:2] / 2, cap)


def hold(poses: np.ndarray, side: int, upper_arm: float, forearm: float) -> None:
    """Keep one arm nearly still, raised forward by the given degrees."""
    for segment, degrees in (UPPER_ARM[side], upper_arm), (FOREARM[side], forearm):
        poses[:, segment] *= 0.15
        poses[:, segment, PITCH] -= np.radians(degrees)


def with_bag(body: Body, rng: np.random.Generator) -> Body:
    """A rucksack, or a bag at the hip."""
    if rng.random() < 0.65:
        size = rng.uniform((0.12, 0.24, 0.3), (0.28, 0.38, 0.52))
        back = np.array([body.surface.of(CHEST)[:, 0].min() - 0.35 * size[0], 0, body.joints[CHEST, 2]])
        return body.carrying(parcel(CHEST, back + np.array([0, 0, rng.uniform(-0.12, 0.06)]), size))
    size = rng.uniform((0.22, 0.08, 0.18), (0.42, 0.18, 0.36))
    beside = rng.choice([-1, 1]) * (body.surface.of(PELVIS)[:, 1].max() + 0.5 * size[1])
    return body.carrying(parcel(PELVIS, body.joints[PELVIS] + (0, beside, rng.uniform(-0.15, 0.1)), size))


def with_load(body: Body, poses: np.ndarray, rng: np.random.Generator) -> Body:
    """A box in both arms, or a case in one hand. Changes the arms in `poses`."""
    if rng.random() < 0.5:
        size = rng.uniform((0.2, 0.25, 0.15), (0.35, 0.45, 0.35))
        for side in 0, 1:
            hold(poses, side, 8, 80)
        return body.carrying(parcel(WAIST, body.joints[WAIST] + (0.14 + size[0] / 2, 0, 0.05), size))
    side, size = int(rng.integers(2)), rng.uniform((0.25, 0.08, 0.2), (0.45, 0.2, 0.4))
    hold(poses, side, 0, 5)
    hand = body.joints[PELVIS] + (0.03, 1.3 * body.joints[UPPER_ARM[side], 1] * 1.1, -0.12 - size[2] / 2)
    return body.carrying(parcel(PELVIS, hand, size))


def with_umbrella(body: Body, poses: np.ndarray, rng: np.random.Generator) -> Body:
    """An open umbrella. Changes one arm in `poses`."""
    side, radius = int(rng.integers(2)), rng.uniform(0.4, 0.55)
    hold(poses, side, 12, 115)
    crown = body.surface.of(HEAD)[:, 2].max()
    apex = np.array([0.12, 0.5 * body.joints[UPPER_ARM[side], 1], crown + rng.uniform(0.16, 0.3)])
    rings = apex - np.outer([0, 0.05, 0.18, 0.17, 0.7], [0, 0, 1])
    return body.carrying(lathe(CHEST, rings, np.outer([0, 0.55 * radius, radius, 0.012, 0.012], [1, 1])))
