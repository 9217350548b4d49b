"""Point-cloud files, each through its format's own library."""

import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np

from tcfdnet.errors import TcfdnetError, needs_extra
from tcfdnet.io.arrays import read_npy
from tcfdnet.io.reading import reading
from tcfdnet.io.tables import read_table
from tcfdnet.walk.checks import refuse_too_many_bytes, refuse_too_many_points
from tcfdnet.walk.coordinates import MAX_COLUMNS, finite_rows, xyz_of

MAX_HEADER_LINES = 200
MAX_PCD_VALUES = 2048  # a point; PCL's largest descriptors have nearly this many


def read_cloud(path: str | Path) -> np.ndarray:
    """The finite points of one file, (N, 3), in its own coordinates and precision."""
    path = Path(path)
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise TcfdnetError(f"{path} is not a point cloud that tcfdnet reads: {' '.join(READERS)}")
    with reading(path, f"a {path.suffix.lower()} point cloud"):
        refuse_too_many_bytes(path.stat().st_size, str(path))
        points = xyz_of(reader(path), str(path))
    return finite_rows(points.astype(np.result_type(points.dtype, np.float32)))


def _declared_points(path: Path, keyword: bytes) -> int:
    """The count in a PCD or PLY header, checked before a library allocates for it."""
    with path.open("rb") as file:
        for line in islice(iter(lambda: file.readline(4096), b""), MAX_HEADER_LINES):
            if line.startswith(keyword):
                count = int(line.removeprefix(keyword))
                refuse_too_many_points(count, str(path))
                return count
    raise ValueError(f"its header has no {keyword.decode()} line")


def _complete(points: np.ndarray, declared: int) -> np.ndarray:
    """The libraries return what there is of a file that was cut short."""
    if len(points) != declared:
        raise ValueError(f"it holds {len(points):,} of the {declared:,} points that its header declares")
    return points


def _read_pcd(path: Path) -> np.ndarray:
    from pypcd4 import PointCloud

    declared = _declared_points(path, b"POINTS")
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if b"\nDATA ascii" in content[:4096]:  # pypcd4 wants single spaces, where PCL takes any white space
        content = b"\n".join(b" ".join(line.split()) for line in content.splitlines())
    _check_pcd_sizes(content, declared)
    return _complete(np.atleast_1d(PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(content))).pc_data), declared)


def _check_pcd_sizes(content: bytes, declared: int) -> None:
    """pypcd4 allocates whatever the header and the compressed block ask for."""
    counts = re.search(rb"^COUNT(.*)", content[:4096], re.MULTILINE)
    values = sum(map(int, counts[1].split())) if counts else MAX_COLUMNS
    block = re.search(rb"^DATA binary_compressed\s*?\n.{4}(.{4})", content[:4096], re.MULTILINE | re.DOTALL)
    expanded = int.from_bytes(block[1], "little") if block and declared else 0
    if values > MAX_PCD_VALUES or expanded > 8 * values * declared:
        raise ValueError("its header gives impossible sizes")


def _read_ply(path: Path) -> np.ndarray:
    from trimesh.exchange.ply import load_ply

    declared = _declared_points(path, b"element vertex")
    if declared == 0:
        return np.empty((0, 3))
    with path.open("rb") as file:
        return _complete(load_ply(file, fix_texture=False, skip_materials=True)["vertices"], declared)


def _read_las(path: Path) -> np.ndarray:
    with needs_extra("las", f"Reading {path.name}"):
        import laspy

    with laspy.open(path) as file:
        declared = file.header.point_count
        refuse_too_many_points(declared, str(path))
        return _complete(file.read().xyz, declared)


def _read_kitti(path: Path) -> np.ndarray:
    count, rest = divmod(path.stat().st_size, 16)
    if rest:
        raise ValueError("KITTI's layout is four float32 a point, and its size is not a multiple of 16 bytes")
    refuse_too_many_points(count, str(path))
    return np.fromfile(path, "<f4").reshape(-1, 4)


READERS: dict[str, Callable[[Path], np.ndarray]] = {
    ".pcd": _read_pcd,
    ".ply": _read_ply,
    ".las": _read_las,
    ".laz": _read_las,
    ".bin": _read_kitti,
    ".npy": read_npy,
    ".csv": read_table,
    ".tsv": read_table,
    ".txt": read_table,
    ".xyz": read_table,
}
