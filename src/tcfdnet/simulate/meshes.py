"""Mesh bodies from Anny (Apache-2.0), a parametric model built on MakeHuman (CC0)."""

import sys
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import numpy as np

from tcfdnet.errors import needs_extra
from tcfdnet.simulate import skeleton
from tcfdnet.simulate.body import INFLUENCES, Body, Surface

# Anny's own shape changes that show in an outline.
LOCAL_CHANGES = (
    "measure-upperarm-length-incr",
    "measure-lowerarm-length-incr",
    "measure-upperarm-circ-incr",
    "measure-upperleg-height-incr",
    "measure-lowerleg-height-incr",
    "measure-thigh-circ-incr",
    "measure-calf-circ-incr",
    "measure-neck-height-incr",
    "measure-neck-circ-incr",
    "measure-shoulder-dist-incr",
    "measure-bust-circ-incr",
    "measure-waist-circ-incr",
    "measure-hips-circ-incr",
    "buttocks-volume-incr",
    "stomach-pregnant-incr",
    "torso-scale-horiz-incr",
    "torso-scale-depth-incr",
    "torso-scale-vert-incr",
    "head-scale-horiz-incr",
    "head-scale-depth-incr",
    "head-scale-vert-incr",
)
FROM_ANNY_AXES = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])  # Anny has x left, y back


@cache
def _anny() -> tuple[Any, np.ndarray, np.ndarray]:
    """The model, and its skinning carried over to our segments. Anny caches its first build on disk."""
    with needs_extra("mesh", "Simulating mesh bodies"), redirect_stdout(sys.stderr):
        import anny

        # At 64 pixels, a tenth of the vertices draws the same outline.
        model = anny.Anny(
            rig="cmu_mb", topology="notoes_collapse10pc", local_changes=list(LOCAL_CHANGES), skinning_method="lbs"
        )
    segment_of: list[int] = []
    for name, parent in zip(model.bone_labels, model.bone_parents, strict=True):
        segment_of.append(skeleton.NAMES.index(name) if name in skeleton.NAMES else segment_of[parent])
    followed = np.array(segment_of)[model.vertex_bone_indices.numpy()]
    weights = (np.eye(len(skeleton.NAMES))[followed] * model.vertex_bone_weights.numpy()[..., None]).sum(1)
    segments = np.ascontiguousarray(np.argsort(-weights)[:, :INFLUENCES])
    weights = np.take_along_axis(weights, segments, axis=1)
    return model.float(), segments, weights / weights.sum(1, keepdims=True)


def mesh_body(rng: np.random.Generator) -> Body:
    """An adult, about 1.45 to 2 metres tall."""
    model, segments, weights = _anny()
    gender, muscle, weight, proportions = rng.random(4)
    changes = rng.normal(0, rng.uniform(0, 0.4), len(LOCAL_CHANGES)).clip(-1, 1)
    shape = model.get_phenotype_blendshape_coefficients(
        gender=gender,
        muscle=muscle,
        weight=weight,
        proportions=proportions,
        age=rng.uniform(0.55, 1),
        height=rng.uniform(0.2, 0.6),
        local_changes=dict(zip(LOCAL_CHANGES, changes.tolist(), strict=True)),
    )
    rest = model.get_rest_model(shape)
    vertices, heads = (rest[key][0].double().numpy() @ FROM_ANNY_AXES for key in ("rest_vertices", "rest_bone_heads"))
    joints, wrists = (
        heads[[model.bone_labels.index(name) for name in names]] for names in (skeleton.NAMES, skeleton.HANDS)
    )
    surface = Surface(vertices, model.faces.numpy(), segments, weights)
    return Body(surface, joints, skeleton.straightening(joints, wrists))
