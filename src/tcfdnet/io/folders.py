"""Folders with one file a frame."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from natsort import natsorted

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.arrays import read_npy
from tcfdnet.io.clouds import READERS, read_cloud
from tcfdnet.io.images import IMAGE_SUFFIXES, read_image
from tcfdnet.io.reading import reading
from tcfdnet.io.source import Source, rate_of
from tcfdnet.walk import Modality
from tcfdnet.walk.coordinates import MAX_COLUMNS

# Ten digits of seconds since 1970, then the fraction with or without a mark: also milli- and nanoseconds.
TIMESTAMP = re.compile(r"(?:.*\D)??(1\d{9})[._]?(\d*)")


def open_folder(folder: Path) -> Source:
    files = _frame_files(folder)
    times = _times(files)
    if times is not None:  # natural order would put 0.5 s before 0.25 s
        files, times = [files[i] for i in np.argsort(times, kind="stable")], np.sort(times)

    read, modality = read_cloud, Modality.LIDAR
    if files[0].suffix.lower() in IMAGE_SUFFIXES:
        read, modality = read_image, Modality.CAMERA  # type: ignore[assignment]
    elif files[0].suffix.lower() == ".npy" and _is_picture(read_npy(files[0])):
        read, modality = read_npy, Modality.CAMERA  # type: ignore[assignment]

    def frames(step: int) -> Iterator[np.ndarray]:
        return map(read, files[::step])

    return Source(str(folder), modality, frames, len(files), None if times is None else rate_of(times), times)


def _is_picture(array: np.ndarray) -> bool:
    if array.ndim == 3:
        return array.dtype in (np.uint8, np.bool_)
    return array.ndim == 2 and min(array.shape) > MAX_COLUMNS // 2 and not array.dtype.names


def _frame_files(folder: Path) -> list[Path]:
    with reading(folder, "a folder"):
        entries = natsorted((p for p in folder.iterdir() if p.name[0] != "."), key=lambda p: p.stem.casefold())
    files = [path for path in entries if path.suffix.lower() in IMAGE_SUFFIXES | READERS.keys()]
    # Beside numbered frames, README.txt and preview.png are not frames.
    files = [path for path in files if re.search(r"\d", path.stem)] or files
    if not files:
        holds = f"It holds {', '.join(path.name for path in entries[:4])}. " if entries else "It is empty. "
        raise TcfdnetError(
            f"{folder} has no frames. {holds}Name one walk: a folder of mask images or of point clouds "
            f"({' '.join(READERS)}), a video, or an .npz, .npy or .pkl file."
        )
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    if 0 < len(images) < len(files):
        cloud = next(path for path in files if path.suffix.lower() not in IMAGE_SUFFIXES)
        raise TcfdnetError(
            f"{folder} mixes images ({images[0].name}) and point clouds ({cloud.name}). "
            "Put each sensor's frames in a folder of its own."
        )
    stem, copies = Counter(path.stem for path in files).most_common(1)[0]
    if copies > 1:
        names = " and ".join(sorted(path.name for path in files if path.stem == stem))
        raise TcfdnetError(f"{folder} has the same frame twice: {names}. Keep one kind of file in a folder.")
    return files


def _times(files: list[Path]) -> np.ndarray | None:
    stamps = [match for path in files if (match := TIMESTAMP.fullmatch(path.stem))]
    if len(stamps) < len(files):
        return None
    times = np.array([float(f"{stamp[1]}.{stamp[2]}") for stamp in stamps])
    # Frames a second or more apart are more likely to be counted than timed.
    return times if (rate_of(np.sort(times)) or 0) > 1 else None
