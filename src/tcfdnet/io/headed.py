"""PCD and PLY: clouds with a header, which may also say where the sensor stood."""

import io
import re
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from tcfdnet.walk.checks import refuse_too_many_points

MAX_HEADER_LINES = 200
MAX_PCD_VALUES = 2048  # a point; PCL's largest descriptors have nearly this many


class Viewpoint(NamedTuple):
    place: np.ndarray
    yaw: float = 0.0  # its tilt is left out, since a map is level already

    def seen_from(self, points: np.ndarray) -> np.ndarray:
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        seen = (points - self.place) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        return seen[points.any(axis=1)]  # (0, 0, 0) stands for no return


class Cloud(NamedTuple):
    points: np.ndarray
    viewpoint: Viewpoint | None = None


def complete(points: np.ndarray, declared: int) -> np.ndarray:
    """The libraries return what there is of a file that was cut short."""
    if len(points) != declared:
        raise ValueError(f"it holds {len(points):,} of the {declared:,} points that its header declares")
    return points


def _header(file: BinaryIO, last: str) -> list[list[str]]:
    lines = []
    for line in islice(iter(lambda: file.readline(4096), b""), MAX_HEADER_LINES):
        if words := line.decode("utf-8-sig", "replace").split():
            lines.append(words)
            if words[0].lower() == last.lower():
                return lines
    raise ValueError(f"its header has no {last} line")


def read_pcd(path: Path) -> Cloud:
    from pypcd4 import PointCloud

    with path.open("rb") as file:
        header = {words[0].upper(): words[1:] for words in _header(file, "DATA")}
        if "POINTS" not in header and "WIDTH" not in header:
            raise ValueError("its header has no POINTS line")
        declared = int(header["POINTS"][0]) if "POINTS" in header else _grid(header)
        refuse_too_many_points(declared, str(path))
        body = file.read()
    encoding = header["DATA"][0].lower()
    names, sizes, types, counts = _pcd_fields(header)
    if encoding == "ascii":  # pypcd4 wants single spaces, where PCL takes any white space
        body = b"\n".join(b" ".join(line.split()) for line in body.splitlines())
    # pypcd4 allocates whatever the header and the compressed block ask for.
    values = sum(map(int, counts))
    expanded = int.from_bytes(body[4:8], "little") if "compressed" in encoding and declared else 0
    if values > MAX_PCD_VALUES or expanded > 8 * values * declared:
        raise ValueError("its header gives impossible sizes")
    lines = {"FIELDS": names, "SIZE": sizes, "TYPE": types, "COUNT": counts}
    plain = "".join(f"{key} {' '.join(words)}\n" for key, words in lines.items())
    plain += f"WIDTH {declared}\nPOINTS {declared}\nDATA {encoding}\n"
    records = PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(plain.encode() + body))).pc_data
    return Cloud(complete(np.atleast_1d(records), declared), _pcd_viewpoint(header.get("VIEWPOINT")))


def _grid(header: dict[str, list[str]]) -> int:
    return int(header["WIDTH"][0]) * int(header.get("HEIGHT", ["1"])[0])


def _pcd_fields(header: dict[str, list[str]]) -> list[tuple[str, ...]]:
    """Names, sizes, types and counts, with what older versions leave out, and without padding of no length."""
    names = header.get("FIELDS") or header.get("COLUMNS")
    if not names:
        raise ValueError("its header has no FIELDS line")
    names = [name if name not in names[:index] else "_" for index, name in enumerate(names)]
    rest = (header.get(key, [usual] * len(names)) for key, usual in (("SIZE", "4"), ("TYPE", "F"), ("COUNT", "1")))
    return list(zip(*(field for field in zip(names, *rest, strict=True) if int(field[3])), strict=True))


def _pcd_viewpoint(words: list[str] | None) -> Viewpoint | None:
    if not words:
        return None
    *place, w, x, y, z = pose = np.array(words, float)
    if len(pose) != 7 or not np.isfinite(pose).all():
        raise ValueError("its VIEWPOINT is not seven numbers")
    yaw = float(np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z))
    # A turn alone does not move the sensor, and about another axis than z it would lay people down.
    return (
        Viewpoint(np.array(place), yaw if x * x + y * y < w * w + z * z and abs(z) > 1e-9 else 0)
        if any(place)
        else None
    )


def read_ply(path: Path) -> Cloud:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file:
        header = "".join(" ".join(words) + "\n" for words in _header(file, "end_header"))
        vertices = re.search(r"^element vertex (\d+)$", header, re.MULTILINE)
        if not vertices:
            raise ValueError("its header has no element vertex line")
        refuse_too_many_points(declared := int(vertices[1]), str(path))
        if declared == 0:
            return Cloud(np.empty((0, 3)))
        # trimesh fails on an element that has no rows, such as the faces that PCL declares.
        header = re.sub(r"^element \S+ 0\n((property|comment) .*\n)*", "", header, flags=re.MULTILINE)
        loaded = load_ply(io.BytesIO(header.encode() + file.read()), fix_texture=False, skip_materials=True)
    camera = loaded["metadata"]["_ply_raw"].get("camera", {"properties": {}})
    place = np.zeros(3)
    if "view_px" in camera["properties"]:
        place = np.ravel([camera["data"][f"view_p{axis}"] for axis in "xyz"]).astype(float)
    return Cloud(complete(loaded["vertices"], declared), Viewpoint(place) if place.any() else None)
