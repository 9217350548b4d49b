"""The skeleton that bodies and gaits share.

Axes are x forward, y left, z up. A pose gives each segment's rotation in those axes, measured from
standing upright with the limbs straight down. Such rotations are small, so poses can be blended linearly.
"""

import numpy as np
from scipy.spatial.transform import Rotation

# Segments carry the name of the joint at which they start in CMU's skeleton.
_LIMB = ("Shoulder", "Arm", "ForeArm", "UpLeg", "Leg", "Foot")
NAMES = ("Hips", "Spine", "Spine1", "Neck", "Head", *(side + part for side in ("Left", "Right") for part in _LIMB))
PELVIS, WAIST, CHEST, NECK, HEAD = range(5)
COLLAR, UPPER_ARM, FOREARM, THIGH, SHIN, FOOT = ([5 + part, 11 + part] for part in range(6))
PARENTS = (0, 0, 1, 2, 3, 2, 5, 6, 0, 8, 9, 2, 11, 12, 0, 14, 15)
OTHER_SIDE = [*range(5), *range(11, 17), *range(5, 11)]
TRUNK, ARMS, LEGS = [WAIST, CHEST, NECK, HEAD], COLLAR + UPPER_ARM + FOREARM, [PELVIS, *THIGH, *SHIN, *FOOT]
HANDS = ("LeftHand", "RightHand")


def straightening(joints: np.ndarray, wrists: np.ndarray) -> np.ndarray:
    """Rotations (segments, 3, 3) that bring a T- or A-pose's arms and legs straight down."""
    limbs = UPPER_ARM + FOREARM + THIGH + SHIN
    along = np.concatenate([joints[FOREARM], wrists, joints[SHIN], joints[FOOT]]) - joints[limbs]
    axis = np.cross(along, (0, 0, -1))
    sine = np.linalg.norm(axis, axis=1, keepdims=True)
    turns = np.zeros((len(NAMES), 3))
    turns[limbs] = axis / sine.clip(1e-9) * np.arctan2(sine, -along[:, 2:])
    return Rotation.from_rotvec(turns).as_matrix()


def mirrored(poses: np.ndarray) -> np.ndarray:
    """Swap left and right in rotation vectors (..., segments, 3)."""
    return poses[..., OTHER_SIDE, :] * (-1, 1, -1)


def joint_positions(rest: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """Carry `rest` (segments, 3) by `rotations` (frames, segments, 3, 3), about a fixed pelvis."""
    parents = list(PARENTS)
    positions = np.einsum("tsij,sj->tsi", rotations[:, parents], rest - rest[parents])
    for segment in range(1, len(NAMES)):
        positions[:, segment] += positions[:, parents[segment]]
    return positions
