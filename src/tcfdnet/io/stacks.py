"""Whole walks in NumPy files: an .npy of frames, and the .npz that we write."""

import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file, refuse_newer
from tcfdnet.io.arrays import read_npz, read_stack
from tcfdnet.io.reading import reading
from tcfdnet.io.source import Source, StoredWalk
from tcfdnet.walk import Form, Modality, Walk
from tcfdnet.walk.checks import checked_fps, checked_stature, refuse_too_many_frames
from tcfdnet.walk.cutouts import Masks, Placement

VERSION = 1  # `times`, `stature`, `boxes` and `picture` are optional, and a reader may ignore them
BESIDE_MASKS = ("points", "counts", "fps", "version", "times", "stature", "boxes", "picture")


def write_walk(walk: Walk, path: str | Path) -> None:
    """Save `walk` as an .npz that `read_walk` reads. Masks of differing sizes are padded to one."""
    if walk.form is Form.DEPTH_IMAGES:
        raise TcfdnetError(f"{walk.name} holds depth images; only masks and point clouds can be saved as .npz.")
    arrays = {"version": VERSION, "fps": walk.fps, "times": walk.times, "stature": walk.stature}
    if walk.form is Form.CLOUDS:
        arrays |= {"points": np.concatenate(walk.frames), "counts": np.array([len(frame) for frame in walk.frames])}
    elif isinstance(walk.frames, Masks) and walk.frames.cut_from:
        arrays |= walk.frames.cut_from._asdict()
    with atomic_file(Path(path)) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for key, value in arrays.items():
            if value is not None:
                with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                    npy.write_array(file, np.asarray(value), allow_pickle=False)
        if walk.form is not Form.CLOUDS:
            with archive.open("masks.npy", "w", force_zip64=True) as file:
                _write_masks(walk, file)


def _write_masks(walk: Walk, file: IO[bytes]) -> None:
    """One at a time, as they are held."""
    held = walk.frames.cutouts if isinstance(walk.frames, Masks) else walk.frames
    height, width = np.max([frame.shape for frame in held], axis=0).tolist()
    npy.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (len(walk), height, width)})
    for frame in walk.frames:
        padded = np.zeros((height, width), np.uint8)
        padded[: frame.shape[0], : frame.shape[1]] = frame
        file.write(padded.data)


def open_npy(path: Path, closers: ExitStack) -> Source:
    with reading(path, "a NumPy array"):
        return _stack(closers.enter_context(path.open("rb")), path, None)


def open_npz(path: Path, closers: ExitStack) -> Source:
    arrays, names = read_npz(path, BESIDE_MASKS)
    with reading(path, "a walk"):
        refuse_newer(path, int(arrays.get("version", np.array(VERSION)).item()), VERSION)
        times = arrays["times"].astype(float) if "times" in arrays else None
        if "masks" in names and "points" in arrays:
            raise TcfdnetError(f"{path} mixes masks and points. Save each sensor's walk in a file of its own.")
        if "masks" in names:
            archive = closers.enter_context(zipfile.ZipFile(path))
            source = _stack(closers.enter_context(archive.open("masks.npy")), path, times)
        elif "points" in arrays and "counts" in arrays:
            scans = _split(arrays["points"], arrays["counts"], path)
            source = Source.of(str(path), Modality.LIDAR, scans, len(scans), times)
        else:
            raise TcfdnetError(
                f"{path} needs an array `masks`, or arrays `points` and `counts`, "
                f"but holds {', '.join(names[:8]) or 'none'}."
            )
        if "fps" in arrays:
            source.stated_fps = checked_fps(arrays["fps"].item(), str(path))
        source.stored_walk = _described(arrays, times, source)
    return source


def _described(arrays: dict[str, np.ndarray], times: np.ndarray | None, source: Source) -> StoredWalk:
    if times is not None and not (
        times.shape == (source.count,) and np.isfinite(times).all() and np.all(np.diff(times) > 0)
    ):
        raise TcfdnetError(f"{source.name}: `times` must give each of the {source.count} frames' seconds, in order.")
    placement = None
    if {"boxes", "picture"} <= arrays.keys():
        width, height = arrays["picture"].astype(int).tolist()
        placement = Placement(arrays["boxes"].astype(int).reshape(source.count, 4), (width, height))
    stature = checked_stature(arrays["stature"].item(), source.name) if "stature" in arrays else None
    start = float(times[0]) if times is not None and len(times) else 0.0
    return StoredWalk(start, stature, placement, "version" in arrays, times is not None)


def _stack(file: IO[bytes], path: Path, times: np.ndarray | None) -> Source:
    shape, frames = read_stack(file, path)
    if len(shape) not in (3, 4):
        raise TcfdnetError(
            f"{path} has shape {shape}, but a walk is (frames, height, width) or (frames, points, 3). "
            "If it is a single frame, name its folder."
        )
    modality = Modality.LIDAR if len(shape) == 3 and shape[2] <= 8 else Modality.CAMERA
    return Source.of(str(path), modality, frames, shape[0], times)


def _split(points: np.ndarray, counts: np.ndarray, path: Path) -> list[np.ndarray]:
    refuse_too_many_frames(counts.size, str(path))
    if counts.ndim != 1 or np.any((counts < 0) | (counts % 1 != 0)) or counts.sum() != len(points):
        raise TcfdnetError(
            f"{path}: `counts` must give each scan's number of points, and add up to the {len(points):,} in `points`."
        )
    return np.split(points, np.cumsum(counts.astype(np.int64)))[:-1]
