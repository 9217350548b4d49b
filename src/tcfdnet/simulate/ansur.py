"""Bodies whose measurements vary as those of the 6,068 people in ANSUR II (US Army, 2012) do."""

from types import SimpleNamespace

import numpy as np

from tcfdnet.simulate import skeleton
from tcfdnet.simulate.body import Body, join, tube
from tcfdnet.simulate.skeleton import CHEST, COLLAR, FOOT, FOREARM, HEAD, NECK, PELVIS, SHIN, THIGH, UPPER_ARM, WAIST

# Women's and men's mean stature. Soldiers are taller and more alike than a street's people, so both are widened.
STATURE_M, STATURE_SPREAD = (1.628, 1.756), 0.039
# Shares of stature: women's mean and men's. Then, for the logarithm: its slope on that of stature, its loadings
# on two common factors (girth, and short limbs), and the spread that is left.
MEASURES = {
    "hip_height": (0.519, 0.513, 0.18, -0.002, -0.022, 0.018),
    "knee_height": (0.286, 0.280, 0.19, 0.000, -0.023, 0.020),
    "waist_height": (0.602, 0.601, 0.16, -0.007, -0.015, 0.013),
    "chest_height": (0.719, 0.735, 0.08, -0.002, -0.009, 0.013),
    "shoulder_height": (0.820, 0.820, 0.08, 0.003, -0.005, 0.009),
    "neck_height": (0.857, 0.864, 0.06, 0.002, -0.005, 0.006),
    "upper_arm": (0.191, 0.191, 0.08, 0.004, -0.017, 0.027),
    "forearm_and_hand": (0.270, 0.273, -0.01, 0.004, -0.022, 0.022),
    "foot": (0.151, 0.154, -0.10, 0.009, -0.014, 0.030),
    "head_length": (0.117, 0.114, -0.66, 0.009, 0.000, 0.033),
    "head_breadth": (0.091, 0.088, -0.91, 0.012, 0.003, 0.033),
    "ear_to_crown": (0.078, 0.075, -0.74, 0.007, 0.011, 0.046),
    "neck_girth": (0.202, 0.226, -0.64, 0.049, -0.002, 0.036),
    "shoulder_breadth": (0.224, 0.237, -0.34, 0.016, -0.002, 0.037),
    "chest_breadth": (0.165, 0.165, -0.43, 0.042, 0.008, 0.043),
    "chest_depth": (0.151, 0.144, -0.40, 0.088, -0.003, 0.054),
    "waist_breadth": (0.183, 0.185, -0.29, 0.092, 0.012, 0.047),
    "waist_depth": (0.130, 0.134, -0.42, 0.124, -0.003, 0.068),
    "hip_breadth": (0.217, 0.197, -0.29, 0.055, 0.007, 0.035),
    "hip_depth": (0.142, 0.139, -0.39, 0.093, -0.004, 0.045),
    "thigh_girth": (0.377, 0.355, -0.35, 0.081, -0.002, 0.037),
    "knee_girth": (0.245, 0.233, -0.36, 0.066, 0.000, 0.040),
    "calf_girth": (0.229, 0.223, -0.44, 0.059, 0.002, 0.043),
    "arm_girth": (0.187, 0.203, -0.47, 0.080, -0.006, 0.051),
}
ANKLE = 0.042


def draw_measures(rng: np.random.Generator, widening: float = 1) -> SimpleNamespace:
    """One person's `stature` in metres, and each of `MEASURES` as a share of it."""
    table, sex = np.array(list(MEASURES.values())), int(rng.integers(2))
    tallness = widening * rng.normal(0, STATURE_SPREAD)
    variation = table[:, 3:5] @ rng.standard_normal(2) + table[:, 5] * rng.standard_normal(len(table))
    shares = table[:, sex] * np.exp(table[:, 2] * tallness + widening * variation)
    return SimpleNamespace(stature=STATURE_M[sex] * np.exp(tallness), **dict(zip(MEASURES, shares, strict=True)))


def measured_body(m: SimpleNamespace) -> Body:
    """Tubes through the measured sections."""
    neck = min(m.neck_height, 1 - 1.62 * m.ear_to_crown)
    shoulder = min(m.shoulder_height, neck - 0.02)
    chest, waist = min(m.chest_height, shoulder - 0.06), max(m.waist_height, m.hip_height + 0.04)
    hip, knee, elbow = m.hip_height, m.knee_height, shoulder - m.upper_arm
    shoulder_y, hip_y = m.shoulder_breadth / 2 - 0.01, m.hip_breadth / 4
    joints = np.zeros((len(skeleton.NAMES), 3))
    joints[[PELVIS, WAIST, CHEST, NECK, HEAD], 2] = hip, waist, chest - 0.03, neck - 0.015, neck + 0.03
    for (left, right), y, z in (
        (COLLAR, 0.015, shoulder - 0.01),
        (UPPER_ARM, shoulder_y, shoulder - 0.02),
        (FOREARM, shoulder_y, elbow),
        (THIGH, hip_y, hip),
        (SHIN, hip_y, knee),
        (FOOT, hip_y, ANKLE),
    ):
        joints[left], joints[right] = (0, y, z), (0, -y, z)

    def section(depth: float, breadth: float) -> np.ndarray:
        return np.array([depth, breadth]) / 2

    skull, ribs = section(m.head_length, m.head_breadth), section(m.chest_depth, 1.08 * m.chest_breadth)
    belly, hips = section(m.waist_depth, m.waist_breadth), section(m.hip_depth, m.hip_breadth)
    throat, arm, thigh, joint, calf = (
        np.full(2, girth / (2 * np.pi))
        for girth in (m.neck_girth, m.arm_girth, m.thigh_girth, m.knee_girth, m.calf_girth)
    )
    ear = m.ear_to_crown
    # Each ring: its height, how far forward it is, its radii, and the two segments that it follows.
    head = [
        (1, 0.008, 0.2 * skull, HEAD, HEAD),
        (1 - 0.22 * ear, 0.008, 0.72 * skull, HEAD, HEAD),
        (1 - 0.62 * ear, 0.010, skull, HEAD, HEAD),
        (1 - 1.1 * ear, 0.014, 0.95 * skull, HEAD, HEAD),
        (1 - 1.55 * ear, 0.018, 0.76 * skull, HEAD, HEAD),
        (1 - 1.72 * ear, 0.010, 0.3 * skull, HEAD, HEAD),
    ]
    trunk = [
        (1 - 1.1 * ear, 0, throat, HEAD, NECK),
        (neck, -0.002, throat, NECK, NECK),
        (0.7 * neck + 0.3 * shoulder, -0.006, throat * (1.25, 1.7), NECK, CHEST),
        (shoulder, -0.006, (0.66 * ribs[0], 0.9 * shoulder_y), CHEST, CHEST),
        (shoulder - 0.04, 0, (0.88 * ribs[0], 0.9 * shoulder_y), CHEST, CHEST),
        (chest, 0.008, ribs, CHEST, CHEST),
        ((chest + waist) / 2, 0.008, 0.47 * (ribs + belly), CHEST, WAIST),
        (waist, belly[0] - 0.058, belly, WAIST, PELVIS),
        (hip, -0.008, hips, PELVIS, PELVIS),
        (hip - 0.04, -0.008, 0.85 * hips, PELVIS, PELVIS),
        (hip - 0.055, 0, 0 * hips, PELVIS, PELVIS),
    ]
    parts = [tube(head), tube(trunk)]
    hand, sole = elbow - m.forearm_and_hand + 0.015, np.array([m.foot / 2, 0.028])
    for collar, upper, fore, leg, shin, foot in zip(COLLAR, UPPER_ARM, FOREARM, THIGH, SHIN, FOOT, strict=True):
        arm_rings = [
            (shoulder - 0.004, 0, 0.3 * arm, collar, upper),
            (shoulder - 0.035, 0, 1.0 * arm, upper, upper),
            (elbow + 0.07, 0, 0.92 * arm, upper, upper),
            (elbow, 0, 0.76 * arm, upper, fore),
            (elbow - 0.04, 0, 0.82 * arm, fore, fore),
            (hand + 0.105, 0, 0.52 * arm, fore, fore),
            (hand + 0.06, 0, (0.026, 0.015), fore, fore),
            (hand + 0.015, 0, (0.008, 0.006), fore, fore),
        ]
        leg_rings = [
            (hip + 0.01, -0.004, 0.85 * thigh, PELVIS, leg),
            (hip - 0.06, 0, thigh * (1, 0.92), leg, leg),
            (knee + 0.05, 0.002, 1.04 * joint, leg, leg),
            (knee, 0, 0.9 * joint, leg, shin),
            (0.7 * knee, -0.008, calf, shin, shin),
            (0.35 * knee, -0.003, 0.64 * calf, shin, shin),
            (ANKLE, 0, 0.58 * calf, shin, foot),
        ]
        shoe = [(ANKLE + 0.01, 0, (0.022, 0.02)), (0.02, 0.04, sole), (0, 0.04, sole), (0, 0.04, 0 * sole)]
        parts += [
            tube(arm_rings, joints[upper, 1]),
            tube(leg_rings, joints[leg, 1]),
            tube([(*ring, foot, foot) for ring in shoe], joints[leg, 1]),
        ]
    surface = join(*parts)
    surface.vertices[:] *= m.stature
    return Body(surface, joints * m.stature, np.tile(np.eye(3), (len(joints), 1, 1)))
