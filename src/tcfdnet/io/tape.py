"""What a file or a stream holds, read once and forward, with a look ahead."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tcfdnet.io.reading import DamagedError
from tcfdnet.limits import LOOK_AHEAD_BYTES


class Stored(NamedTuple):
    """A frame before it is decoded: a video's packet, a bag's message, or a file's name."""

    stamp: float | None  # in seconds, by the recorder's clock
    size: int  # the bytes that it holds in memory
    content: Any


class Tape:
    """Frames are held from when a look ahead reads them until they are played. Damage is raised to every reader."""

    def __init__(self, stored: Iterable[Stored]) -> None:
        self._held = 0  # bytes
        self._count = 0
        self._stored = iter(stored)
        self._next: list[Any] = []  # a link: empty until read, and then a frame and the link after it
        self._damage: DamagedError | None = None

    def reaches(self, number: int) -> bool:
        """Whether a look ahead may go on to this frame, counted from the first: it is held, or there is room."""
        return number < self._count or self._held <= LOOK_AHEAD_BYTES

    def look(self) -> Iterator[Stored]:
        """What `play` will give."""
        return self._from(self._next)

    def play(self) -> Iterator[Stored]:
        for stored in self.look():
            self._next = self._next[1]
            self._held -= stored.size
            yield stored

    def _from(self, link: list[Any]) -> Iterator[Stored]:
        while link or self._read_into(link):
            stored, link = link
            yield stored
        if self._damage:
            raise self._damage

    def _read_into(self, link: list[Any]) -> bool:
        try:
            stored = next(self._stored, None)
        except DamagedError as error:
            self._damage, stored = error, None
        if stored is not None:
            self._held += stored.size
            self._count += 1
            link += stored, []
        return stored is not None
