"""One file of a recorder's: its date, its frames, and how far it was read."""

import hashlib
import os
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.dates import believable, date_in_name
from tcfdnet.io.opening import open_sources
from tcfdnet.io.options import ReadOptions
from tcfdnet.io.reading import DamagedError, reading
from tcfdnet.io.source import Decoded
from tcfdnet.io.tape import Stored
from tcfdnet.walk import Modality
from tcfdnet.watch.feed import log

SAME_SCENE = 6  # grey levels
HEAD = 8192  # bytes that tell a file from another of the same name, after as many of a header that may be rewritten


class Bookmark(NamedTuple):
    """A row of the gallery's `recordings`."""

    path_hash: bytes
    head_hash: bytes
    size: int
    modified: float
    began: float = 0.0
    reached: float = 0.0  # seconds
    done: bool = False


class View(NamedTuple):
    """What a clip's first frame says of the sensor. The small copy stays in memory."""

    modality: Modality
    shape: tuple[int, ...]
    small: np.ndarray

    def has_form_of(self, other: "View") -> bool:
        return self[:2] == other[:2]

    def has_scene_of(self, other: "View") -> bool:
        return self.has_form_of(other) and bool(np.median(np.abs(self.small.astype(float) - other.small)) < SAME_SCENE)


def hashed(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=12).digest()


def head_of(path: Path) -> bytes:
    with reading(path, "a recording"):
        if path.is_dir():
            return hashed(os.fsencode(path))
        with path.open("rb") as file:
            file.seek(HEAD)
            return hashed(file.read(HEAD))


class Clip:
    """Stays open for as long as any of its frames waits to be decoded."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        closers = ExitStack()
        weakref.finalize(self, closers.close)
        self.path, (self.source, *others) = path, closers.enter_context(open_sources(path, options))
        if others:
            raise TcfdnetError(f"{path} holds a camera and a LiDAR. Make each a sensor, with its own topic.")
        self.seconds = 0.0  # so far

    def date(self) -> tuple[float | None, str]:
        """When it began, if anything but its last change says so, and by which clock."""
        dates = {"stream": believable(self.source.began), "file": self.source.dated, "name": date_in_name(self.path)}
        return next(((date, clock) for clock, date in dates.items() if date), (None, "modified"))

    def stored(self, shift: float = 0, start: float = 0) -> Iterator[Stored]:
        """Its frames from the last key frame before `start` seconds, stamped with their seconds plus `shift`."""
        held: list[Stored] = []
        try:
            for seconds, size, content in self.source.stored_in_time():
                assert seconds is not None
                self.seconds = seconds + 1 / self.source.fps
                if seconds < start and getattr(content, "is_keyframe", True):
                    held.clear()
                held.append(Stored(shift + seconds, size, (self, content)))
                if seconds >= start:
                    yield from held
                    held.clear()
        except DamagedError:
            log.warning("%s is damaged: reading stopped %.1f s in.", self.path, self.seconds)

    def view(self) -> View:
        first = next(self.source.ahead(), None) if self.source.modality is Modality.CAMERA else None
        if first is None:
            return View(self.source.modality, (), np.zeros(1))
        picture = first.load()
        return View(self.source.modality, picture.shape, cv2.resize(picture, (32, 18), interpolation=cv2.INTER_AREA))

    def length(self) -> float:
        """Uses it up, without decoding."""
        with suppress(DamagedError):
            for seconds, _, _ in self.source.stored_in_time():
                self.seconds = (seconds or 0) + 1 / self.source.fps
        return self.seconds


def decode_clips(stored: Iterator[Stored]) -> Iterator[Decoded]:
    """Of what `Clip.stored` gave, for one clip after another."""
    for clip, run in groupby(stored, lambda each: each.content[0]):
        yield from _decode(clip, run)


def _decode(clip: Clip, run: Iterator[Stored]) -> Iterator[Decoded]:
    first = next(run)

    def bare() -> Iterator[Stored]:
        yield first._replace(content=first.content[1])
        yield from (each._replace(content=each.content[1]) for each in run)

    try:
        for seconds, load in clip.source.loads_of(bare()):
            yield (first.stamp or 0) + seconds, load
    except DamagedError as error:
        log.warning("%s", error)
