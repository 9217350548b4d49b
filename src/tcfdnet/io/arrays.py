"""NumPy files, measured before they are loaded, and never unpickled."""

import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.reading import reading
from tcfdnet.walk.checks import refuse_too_many_bytes, refuse_too_many_frames, refuse_too_many_pixels


def read_npy(path: Path) -> np.ndarray:
    with reading(path, "a NumPy array"), path.open("rb") as file:
        return _read_array(file, str(path))


def read_npz(path: Path, keys: tuple[str, ...]) -> tuple[dict[str, np.ndarray], list[str]]:
    """Those of `keys` that the archive has, and the names of all its arrays."""
    with reading(path, "a NumPy archive"), zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        arrays = {}
        for key in set(keys) & set(names):
            with archive.open(f"{key}.npy") as file:
                arrays[key] = _read_array(file, str(path))
        return arrays, names


def read_stack(file: IO[bytes], path: Path) -> tuple[tuple[int, ...], Iterator[np.ndarray]]:
    """An array's shape, and its rows one at a time, so that it is never all in memory."""
    shape, by_column, dtype = _read_header(file, str(path))

    def rows() -> Iterator[np.ndarray]:
        with reading(path, "a NumPy array"):
            if by_column:
                yield from _read_array(file, str(path))
                return
            for _ in range(shape[0]):
                yield np.frombuffer(file.read(math.prod(shape[1:]) * dtype.itemsize), dtype).reshape(shape[1:])

    return shape, rows()


def _read_array(file: IO[bytes], name: str) -> np.ndarray:
    file.seek(0)
    _read_header(file, name)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _read_header(file: IO[bytes], name: str) -> tuple[tuple[int, ...], bool, np.dtype]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    if dtype.hasobject:
        raise TcfdnetError(
            f"{name} holds pickled objects, which could run code. Save plain arrays: "
            "one file a frame, or an .npz with `masks`, or with `points` and `counts`."
        )
    refuse_too_many_bytes(math.prod(shape) * dtype.itemsize, name)
    if len(shape) >= 3:
        refuse_too_many_frames(shape[0], name)
        refuse_too_many_pixels(shape[1], shape[2], name)
    return shape, by_column, dtype
