"""Folders with one file a frame."""

import os
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from natsort import natsorted

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.arrays import read_npy
from tcfdnet.io.clouds import READERS, scan_reader
from tcfdnet.io.images import IMAGE_SUFFIXES, read_image
from tcfdnet.io.kinds import FRAME_SUFFIXES
from tcfdnet.io.options import ReadOptions
from tcfdnet.io.reading import reading
from tcfdnet.io.source import Source
from tcfdnet.io.stamps import stamps_in
from tcfdnet.io.tape import Stored, Tape
from tcfdnet.walk import Modality
from tcfdnet.walk.coordinates import MAX_COLUMNS

NUMBER = re.compile(r"\d")
REMEMBERED = 4  # files, as a folder's first are looked at before they are read


def open_folder(folder: Path, options: ReadOptions) -> Source:
    files = _frame_files(folder)
    stamps, timed = stamps_in([path.stem.removesuffix(".pcd") for path in files])
    if stamps is not None:  # natural order would put 0.5 s before 0.25 s
        files, stamps = [files[i] for i in np.argsort(stamps, kind="stable")], np.sort(stamps)
    times = stamps.tolist() if stamps is not None and timed else [None] * len(files)

    read: Callable[[Path], np.ndarray]
    suffix = files[0].suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        read, modality = read_image, Modality.CAMERA
    elif suffix == ".npy" and _is_picture(read_npy(files[0])):
        read, modality = read_npy, Modality.CAMERA
    else:
        read, modality = scan_reader(files, follow_viewpoint=options.sensor_at is None), Modality.LIDAR
    read = lru_cache(REMEMBERED)(read)
    tape = Tape(Stored(time, 0, partial(read, path)) for time, path in zip(times, files, strict=True))
    return Source(str(folder), modality, tape, len(files), began=times[0] if (times[0] or 0) > 1e9 else None)


def _is_picture(array: np.ndarray) -> bool:
    if array.ndim == 3:
        return array.dtype in (np.uint8, np.bool_)
    return array.ndim == 2 and min(array.shape) > MAX_COLUMNS // 2 and not array.dtype.names


def _frame_files(folder: Path) -> list[Path]:
    with reading(folder, "a folder"):
        # As strings, which for a long recording is much the quicker.
        entries = [os.path.splitext(name) for name in os.listdir(folder) if name[0] != "."]  # noqa: PTH122, PTH208
    names = [(stem, suffix) for stem, suffix in entries if suffix.lower() in FRAME_SUFFIXES]
    # Beside numbered frames, README.txt and preview.png are not frames.
    names = [name for name in names if NUMBER.search(name[0])] or names
    if not names:
        holds = f"It holds {', '.join(map(''.join, sorted(entries)[:4]))}. " if entries else "It is empty. "
        raise TcfdnetError(
            f"{folder} has no frames. {holds}Name one walk: a folder of mask images or of point clouds "
            f"({' '.join(READERS)}), a video, or an .npz, .npy or .pkl file."
        )
    names = natsorted(names, key=lambda name: name[0].casefold())
    images = [name for name in names if name[1].lower() in IMAGE_SUFFIXES]
    if 0 < len(images) < len(names):
        cloud = next(name for name in names if name[1].lower() not in IMAGE_SUFFIXES)
        raise TcfdnetError(
            f"{folder} mixes images ({''.join(images[0])}) and point clouds ({''.join(cloud)}). "
            "Put each sensor's frames in a folder of its own."
        )
    stem, copies = Counter(stem for stem, _ in names).most_common(1)[0]
    if copies > 1:
        twins = " and ".join(sorted("".join(name) for name in names if name[0] == stem))
        raise TcfdnetError(f"{folder} has the same frame twice: {twins}. Keep one kind of file in a folder.")
    return [folder / "".join(name) for name in names]
