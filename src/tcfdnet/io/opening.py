"""A path to its sources, and what each holds."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from tcfdnet.errors import TcfdnetError, needs_extra
from tcfdnet.io.folders import open_folder
from tcfdnet.io.kinds import FRAME_SUFFIXES, PCAP_SUFFIXES, is_bag
from tcfdnet.io.options import ReadOptions
from tcfdnet.io.reading import DamagedError, reading
from tcfdnet.io.source import Load, Source
from tcfdnet.io.stacks import open_npy, open_npz
from tcfdnet.walk import Modality
from tcfdnet.walk.checks import WholeSceneError
from tcfdnet.walk.clouds import MIN_POINTS, WIDEST, check_shape
from tcfdnet.walk.coordinates import Coordinates, xyz_of

TELLING_FRAMES = 3
LONGEST_OPENING_S = 60  # of blank frames or a title


@contextmanager
def open_sources(path: Path, options: ReadOptions) -> Iterator[list[Source]]:
    """One source, or a bag's one for each sensor."""
    with ExitStack() as closers:
        with reading(path, "a walk", pipes=True):
            path.stat()
            bag = is_bag(path)
        if bag:
            with needs_extra("ros", f"Reading {path.name}"):
                from tcfdnet.io.bags import open_bag
        sources = open_bag(path, options.topics, closers) if bag else [_open(path, options, closers)]
        for source in sources:
            source.given_fps = options.fps
            if options.invert and source.modality is Modality.CAMERA:
                _invert(source)
        yield sources


def _open(path: Path, options: ReadOptions, closers: ExitStack) -> Source:
    suffix = path.suffix.lower()
    if path.is_dir():
        return open_folder(path, options)
    if suffix in (".npz", ".npy"):
        return (open_npz if suffix == ".npz" else open_npy)(path, closers)
    if suffix in PCAP_SUFFIXES:
        from tcfdnet.io.pcap import open_pcap

        return open_pcap(path, closers)
    if suffix in FRAME_SUFFIXES - {".gif"}:
        raise TcfdnetError(f"{path} is a single frame. Name the folder that holds all of the walk's frames.")
    if not (path.is_file() or path.is_fifo()):
        raise TcfdnetError(f"{path} is neither a file, a folder nor a pipe.")
    from tcfdnet.io.video import open_video

    with reading(path, "a video", pipes=True):
        return open_video(path, closers)


def _invert(source: Source) -> None:
    from tcfdnet.walk.levels import grey_levels

    def inverted(load: Load) -> np.ndarray:
        grey = grey_levels(load(), source.name)
        return grey.max() - grey

    decode = source.decode
    source.decode = lambda stored: ((stamp, load and partial(inverted, load)) for stamp, load in decode(stored))


def scene_in(source: Source, coordinates: Coordinates) -> WholeSceneError | None:
    """Why the first frames show a whole scene, or None if they show people alone: masks, or their points."""
    frames = _opening(source)
    # A damaged frame is met again when the frames are read.
    with suppress(DamagedError):
        if source.modality is Modality.CAMERA:
            return _photos_in(frames, source.name)
        return _surroundings_in(frames, coordinates, source.name)
    return None


def _opening(source: Source) -> Iterator[np.ndarray]:
    for count, glimpse in enumerate(source.ahead(), start=1):
        yield glimpse.load()
        if glimpse.time > LONGEST_OPENING_S or not source.tape.reaches(count):
            return


def _photos_in(frames: Iterator[np.ndarray], name: str) -> WholeSceneError | None:
    from tcfdnet.walk.levels import FAINT, Levels
    from tcfdnet.walk.masks import PHOTOS

    masks, last = 0, None
    for frame in frames:
        levels = Levels(frame, name)
        if levels.high > FAINT and levels.is_photo:
            return WholeSceneError(name, PHOTOS)
        # A blank frame, a fade from black and a title that stands still all tell nothing.
        if levels.contrast > FAINT or (levels.contrast and levels.low == 0 and levels.is_plain):
            figure = np.array([*levels.corner, *(body := levels.body()).shape, np.count_nonzero(body)])
            masks += last is not None and bool(np.any(np.abs(figure - last) > [1, 1, 1, 1, 0.01 * figure[-1]]))
            last = figure
        if masks == TELLING_FRAMES - 1:
            break
    return None


def _surroundings_in(frames: Iterator[np.ndarray], coordinates: Coordinates, name: str) -> WholeSceneError | None:
    scans = (coordinates.standardise(xyz_of(frame, name)) for frame in frames)
    sample = list(islice((scan for scan in scans if len(scan) >= MIN_POINTS), TELLING_FRAMES))
    try:
        if any(np.ptp(scan.T.copy(), axis=1).max() > WIDEST for scan in sample):
            check_shape(sample, coordinates, name)
    except WholeSceneError as scene:
        return scene.with_traceback(None)
    except TcfdnetError:  # wrong units or axes are better judged from all of a person's frames
        return None
    return None
