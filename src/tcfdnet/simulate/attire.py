"""What people really wear and do: loose clothes, hair and hats, a bag that stays, a phone in the hand.

It fits any body that stands with its limbs straight down.
"""

from dataclasses import dataclass, replace

import numpy as np

from tcfdnet.simulate import wardrobe
from tcfdnet.simulate.body import Body, Surface, tube
from tcfdnet.simulate.gait import ROLL
from tcfdnet.simulate.skeleton import CHEST, COLLAR, FOOT, FOREARM, HEAD, NECK, PELVIS, SHIN, THIGH, UPPER_ARM, WAIST

TRUNK = [PELVIS, WAIST, CHEST, NECK, *COLLAR, *THIGH]
# Degrees forward of the upper arm and the forearm, and whether both arms are held so.
HABITS = {"phone": (8, 95, False), "texting": (5, 85, True), "call": (30, 165, False), "pocket": (-10, 25, False)}
HABITS |= {"pockets": (-12, 35, True), "strap": (0, 140, False), "load": (0, 3, False)}
KEEPS_HABIT = 0.85


@dataclass(frozen=True)
class Attire:
    """Each part is drawn from its own seed, so that clothes can change while hair and bag stay."""

    clothes: int
    hair: int
    bag: int | None
    habit: str | None

    @classmethod
    def everyday(cls, rng: np.random.Generator) -> "Attire":
        clothes, hair, bag = rng.integers(2**31, size=3).tolist()
        habit = str(rng.choice(list(HABITS))) if rng.random() < 0.2 else None
        return cls(clothes, hair, bag if rng.random() < 0.25 else None, habit)

    def changed(self, rng: np.random.Generator) -> "Attire":
        return replace(self, clothes=int(rng.integers(2**31)), bag=self.bag if rng.random() < 0.5 else None)

    def uniform(self) -> "Attire":
        return replace(self, clothes=0)

    def on(self, body: Body) -> Body:
        body = _clothed(body, np.random.default_rng(self.clothes))
        body = body.carrying(*_hair(body, np.random.default_rng(self.hair)))
        return body if self.bag is None else wardrobe.with_bag(body, np.random.default_rng(self.bag))

    def affect(self, poses: np.ndarray, rng: np.random.Generator) -> None:
        """Hold the arms in `poses` as this person mostly does."""
        if self.habit and rng.random() < KEEPS_HABIT:
            upper_arm, forearm, both = HABITS[self.habit]
            for side in (0, 1) if both else (self.hair % 2,):
                wardrobe.hold(poses, side, upper_arm + rng.normal(0, 3), forearm + rng.normal(0, 6))
                poses[:, UPPER_ARM[side], ROLL] += (0.2 if side == 0 else -0.2) * (0.5 + self.hair % 7 / 7)


def _clothed(body: Body, rng: np.random.Generator) -> Body:
    if rng.random() < 0.1:
        return wardrobe.Outfit.everyday(rng).on(body)
    bulk = rng.uniform(0.03, 1.15)
    top, trousers = 0.003 + 0.03 * bulk, rng.uniform(0.002, 0.018)
    body = wardrobe.Outfit(top, trousers, hair=0).on(body)
    vertices = body.surface.vertices.copy()
    owners, joints = body.surface.segments[:, 0], body.joints
    sleeve, trouser_leg = rng.uniform(0.03, 0.05) + 0.025 * bulk, rng.uniform(0.05, 0.105)
    cuff = joints[FOREARM[0], 2] + (0.08 if rng.random() < 0.25 * (1 - bulk) else rng.uniform(-0.28, -0.2))
    turn_up = joints[SHIN[0], 2] if rng.random() < 0.12 else 0
    for side in 0, 1:
        for limb, radius, end in ((UPPER_ARM, FOREARM), sleeve, cuff), ((THIGH, SHIN), trouser_leg, turn_up):
            covered = np.isin(owners, [pair[side] for pair in limb]) & (vertices[:, 2] > end)
            outward = vertices[covered, :2] - joints[limb[1][side], :2]
            reach = np.linalg.norm(outward, axis=1, keepdims=True).clip(1e-3)
            vertices[covered, :2] += outward * (0.8 * (radius / reach - 1)).clip(0, 1.2)
    feet = np.isin(owners, FOOT)
    vertices[feet, 0] *= rng.uniform(0.95, 1.15)
    vertices[feet & (vertices[:, 2] < 0.03), 2] -= rng.uniform(0, 0.03)
    body = replace(body, surface=replace(body.surface, vertices=vertices))
    hem = rng.uniform(0.15, 0.65) if rng.random() < 0.17 else rng.uniform(-0.1, 0.12) + 0.08 * bulk
    garments = [_draped(body, hem, rng)]
    if rng.random() < 0.6 * bulk + 0.1:  # a collar, a scarf or a hood
        neck, size, back = joints[NECK], rng.uniform(0.065, 0.11), -rng.uniform(0, 0.05)
        rings = [(rng.uniform(0.03, 0.1), 0.7), (0.02, 1), (-0.05, 1.1), (-0.1, 0.5)]
        garments.append(
            tube([(neck[2] + z, neck[0] + back, (k * size - back / 2, k * size), CHEST, NECK) for z, k in rings])
        )
    return body.carrying(*garments)


def _draped(body: Body, hem: float, rng: np.random.Generator) -> Surface:
    """A jacket, coat or dress: cloth hangs from whatever stands out above, to `hem` metres below the hips."""
    trunk, hip = body.surface.of(*TRUNK), body.joints[PELVIS, 2]
    heights = np.linspace(body.joints[UPPER_ARM[0], 2] - 0.06, hip - hem, 7)
    cling, flare = rng.uniform(0, 0.3), rng.uniform(-0.05, 0.22)
    rings: list[tuple] = []
    reach = np.zeros(3)  # to the front, the back and the side
    puff = rng.uniform(0, 0.015, 3) + rng.normal(0, 0.005, (len(heights), 3))
    for z, extra in zip(heights, puff, strict=True):
        x, y, _ = trunk[np.argsort(np.abs(trunk[:, 2] - z))[:30]].T
        own = np.array([x.max(), -x.min(), np.abs(y).max() * (1 if rings else 0.8)])
        reach = np.maximum(own, reach + (heights[0] - heights[1]) * (flare if z < hip else -cling))
        front, back, side = reach + extra * bool(rings)
        segment = PELVIS if z < body.joints[WAIST, 2] else WAIST if z < body.joints[CHEST, 2] else CHEST
        rings.append((z, (front - back) / 2, ((front + back) / 2, side), segment, segment))
    cloth = tube([*rings, (*rings[-1][:2], (0, 0), PELVIS, PELVIS)])
    # Below the hips, each side swings with its thigh.
    swing = ((hip - cloth.vertices[:, 2]) / 0.3).clip(0, 0.7)
    cloth.segments[:, 1] = np.where(cloth.vertices[:, 1] > 0, *THIGH)
    cloth.weights[:, 0], cloth.weights[:, 1] = 1 - swing, swing
    return cloth


def _hair(body: Body, rng: np.random.Generator) -> list[Surface]:
    head = body.surface.of(HEAD)
    crown = head[:, 2].max()
    skull = head[head[:, 2] > crown - 0.13]
    x, radii = (skull[:, 0].min() + skull[:, 0].max()) / 2, np.ptp(skull[:, :2], axis=0) / 2
    style, volume = rng.random(), 0.04 * rng.random() ** 1.5
    if style < 0.15:
        return []
    full, top = radii + volume * rng.uniform(0.4, 1, 2), crown + volume * rng.uniform(0.3, 1.2)
    length = rng.uniform(0.17, 0.45) if style > 0.68 else rng.uniform(0.1, 0.15)
    rings = [(top, x, 0.2 * full), (top - 0.025, x - 0.005, 0.75 * full), (crown - 0.07, x - volume / 2, full)]
    end = full * rng.uniform((0.4, 0.7), (0.8, 1.25))
    ends = [(crown - length, x - 0.15 * length - radii[0] / 3, size) for size in (end, 0 * end)]
    below = CHEST if length > 0.28 else HEAD
    parts = [tube([(*ring, HEAD, HEAD) for ring in rings] + [(*ring, below, HEAD) for ring in ends])]
    if 0.15 < style < 0.27:  # a bun or a ponytail
        size = rng.uniform((0.06, 0.05, 0.07), (0.11, 0.1, 0.28))
        parts.append(
            wardrobe.parcel(HEAD, np.array([x - full[0] - 0.01, 0, crown - rng.uniform(0, 0.08) - size[2] / 2]), size)
        )
    elif 0.27 < style < 0.36:  # a cap or a hat
        brim, ahead = rng.uniform(0.01, 0.06, 2), rng.uniform(0, 0.05)
        parts.append(
            wardrobe.parcel(HEAD, np.array([x + ahead, 0, crown - 0.06]), np.array([*2 * (full + brim), 0.03]))
        )
    return parts
