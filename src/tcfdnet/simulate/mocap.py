"""Strides cut from a folder of BVH clips."""

import logging
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.bvh import Capture, read_bvh
from tcfdnet.simulate import skeleton
from tcfdnet.simulate.gait import PHASES, Cycle, Performer
from tcfdnet.simulate.skeleton import FOOT, PELVIS, SHIN, THIGH

log = logging.getLogger(__name__)

FROM_BVH_AXES = [2, 0, 1]  # BVH has x left, y up, z forward
STRIDE_SECONDS = (0.7, 1.8)


def read_performers(folder: Path, leave_out: tuple[str, ...] = ()) -> list[Performer]:
    """Clips in one folder whose names agree up to the first underscore (`07_01.bvh`) are one performer's."""
    strides: dict[tuple[Path, str], list[Cycle]] = defaultdict(list)
    clips = {path: path.stem.split("_")[0] for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() == ".bvh"}
    # 2 and 02 are one performer.
    unwanted, present = ({name.lstrip("0"): name for name in names if name} for names in (leave_out, clips.values()))
    if clips and (unknown := [name for key, name in unwanted.items() if key not in present]):
        raise TcfdnetError(
            f"{folder} has no performer {', '.join(unknown)} to leave out. It has {', '.join(present.values())}."
        )
    for path, performer in clips.items():
        if performer.lstrip("0") not in unwanted:
            strides[path.parent, performer] += cycles_in(read_bvh(path), path)
    performers: list[Performer] = [cycles for cycles in strides.values() if cycles]
    if not performers:
        raise TcfdnetError(f"{folder} holds no BVH clip with a whole stride of upright, forward walking.")
    log.info("Motion: %d strides by %d performers.", sum(map(len, performers)), len(performers))
    return performers


def cycles_in(capture: Capture, path: Path) -> list[Cycle]:
    names = [name.split(":")[-1] for name in capture.names]
    if missing := [name for name in (*skeleton.NAMES, *skeleton.HANDS) if name not in names]:
        raise TcfdnetError(f"{path} lacks the joints {', '.join(missing)}. Clips need CMU's joint names.")
    segments, hands = ([names.index(name) for name in wanted] for wanted in (skeleton.NAMES, skeleton.HANDS))
    rest = capture.rest[:, FROM_BVH_AXES]
    positions = capture.positions[:, segments][..., FROM_BVH_AXES]
    straighten = skeleton.straightening(rest[segments], rest[hands])
    # CMU's rest pose splays each leg, foot and all.
    straighten[FOOT] = straighten[SHIN]
    rotations = capture.rotations[:, segments][..., FROM_BVH_AXES, :][..., FROM_BVH_AXES] @ straighten.mT

    leftward = positions[:, THIGH[0]] - positions[:, THIGH[1]]
    lead = np.cross(positions[:, FOOT[0]] - positions[:, FOOT[1]], leftward)[:, 2]
    before = np.flatnonzero((lead[:-1] < 0) != (lead[1:] < 0))
    passings = before + lead[before] / (lead[before] - lead[before + 1])
    cycles = []
    for frame, start, end in zip(before, passings, passings[2:], strict=False):
        cycle = _cut(positions[:, PELVIS], rotations, start, end, capture.fps)
        if cycle:
            right_first = lead[frame] >= 0
            cycles.append(Cycle(np.roll(cycle.poses, right_first * PHASES // 2, axis=0), cycle.seconds))
    return cycles


def _cut(pelvis: np.ndarray, rotations: np.ndarray, start: float, end: float, fps: float) -> Cycle | None:
    """The stride between two instants, heading along x, or `None` if it is not plain walking."""
    seconds = (end - start) / fps
    if not STRIDE_SECONDS[0] < seconds < STRIDE_SECONDS[1]:
        return None
    frames = np.arange(int(start), min(int(end) + 2, len(pelvis)))
    forward, left, _ = pelvis[frames[-1]] - pelvis[frames[0]]
    unturn = Rotation.from_rotvec([0, 0, -np.arctan2(left, forward)]).as_matrix()
    turns = Rotation.from_matrix((unturn @ rotations[frames]).reshape(-1, 3, 3)).as_rotvec()
    poses = make_interp_spline(frames, turns.reshape(len(frames), -1, 3), k=1)(np.linspace(start, end, PHASES + 1))
    if np.abs(poses[:, PELVIS]).max() > np.radians(30):
        return None
    # Spread the mismatch between the stride's two ends over all of it, so that it loops.
    poses -= np.linspace(-0.5, 0.5, PHASES + 1)[:, None, None] * (poses[-1] - poses[0])
    return Cycle(poses[:-1], seconds)
