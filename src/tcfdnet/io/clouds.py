"""Point-cloud files, each through its format's own library."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tcfdnet.errors import TcfdnetError, needs_extra
from tcfdnet.io.arrays import read_npy
from tcfdnet.io.floats import floats_a_point, read_floats
from tcfdnet.io.headed import Cloud, complete, read_pcd, read_ply
from tcfdnet.io.reading import reading
from tcfdnet.io.tables import read_table
from tcfdnet.walk.checks import refuse_too_many_bytes, refuse_too_many_points, spread_sample
from tcfdnet.walk.coordinates import finite_rows, xyz_of

Reader = Callable[[Path], Cloud | np.ndarray]


def read_cloud(path: str | Path) -> np.ndarray:
    """The finite points of one file, (N, 3), in its own coordinates and precision."""
    return _read(Path(path), READERS).points


def scan_reader(files: Sequence[Path], *, follow_viewpoint: bool) -> Callable[[Path], np.ndarray]:
    """Reads each of one sensor's files as that sensor saw it. What they leave unsaid is decided once for all."""
    readers = READERS
    if files[0].suffix.lower() == ".bin":
        with reading(files[0], "a .bin point cloud"):
            fullest = max(spread_sample(files, 16), key=lambda path: path.stat().st_size)
        with reading(fullest, "a .bin point cloud"):
            readers = READERS | {".bin": partial(read_floats, width=floats_a_point(fullest))}
    in_map: bool | None = None if follow_viewpoint else False

    def read(path: Path) -> np.ndarray:
        nonlocal in_map
        points, viewpoint = _read(path, readers)
        if viewpoint is None or in_map is False or len(points) == 0:
            return points
        moved = viewpoint.seen_from(points)
        if in_map is None:
            # PCL also saves points in the sensor's frame beside its pose. Beams lie in rings only as seen from it.
            in_map = _elevations(points) > 0.6 * _elevations(moved)
        return moved if in_map else points

    return read


def _elevations(points: np.ndarray) -> int:
    """At how many distinct angles above the horizon the origin sees `points`."""
    angles = np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1]))[points.any(axis=1)]
    return int(np.count_nonzero(np.histogram(angles, max(len(angles), 1))[0]))


def _read(path: Path, readers: dict[str, Reader]) -> Cloud:
    reader = readers.get(path.suffix.lower())
    if reader is None:
        raise TcfdnetError(f"{path} is not a point cloud that tcfdnet reads: {' '.join(READERS)}")
    with reading(path, f"a {path.suffix.lower()} point cloud"):
        refuse_too_many_bytes(path.stat().st_size, str(path))
        found = reader(path)
        cloud = found if isinstance(found, Cloud) else Cloud(found)
        points = xyz_of(cloud.points, str(path))
    return cloud._replace(points=finite_rows(points.astype(np.result_type(points.dtype, np.float32))))


def _read_las(path: Path) -> np.ndarray:
    with needs_extra("las", f"Reading {path.name}"):
        import laspy

    with laspy.open(path) as file:
        declared = file.header.point_count
        refuse_too_many_points(declared, str(path))
        return complete(file.read().xyz, declared)


READERS: dict[str, Reader] = {
    ".pcd": read_pcd,
    ".ply": read_ply,
    ".las": _read_las,
    ".laz": _read_las,
    ".bin": read_floats,
    ".npy": read_npy,
    ".csv": read_table,
    ".tsv": read_table,
    ".txt": read_table,
    ".xyz": read_table,
}
