"""Builds more varied than real ones, from three kinds of body, so that a model cannot learn one kind's quirks."""

from dataclasses import replace

import numpy as np

from tcfdnet.simulate.ansur import draw_measures, measured_body
from tcfdnet.simulate.body import Body
from tcfdnet.simulate.capsules import capsule_body
from tcfdnet.simulate.meshes import mesh_body
from tcfdnet.simulate.skeleton import FOREARM, HEAD, NECK, PELVIS, SHIN, UPPER_ARM

CAPSULE_SHARE = 0.2  # of the bodies that are not meshes
CHILD_SHARE = 0.03


def varied_body(rng: np.random.Generator, mesh: bool, oddness: float) -> Body:
    """A body that stands with its limbs straight down. `oddness` from 0 to about 1 takes it further from its kind."""
    measures = draw_measures(rng, widening=1.1 + 0.4 * oddness)
    if mesh:
        body = mesh_body(rng).straightened()
    else:
        body = capsule_body(rng, 1 + oddness) if rng.random() < CAPSULE_SHARE else measured_body(measures)
    child = rng.random() < CHILD_SHARE * oddness
    stature = rng.uniform(1.1, 1.5) if child else measures.stature * rng.uniform(0.96, 1.03)
    return _reshaped(body, stature, oddness, rng)


def _reshaped(body: Body, stature: float, oddness: float, rng: np.random.Generator) -> Body:
    """With `oddness`, legs tend to be shorter and heads larger than soldiers', as real silhouettes show."""
    vertices, joints = body.surface.vertices.copy(), body.joints.copy()
    crown = vertices[:, 2].max()
    marks = np.array([0, joints[SHIN[0], 2], joints[PELVIS, 2], joints[NECK, 2], joints[HEAD, 2], crown])
    lengths = np.diff(marks) * np.exp(
        oddness * rng.normal((-0.03, -0.03, 0.01, -0.1, 0.06), (0.05, 0.05, 0.04, 0.25, 0.06))
    )
    # How far the front, the back and the sides swell, at heights from sole to crown.
    heights, swell = (
        np.linspace(0, crown, 12),
        oddness * rng.normal(0, 0.055, (3, 12)) + oddness * rng.normal(0, 0.04, (3, 1)),
    )
    swell[:, -2:] += oddness * rng.normal(0.05, 0.05)
    arms = np.isin(body.surface.segments[:, 0], UPPER_ARM + FOREARM)
    shoulders, slope = joints[UPPER_ARM[0], 2], oddness * rng.normal(0.07, 0.08)
    for points, on_arm in (vertices, arms), (joints, np.isin(np.arange(len(joints)), UPPER_ARM + FOREARM)):
        outward = np.abs(points[:, 1]).clip(0.08, 0.14) / 0.06 - 4 / 3
        level = np.where(on_arm, shoulders, points[:, 2])
        front, back, side = (np.exp(np.interp(level, heights, row)) for row in swell)
        points[:, 0] *= np.where(points[:, 0] > 0, front, back)
        points[:, 1] *= side
        points[:, 2] = np.interp(points[:, 2], marks, np.r_[0, np.cumsum(lengths)])
        points[:, 2] -= (
            slope * np.abs(points[:, 1]).clip(max=0.2) * ((points[:, 2] - marks[2]) / 0.45).clip(0, 1) * outward
        )
        points *= stature / lengths.sum()
    return replace(body, surface=replace(body.surface, vertices=vertices), joints=joints)
