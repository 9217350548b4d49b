"""Motion capture in the Biovision hierarchy format."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from tcfdnet.errors import TcfdnetError

MAX_BYTES = 256 * 2**20
MAX_JOINTS = 1000


@dataclass(frozen=True)
class Capture:
    """A clip in the file's own axes and units."""

    names: list[str]
    rest: np.ndarray  # (joints, 3), positions with every rotation at zero
    positions: np.ndarray  # (frames, joints, 3)
    rotations: np.ndarray  # (frames, joints, 3, 3), in the world
    fps: float


@dataclass
class _Joint:
    name: str
    parent: int | None
    offset: np.ndarray
    channels: list[str]


def read_bvh(path: Path) -> Capture:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
        hierarchy, _, motion = path.read_text("utf-8-sig").partition("MOTION")
        if len(motion.split(maxsplit=5)) < 5:
            raise ValueError("it is empty, or ends before its MOTION section")
        joints = _parse_joints(hierarchy.split())
        _, frames, _, _, frame_time, *numbers = motion.replace(":", " ").split()
        values = np.array(numbers, float)
        width = sum(len(joint.channels) for joint in joints)
        if not joints or len(values) == 0 or len(values) != int(frames) * width:
            raise ValueError(f"it promises {frames} frames of {width} values, but holds {len(values)} values")
        offsets = np.array([joint.offset for joint in joints])
        if not (np.abs(values).max() < 1e9 and np.abs(offsets).max() < 1e9 and 1e-4 < float(frame_time) < 1):
            raise ValueError("a value, an offset or the frame time is out of range")
        return _animate(joints, values.reshape(-1, width), 1 / float(frame_time))
    except (OSError, ValueError, IndexError) as error:
        raise TcfdnetError(f"{path} is not a readable BVH file: {error}") from error


def _parse_joints(words: list[str]) -> list[_Joint]:
    joints: list[_Joint] = []
    open_joints: list[int] = []
    for at, word in enumerate(words):
        if word in ("ROOT", "JOINT", "End"):
            if len(joints) == MAX_JOINTS:
                raise ValueError(f"it has more than {MAX_JOINTS} joints")
            joints.append(_Joint(words[at + 1], open_joints[-1] if open_joints else None, np.zeros(3), []))
            open_joints.append(len(joints) - 1)
        elif word == "OFFSET":
            joints[-1].offset = np.array(words[at + 1 : at + 4], float).reshape(3)
        elif word == "CHANNELS":
            joints[-1].channels = [name.lower() for name in words[at + 2 : at + 2 + int(words[at + 1])]]
        elif word == "}":
            open_joints.pop()
    return joints


def _animate(joints: list[_Joint], values: np.ndarray, fps: float) -> Capture:
    rest = np.zeros((len(joints), 3))
    positions = np.zeros((len(values), len(joints), 3))
    rotations = np.zeros((len(values), len(joints), 3, 3))
    columns = iter(values.T)
    for index, joint in enumerate(joints):
        shift, turn = np.tile(joint.offset, (len(values), 1)), np.eye(3)
        for channel in joint.channels:
            axis = "xyz".index(channel[0])
            if channel.endswith("position"):
                shift[:, axis] = next(columns)
            else:
                turn = turn @ Rotation.from_rotvec(np.outer(next(columns), np.eye(3)[axis]), degrees=True).as_matrix()
        if joint.parent is None:
            positions[:, index], rotations[:, index] = shift, turn
        else:
            carried = rotations[:, joint.parent]
            rest[index] = rest[joint.parent] + joint.offset
            positions[:, index] = positions[:, joint.parent] + np.einsum("tij,tj->ti", carried, shift)
            rotations[:, index] = carried @ turn
    return Capture([joint.name for joint in joints], rest, positions, rotations, fps)
