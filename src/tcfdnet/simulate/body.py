"""Skinned triangle meshes, and the capsules that plain bodies, clothes and luggage are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from tcfdnet.simulate import skeleton

INFLUENCES = 3
SIDES = 10
OUTLINE_HEIGHTS = np.r_[0.12, 0.25, np.linspace(0.38, 0.8, 7), np.linspace(0.84, 0.97, 4)]


@dataclass(frozen=True)
class Surface:
    """Triangles that face outward, each vertex following up to three segments."""

    vertices: np.ndarray  # (vertices, 3), at rest
    faces: np.ndarray  # (faces, 3)
    segments: np.ndarray  # (vertices, INFLUENCES), the strongest first
    weights: np.ndarray  # (vertices, INFLUENCES)

    def normals(self) -> np.ndarray:
        a, b, c = self.vertices[self.faces.T]
        corners = np.repeat(np.cross(b - a, c - a), 3, axis=0)
        sums = np.stack([np.bincount(self.faces.ravel(), axis, len(self.vertices)) for axis in corners.T], axis=1)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)

    def of(self, *segments: int) -> np.ndarray:
        """The vertices that mostly follow one of `segments`."""
        return self.vertices[np.isin(self.segments[:, 0], segments)]


def join(*surfaces: Surface) -> Surface:
    starts = np.cumsum([0] + [len(surface.vertices) for surface in surfaces])
    return Surface(
        np.concatenate([surface.vertices for surface in surfaces]),
        np.concatenate([surface.faces + start for surface, start in zip(surfaces, starts, strict=False)]),
        np.concatenate([surface.segments for surface in surfaces]),
        np.concatenate([surface.weights for surface in surfaces]),
    )


def lathe(segment: int, centres: ArrayLike, radii: ArrayLike) -> Surface:
    """Level ellipses, from the top down, joined into a tube. `radii` is (rings, 2): depth and width."""
    centres, radii = np.asarray(centres, float), np.asarray(radii, float)
    around = 2 * np.pi * (np.arange(SIDES) + 0.5) / SIDES
    vertices = np.repeat(centres[:, None], SIDES, axis=1)
    vertices[..., :2] += radii[:, None] * np.stack([np.cos(around), np.sin(around)], axis=1)
    here = np.arange((len(centres) - 1) * SIDES)
    beside = here - here % SIDES + (here + 1) % SIDES
    faces = np.concatenate([[here, here + SIDES, beside], [beside, here + SIDES, beside + SIDES]], axis=1).T
    count = len(centres) * SIDES
    weights = np.tile(np.eye(INFLUENCES)[0], (count, 1))
    return Surface(vertices.reshape(-1, 3), faces, np.full((count, INFLUENCES), segment), weights)


def tube(rings: Sequence[tuple], y: float = 0) -> Surface:
    """A `lathe` that bends. Each ring is its z, its x, its radii, and two segments that it follows equally."""
    z, x, radii, first, second = zip(*rings, strict=True)
    surface = lathe(0, np.column_stack([x, np.full(len(x), y), z]), radii)
    surface.segments[:, :2] = np.repeat(np.column_stack([first, second]), SIDES, axis=0)
    surface.weights[:, :2] = 0.5
    return surface


def capsule(
    segment: int, top: ArrayLike, bottom: ArrayLike, top_radii: ArrayLike, bottom_radii: ArrayLike, cap: float
) -> Surface:
    """An upright, tapered capsule whose rounded ends reach `cap` past `top` and `bottom`."""
    rise, taper = np.outer([1, 0.7, 0], [0, 0, cap]), np.array([[0], [0.7], [1]])
    centres = np.concatenate([top + rise, bottom - rise[::-1]])
    return lathe(segment, centres, np.concatenate([taper * top_radii, taper[::-1] * bottom_radii]))


@dataclass(frozen=True)
class Body:
    surface: Surface
    joints: np.ndarray  # (segments, 3), at rest
    straighten: np.ndarray  # (segments, 3, 3), from the rest pose to limbs straight down

    def straightened(self) -> "Body":
        """The same body, at rest with its limbs straight down and its soles on z = 0."""
        (vertices,), (joints,) = self.pose(np.zeros((1, len(self.joints), 3)))
        return Body(replace(self.surface, vertices=vertices), joints, np.tile(np.eye(3), (len(joints), 1, 1)))

    def measurements(self) -> np.ndarray:
        """Stature, then as shares of it: some joints' places, the arm's thickness, and the outline without arms."""
        body = self.straightened()
        vertices, arms = (
            body.surface.vertices,
            np.isin(self.surface.segments[:, 0], skeleton.UPPER_ARM + skeleton.FOREARM),
        )
        stature, (x, y, z) = vertices[:, 2].max(), vertices[~arms].T
        nearest = np.argpartition(np.abs(z - stature * OUTLINE_HEIGHTS[:, None]), 2 * SIDES)[:, : 2 * SIDES]
        outline = [x[nearest].max(axis=1), x[nearest].min(axis=1), np.abs(y[nearest]).max(axis=1)]
        joints = body.joints[[skeleton.UPPER_ARM[0], skeleton.FOREARM[0], skeleton.THIGH[0], skeleton.SHIN[0]], 1:]
        return np.r_[stature, np.r_[joints.ravel(), np.ptp(vertices[arms, 0]), np.ravel(outline)] / stature]

    def carrying(self, *things: Surface) -> "Body":
        return replace(self, surface=join(self.surface, *things))

    def pose(self, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vertices and joints, each (frames, n, 3), with the pelvis over the origin and a foot on z = 0."""
        turns = Rotation.from_rotvec(poses.reshape(-1, 3)).as_matrix().reshape(len(poses), -1, 3, 3)
        rotations = turns @ self.straighten
        joints = skeleton.joint_positions(self.joints, rotations)
        shifts = joints - np.einsum("tsij,sj->tsi", rotations, self.joints)
        surface = self.surface
        vertices = _skin(surface.vertices, surface.segments, surface.weights, rotations, shifts)
        lowest = vertices[:, :, 2].min(axis=1, keepdims=True)
        vertices[:, :, 2] -= lowest
        joints[:, :, 2] -= lowest
        return vertices, joints


@njit(cache=True, nogil=True, fastmath=True)
def _skin(
    rest: np.ndarray, segments: np.ndarray, weights: np.ndarray, rotations: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    posed = np.zeros((len(rotations), len(rest), 3))
    for frame in range(len(rotations)):
        for vertex in range(len(rest)):
            x, y, z = rest[vertex, 0], rest[vertex, 1], rest[vertex, 2]
            for influence in range(INFLUENCES):
                segment, weight = segments[vertex, influence], weights[vertex, influence]
                if weight == 0:
                    break
                turn = rotations[frame, segment]
                for axis in range(3):
                    moved = turn[axis, 0] * x + turn[axis, 1] * y + turn[axis, 2] * z
                    posed[frame, vertex, axis] += weight * (moved + shifts[frame, segment, axis])
    return posed
