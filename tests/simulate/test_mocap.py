import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tcfdnet import TcfdnetError
from tcfdnet.io.bvh import read_bvh
from tcfdnet.simulate import skeleton
from tcfdnet.simulate.gait import procedural_cycle
from tcfdnet.simulate.mocap import read_performers

ARM = """HIERARCHY
ROOT Hips { OFFSET 0 0 0 CHANNELS 6 Xposition Yposition Zposition Zrotation Yrotation Xrotation
  JOINT Arm { OFFSET 0 2 0 CHANNELS 3 Zrotation Yrotation Xrotation End Rig { OFFSET 1 0 0 } } }
MOTION
Frames: 1
Frame Time: 0.04
5 0 0 90 0 90 0 0 0
"""


def as_bvh(cycle, frames=100, heading=1.0):
    """`cycle` on a skeleton at rest with its limbs straight down, walking toward `heading`."""
    names, parents = [*skeleton.NAMES, *skeleton.HANDS], [*skeleton.PARENTS, *skeleton.FOREARM]
    order = []

    def joint(index):
        order.append(index)
        side = 1 if names[index].startswith("Left") else -1
        offset = f"{side} 0 0" if names[index].endswith(("UpLeg", "Shoulder")) else "0 -4 0"
        moves = "6 Xposition Yposition Zposition" if index == 0 else "3"
        children = " ".join(joint(child) for child in range(1, len(names)) if parents[child] == index)
        channels = f"CHANNELS {moves} Zrotation Yrotation Xrotation"
        return f"{'JOINT' if index else 'ROOT'} {names[index]} {{ OFFSET {offset} {channels} {children} }}"

    lines = ["HIERARCHY", joint(0), "MOTION", f"Frames: {frames}", "Frame Time: 0.0333333"]
    facing = Rotation.from_rotvec([0, heading, 0])
    for frame, pose in enumerate(cycle.at(0.3 + np.arange(frames) / 30 / cycle.seconds)):
        world = facing * Rotation.from_rotvec(pose[[*range(17), *skeleton.FOREARM]][:, [1, 2, 0]])
        local = [world[parents[index]].inv() * world[index] if index else world[0] for index in order]
        values = [*facing.apply([0, 0, frame]), *np.ravel([turn.as_euler("ZYX", degrees=True) for turn in local])]
        lines.append(" ".join(map(str, values)))
    return "\n".join(lines)


@pytest.mark.parametrize("text", [ARM, "\ufeff" + ARM.replace("\n", "\r\n")])
def test_channels_apply_in_the_order_written(tmp_path, text):
    (tmp_path / "arm.bvh").write_bytes(text.encode())
    capture = read_bvh(tmp_path / "arm.bvh")
    assert capture.positions[0] == pytest.approx(np.array([[5, 0, 0], [5, 0, 2], [5, 1, 2]]))
    assert capture.fps == 25


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.integers(0, 50), st.sampled_from(["", "}", "{", "nan", "-1", "1e999", "JOINT", "OFFSET", "9"])),
        min_size=1,
        max_size=3,
    )
)
def test_a_damaged_file_is_read_or_refused_cleanly(tmp_path_factory, edits):
    words = ARM.split()
    for place, word in edits:
        words[place] = word
    path = tmp_path_factory.getbasetemp() / "damaged.bvh"
    path.write_text(" ".join(words))
    with contextlib.suppress(TcfdnetError):
        assert np.isfinite(read_bvh(path).positions).all()


def test_a_gait_survives_being_written_as_bvh(tmp_path):
    cycle = procedural_cycle(np.random.default_rng(0))
    for name in "07_01.bvh", "07_02.BVH", "08_01.bvh", "09_01.bvh":
        (tmp_path / name).write_text(as_bvh(cycle))
    seven, eight = read_performers(tmp_path, leave_out=("09",))
    assert len(seven) == 2 * len(eight)
    for stride in eight:
        assert stride.seconds == pytest.approx(cycle.seconds, abs=0.01)
        assert min(np.abs(np.roll(stride.poses, shift, 0) - cycle.poses).mean() for shift in range(-4, 5)) < 0.01


def test_unusable_folders_name_the_cause(tmp_path):
    with pytest.raises(TcfdnetError, match="no BVH clip"):
        read_performers(tmp_path)
    (tmp_path / "arm.bvh").touch()
    with pytest.raises(TcfdnetError, match="it is empty"):
        read_performers(tmp_path)
    (tmp_path / "arm.bvh").write_text(ARM)
    with pytest.raises(TcfdnetError, match="lacks the joints Spine"):
        read_performers(tmp_path)


@pytest.mark.shared
def test_real_strides_last_as_long_as_the_index_says(shared):
    (strides,) = read_performers(shared / "mocap/39")
    assert np.mean([stride.seconds for stride in strides]) == pytest.approx(1.05, abs=0.02)
