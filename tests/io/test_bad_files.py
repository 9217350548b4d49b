"""Damaged, mistaken and oversized input gets a refusal that names it."""

import contextlib
import io
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypcd4 import Encoding, PointCloud

from tcfdnet import TcfdnetError, read_walk
from tcfdnet.io import read_cloud

PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA {1}\n"
PLY = "ply\nformat ascii 1.0\nelement vertex {}\n" + "".join(f"property float {a}\n" for a in "xyz") + "end_header\n"


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def npz_that_claims(shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|u1", "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("masks.npy", header.getvalue())
    return file.getvalue()


def png(claimed_side=8):
    Image.new("L", (8, 8)).save(file := io.BytesIO(), "PNG")
    data = file.getvalue()
    header = b"IHDR" + struct.pack(">II", claimed_side, claimed_side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


CASES = {
    "missing": ({}, "w.npz", "No such file"),
    "empty folder": ({}, "", "no frames. It is empty"),
    "a dataset": ({"camera.npz": b"", "lidar.npz": b""}, "", "It holds camera.npz, lidar.npz"),
    "one frame": ({"1.png": png()}, "1.png", "single frame"),
    "unknown kind": ({"w.doc": b""}, "w.doc", "kind of file that tcfdnet reads"),
    "mixed": ({"1.png": png(), "2.pcd": b""}, "", r"mixes images \(1.png\) and point clouds \(2.pcd\)"),
    "twice": ({"1.png": png(), "1.jpg": b""}, "", "same frame twice"),
    "cut image": ({"1.png": png(), "2.png": png()[:40]}, "", "2.png is damaged"),
    "not a video": ({"w.mp4": b"text"}, "w.mp4", "not a video"),
    "empty archive": ({"w.npz": b""}, "w.npz", "damaged"),
    "other keys": ({"w.npz": npz(frames=[1])}, "w.npz", "needs an array `masks`.*holds frames"),
    "wrong counts": ({"w.npz": npz(points=np.ones((5, 3)), counts=[2, 2])}, "w.npz", "add up to the 5"),
    "pickled": ({"w.npz": npz(masks=np.array([{}]))}, "w.npz", "pickled objects"),
    "times out of order": ({"w.npz": npz(masks=np.ones((2, 9, 9)), times=[1, 0])}, "w.npz", "`times` must give"),
    "stature in cm": ({"w.npz": npz(masks=np.ones((2, 9, 9)), stature=180)}, "w.npz", "stature must be in metres"),
    "cut masks": ({"w.npz": npz_that_claims((9, 20, 20))}, "w.npz", "w.npz is damaged"),
    "newer": ({"w.npz": npz(masks=[1], version=2)}, "w.npz", "Upgrade"),
    "cut pcd": ({"1.pcd": PCD.format(3, "binary").encode() + bytes(24)}, "", "2 of the 3 points"),
    "cut ply": ({"1.ply": (PLY.format(3) + "1 2 3\n").encode()}, "", "1.ply is damaged"),
    "odd bin": ({"1.bin": bytes(20)}, "", "multiple of 16"),
    "prose": ({"1.txt": b"Dear Ada,\nhello."}, "", "not a point cloud"),
    "utf-16": ({"1.txt": "1 2 3".encode("utf-16")}, "", "UTF-8"),
    "many bytes": ({"w.npz": npz_that_claims((90_000, 1000, 1000))}, "w.npz", "limit of 8 GiB"),
    "many frames": ({"w.npz": npz_that_claims((10**7, 10, 10))}, "w.npz", "limit of 100,000 frames"),
    "many pixels": ({"1.png": png(8000)}, "", "limit is 50,000,000 pixels"),
    "very many pixels": ({"1.png": png(90_000)}, "", "limit of 50,000,000 pixels"),
    "many points": ({"1.pcd": PCD.format(10**9, "binary").encode()}, "", "limit is 10,000,000"),
    "many vertices": ({"1.ply": PLY.format(10**9).encode()}, "", "limit is 10,000,000"),
    "pcd bomb": (
        {"1.pcd": PCD.format(3, "binary_compressed").encode() + struct.pack("<II", 2, 2**31) + bytes(2)},
        "",
        "1.pcd is damaged",
    ),
    "pcd of wide points": (
        {"1.pcd": PCD.format(3, "binary").replace("COUNT 1 1 1", "COUNT 1 1 99999999").encode()},
        "",
        "1.pcd is damaged",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_cause_is_named_and_little_memory_is_used(tmp_path, case):
    files, target, message = CASES[case]
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(TcfdnetError, match=message):
            read_walk(tmp_path / target)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, points = tmp_path_factory.mktemp("samples"), np.arange(1, 31, dtype=np.float32).reshape(10, 3)
    for encoding in Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED:
        PointCloud.from_xyz_points(points).save(folder / f"{encoding.value}.pcd", encoding)
    trimesh.PointCloud(points).export(folder / "a.ply")
    np.savetxt(folder / "a.csv", points, "%g", ";", header="x;y;z")
    np.save(folder / "a.npy", points)
    return sorted(folder.iterdir())


@settings(max_examples=300)
@given(
    st.integers(0, 5), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4) | st.text(',;"\n 9-#').map(str.encode)
)
def test_a_mangled_cloud_gives_points_or_a_refusal(samples, which, where, removed, inserted):
    content = samples[which].read_bytes()
    at, mangled = int(where * len(content)), samples[which].with_stem("mangled")
    mangled.write_bytes(content[:at] + inserted + content[at + removed :])
    with contextlib.suppress(TcfdnetError):
        points = read_cloud(mangled)
        assert points.shape[1] == 3
        assert np.isfinite(points).all()
