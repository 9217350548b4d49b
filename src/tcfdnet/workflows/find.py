"""The walks at a path, be it one walk or a whole recording."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tcfdnet.errors import TcfdnetError, needs_extra
from tcfdnet.extract.detection import Detection
from tcfdnet.extract.found import Found, NoWalkerError
from tcfdnet.io.source import Source
from tcfdnet.io.walks import is_bag, open_source, read_walk, walk_from
from tcfdnet.progress import with_progress
from tcfdnet.walk import Modality
from tcfdnet.walk.checks import WholeSceneError
from tcfdnet.walk.coordinates import Coordinates

if TYPE_CHECKING:
    from tcfdnet.extract.learned import LearnedSegmenter

__all__ = ["Finder", "Found", "in_order", "walks_in"]

log = logging.getLogger(__name__)


def walks_in(
    path: str | Path,
    *,
    fps: float | None = None,
    units: str = "m",
    up: str = "z",
    sensor_at: Sequence[float] | None = None,
    progress: Callable[[float], None] | None = None,
) -> list[Found]:
    """A walk gives one; a recording gives one a person, by time of entry. `progress` is told 0 to 1."""
    finder = Finder(fps, Coordinates(units, up, sensor_at), progress=progress)
    return sorted(finder.find(Path(path)), key=in_order)


def in_order(found: Found) -> tuple[float, float]:
    return (found.began or 0) + found.start_s, found.end_s


@dataclass(frozen=True)
class Finder:
    """How to read a path, and how to find the people in it."""

    fps: float | None = None
    coordinates: Coordinates = field(default_factory=Coordinates)
    topics: Sequence[str] = ()
    invert: bool = False
    segmenter: "LearnedSegmenter | None" = None
    progress: Callable[[float], None] | None = None

    def find(self, path: Path) -> Iterator[Found]:
        """Each walk as its person leaves, so that a long recording's are never all in memory."""
        if path.suffix.lower() == ".pkl":
            yield Found.whole(read_walk(path, fps=self.fps, **asdict(self.coordinates)))
            return
        if is_bag(path):
            with needs_extra("ros", f"Reading {path.name}"):
                from tcfdnet.io.bags import open_bag
            sources = open_bag(path, self.topics)
        else:
            sources = [open_source(path)]
        empty = []
        for source in sources:
            try:
                yield from self._in_source(source)
            except NoWalkerError as error:
                empty.append(str(error))
        if len(empty) == len(sources):
            raise NoWalkerError(" ".join(empty))
        for message in empty:
            log.warning("%s", message)

    def _in_source(self, source: Source) -> Iterator[Found]:
        if self.invert:
            source = _inverted(source)
        try:
            walk = walk_from(source, self.fps, self.coordinates)
        except WholeSceneError:
            pass  # extracted below, outside this handler, whose traceback holds the frames read so far
        else:
            yield Found.whole(walk, None if source.times is None else float(source.times[0]))
            return
        from tcfdnet.extract.walkers import walkers

        fps = source.rate(self.fps)
        yield from walkers(source, fps, self._reporting(self._detections(source, fps), source))

    def _detections(self, source: Source, fps: float) -> Iterator[list[Detection]]:
        if source.modality is Modality.LIDAR:
            from tcfdnet.extract.lidar import detect_in_scans

            return detect_in_scans(source, fps, self.coordinates)
        from tcfdnet.extract.camera import detect_by_background

        return self.segmenter.detect(source) if self.segmenter else detect_by_background(source, fps)

    def _reporting(self, frames: Iterable[list[Detection]], source: Source) -> Iterator[list[Detection]]:
        if self.progress is None:
            yield from with_progress(frames, "Finding walkers", source.count or None)
            return
        for done, detections in enumerate(frames, start=1):
            self.progress(done / max(source.count, done))
            yield detections


def _inverted(source: Source) -> Source:
    from tcfdnet.walk.masks import grey_levels

    if source.modality is not Modality.CAMERA:
        raise TcfdnetError(f"--invert is for masks, but {source.name} holds point clouds.")

    def read(step: int) -> Iterator:
        for frame in source.read(step):
            grey = grey_levels(frame, source.name)
            yield grey.max() - grey

    return replace(source, read=read)
