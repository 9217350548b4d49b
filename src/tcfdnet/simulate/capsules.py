"""Bodies made of one tapered capsule for each segment."""

import numpy as np

from tcfdnet.simulate import skeleton
from tcfdnet.simulate.body import Body, capsule, join, lathe
from tcfdnet.simulate.skeleton import CHEST, COLLAR, FOOT, FOREARM, HEAD, NECK, PELVIS, SHIN, THIGH, UPPER_ARM, WAIST


def capsule_body(rng: np.random.Generator, variety: float = 1) -> Body:
    """Lengths are usual adult shares of stature, varied by sex, girth and each part's own share.

    `variety` above 1 makes people differ more than real ones do.
    """
    male, girth = rng.uniform(-1, 1), rng.lognormal(0, 0.11 * variety**0.5)
    stature = rng.normal(1.69 + 0.08 * male, 0.06)

    def vary(spread: float, size: int | None = None) -> np.ndarray:
        return np.asarray(rng.lognormal(0, spread * variety, size))

    head = 0.066 * vary(0.05) * (1.69 / stature) ** 0.7
    hip, collar = 0.52 * vary(0.03), 1 - 2 * head - 0.05 * vary(0.15)
    waist, chest = hip + 0.3 * (collar - hip), hip + 0.62 * (collar - hip)
    knee, ankle = 0.54 * hip * vary(0.025), 0.04
    shoulder_y, hip_y = 0.102 * (1 + 0.06 * male) * vary(0.05) * girth**0.3, 0.052 * vary(0.05) * girth**0.5
    elbow = collar - 0.175 * vary(0.04)
    fingertip = elbow - 0.23 * vary(0.04)

    joints = np.zeros((len(skeleton.NAMES), 3))
    joints[[PELVIS, WAIST, CHEST, NECK, HEAD], 2] = hip, waist, chest, collar, 1 - 1.7 * head
    limbs = {
        (*COLLAR,): (0.015, collar),
        (*UPPER_ARM,): (shoulder_y, collar - 0.01),
        (*FOREARM,): (shoulder_y, elbow),
        (*THIGH,): (hip_y, hip),
        (*SHIN,): (hip_y, knee),
        (*FOOT,): (hip_y, ankle),
    }
    for (left, right), (y, z) in limbs.items():
        joints[left], joints[right] = (0, y, z), (0, -y, z)

    hips = np.array([0.064, 0.1 * (1 - 0.05 * male)]) * girth * vary(0.06, 2)
    belly = np.array([0.058, 0.08 * (1 + 0.05 * male)]) * girth**1.5 * vary(0.08, 2)
    ribs = np.array([0.066, 0.09 * (1 + 0.05 * male)]) * girth * vary(0.06, 2)
    arm, leg = (np.full(2, radius * girth * vary(0.07)) for radius in (0.027 * (1 + 0.08 * male), 0.05))
    calf, neck, skull = (0.68 * leg * vary(0.06), np.full(2, 0.031 * girth**0.5), head * vary(0.04, 2) * (0.86, 0.7))
    crown, bust = np.array([0.01, 0, 1 - head]), joints[CHEST] + (rng.uniform(0, 0.015), 0, 0)
    parts = [
        capsule(PELVIS, joints[WAIST], joints[PELVIS] - (rng.uniform(0, 0.015), 0, 0), belly, hips, 0.045),
        capsule(WAIST, bust, joints[WAIST], ribs, belly, 0.03),
        capsule(CHEST, (0, 0, collar - 0.02), bust, (0.75 * ribs[0], shoulder_y), ribs, 0.045),
        capsule(NECK, joints[HEAD], joints[NECK], neck, neck, 0.02),
        capsule(HEAD, crown + np.array([0, 0, 0.2 * head]), crown - (0, 0, 0.2 * head), skull, 0.9 * skull, 0.8 * head),
    ]
    shoe = 0.075 * vary(0.05)
    for upper, fore, thigh, shin, foot in zip(UPPER_ARM, FOREARM, THIGH, SHIN, FOOT, strict=True):
        sole = joints[foot] + np.array(
            [(0, 0, 0.01), (0.01, 0, 0), (0.04, 0, -0.022), (0.04, 0, -ankle), (0.04, 0, -ankle)]
        )
        parts += [
            capsule(upper, joints[upper], joints[fore], 1.1 * arm, 0.85 * arm, 0.025),
            capsule(fore, joints[fore], (*joints[fore, :2], fingertip), 0.88 * arm, 0.5 * arm, 0.02),
            capsule(thigh, joints[thigh], joints[shin], leg, 0.95 * calf, 0.035),
            capsule(shin, joints[shin], joints[foot], calf, 0.6 * calf, 0.025),
            lathe(foot, sole, [(0, 0), (0.04, 0.022), (shoe, 0.028), (shoe, 0.028), (0, 0)]),
        ]
    surface = join(*parts)
    surface.vertices[:] *= stature
    return Body(surface, joints * stature, np.tile(np.eye(3), (len(joints), 1, 1)))
