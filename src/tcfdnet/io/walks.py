"""Walks and recordings on disk: which reader a path needs, and the .npz that we write."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file, refuse_newer
from tcfdnet.io.arrays import read_npy, read_npz
from tcfdnet.io.clouds import READERS
from tcfdnet.io.folders import open_folder
from tcfdnet.io.images import IMAGE_SUFFIXES
from tcfdnet.io.reading import reading
from tcfdnet.io.source import Source
from tcfdnet.walk import Form, Modality, Walk
from tcfdnet.walk.checks import WholeSceneError, checked_fps, refuse_too_many_frames
from tcfdnet.walk.coordinates import Coordinates

VERSION = 1
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".gif"}
BAG_SUFFIXES = {".bag", ".mcap", ".db3"}


def read_walk(
    path: str | Path,
    *,
    fps: float | None = None,
    units: str = "m",
    up: str = "z",
    sensor_at: Sequence[float] | None = None,
) -> Walk:
    """One person's frames from one sensor. `fps` applies where the file has no frame rate of its own."""
    path = Path(path)
    if path.suffix.lower() == ".pkl":
        from tcfdnet.io.pickles import read_pickled_walk

        return read_pickled_walk(path, fps=fps, units=units, up=up, sensor_at=sensor_at)
    if is_bag(path):
        raise WholeSceneError(str(path), "it is a ROS bag")
    return walk_from(open_source(path), fps, Coordinates(units, up, sensor_at))


def walk_from(source: Source, fps: float | None, coordinates: Coordinates) -> Walk:
    """The whole of `source` as one walk. A damaged file in it is refused, as it can be named and mended."""
    if source.modality is Modality.CAMERA:
        walk = Walk.from_masks(source.read(1), source.rate(fps), source.name)
    else:
        walk = Walk.from_points(source.read(1), source.rate(fps), source.name, **vars(coordinates))
    source.warn_of_damage()
    return walk


def write_walk(walk: Walk, path: str | Path) -> None:
    """Save `walk` as an .npz that `read_walk` reads. Masks of differing sizes are padded to one."""
    if walk.form is Form.DEPTH_IMAGES:
        raise TcfdnetError(f"{walk.name} holds depth images; only masks and point clouds can be saved as .npz.")
    if walk.form is Form.CLOUDS:
        arrays = {"points": np.concatenate(walk.frames), "counts": np.array([len(f) for f in walk.frames])}
    else:
        arrays = {"masks": np.zeros((len(walk), *np.max([f.shape for f in walk.frames], axis=0)), np.uint8)}
        for padded, frame in zip(arrays["masks"], walk.frames, strict=True):
            padded[: frame.shape[0], : frame.shape[1]] = frame
    with atomic_file(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, version=VERSION, fps=walk.fps, **arrays)  # type: ignore[arg-type]


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in BAG_SUFFIXES or (
        (path / "metadata.yaml").is_file() and any(p.suffix in BAG_SUFFIXES | {".zstd"} for p in path.iterdir())
    )


def open_source(path: Path) -> Source:
    """The frames at `path`, be they one person's or a whole scene's."""
    with reading(path, "a walk"):
        path.stat()
    suffix = path.suffix.lower()
    if path.is_dir():
        return open_folder(path)
    if suffix == ".npz":
        return _open_npz(path)
    if suffix == ".npy":
        return _open_stack(read_npy(path), path)
    if suffix in VIDEO_SUFFIXES:
        from tcfdnet.io.video import open_video

        return open_video(path)
    if suffix in IMAGE_SUFFIXES or suffix in READERS:
        raise TcfdnetError(f"{path} is a single frame. Name the folder that holds all of the walk's frames.")
    raise TcfdnetError(
        f"{path} is not a kind of file that tcfdnet reads. Name a folder of images or of point clouds, "
        f"a video ({' '.join(sorted(VIDEO_SUFFIXES))}), a ROS bag, or an .npz, .npy or .pkl file."
    )


def _in_memory(frames: Sequence[np.ndarray] | np.ndarray, modality: Modality, path: Path) -> Source:
    return Source(str(path), modality, lambda step: iter(frames[::step]), len(frames))


def _open_stack(stack: np.ndarray, path: Path) -> Source:
    if stack.ndim not in (3, 4):
        raise TcfdnetError(
            f"{path} has shape {stack.shape}, but a walk is (frames, height, width) or (frames, points, 3). "
            "If it is a single frame, name its folder."
        )
    return _in_memory(stack, Modality.LIDAR if stack.ndim == 3 and stack.shape[2] <= 8 else Modality.CAMERA, path)


def _open_npz(path: Path) -> Source:
    arrays, names = read_npz(path, ("masks", "points", "counts", "fps", "version"))
    with reading(path, "a walk"):
        refuse_newer(path, int(arrays.get("version", np.array(VERSION)).item()), VERSION)
        if "masks" in arrays and "points" in arrays:
            raise TcfdnetError(f"{path} mixes masks and points. Save each sensor's walk in a file of its own.")
        if "masks" in arrays:
            source = _open_stack(arrays["masks"], path)
        elif "points" in arrays and "counts" in arrays:
            source = _in_memory(_split(arrays["points"], arrays["counts"], path), Modality.LIDAR, path)
        else:
            raise TcfdnetError(
                f"{path} needs an array `masks`, or arrays `points` and `counts`, "
                f"but holds {', '.join(names[:8]) or 'none'}."
            )
        if "fps" in arrays:
            source.fps = checked_fps(arrays["fps"].item(), str(path))
    return source


def _split(points: np.ndarray, counts: np.ndarray, path: Path) -> list[np.ndarray]:
    refuse_too_many_frames(counts.size, str(path))
    if counts.ndim != 1 or np.any((counts < 0) | (counts % 1 != 0)) or counts.sum() != len(points):
        raise TcfdnetError(
            f"{path}: `counts` must give each scan's number of points, and add up to the {len(points):,} in `points`."
        )
    return np.split(points, np.cumsum(counts.astype(np.int64)))[:-1]
