"""The files that a recorder writes, and when each is complete."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import watchfiles

from tcfdnet.io.kinds import PCAP_SUFFIXES, ROS2_ENDINGS

# By name, since a file that is being written cannot be told by its content. Other names, such as .part, are left alone.
VIDEO = "mp4 m4v mov mkv webm avi ts mts m2ts mpg mpeg flv wmv asf 3gp dav h264 264 h265 265 hevc mjpg mjpeg y4m"
ENDINGS = (*(f".{suffix}" for suffix in VIDEO.split()), *PCAP_SUFFIXES, ".bag", *ROS2_ENDINGS)
# For how long a file must stay as it is, by whether a program has it open for writing.
QUIET_S = {False: 1.0, None: 10.0, True: 60.0}
GLANCE_MS = 200
RESCAN_S = 10  # for network shares, which report no changes


class Version(NamedTuple):
    size: int
    modified: float


class Folder:
    """`waiting` holds the files that are new or changed, until they are taken."""

    def __init__(self, root: Path, stop: threading.Event, *, once: bool, only: Path | None = None) -> None:
        self.root, self.once = root, once or only is not None
        self.known: dict[Path, Version] = {}
        self.waiting: dict[Path, float] = {}  # with when each last changed
        self._stop, self._rescan_at = stop, 0.0
        self._changes = None if self.once else self._watch()
        if only:
            self._note(only)
        else:
            self._scan()

    def look(self) -> None:
        """Takes a moment, unless something changes."""
        if self._changes is None:
            self._stop.wait(GLANCE_MS / 1000)
        else:
            for path in next(self._changes, ()):
                self._note_all(path)
            if time.monotonic() > self._rescan_at:
                self._scan()

    def take_complete(self) -> list[Path]:
        for path in list(self.waiting):
            self._note(path)
        complete = [
            path
            for path, changed in self.waiting.items()
            if (quiet := time.time() - changed) > QUIET_S[False] and quiet > QUIET_S[_is_being_written(path)]
        ]
        for path in complete:
            del self.waiting[path]
        return complete

    def _watch(self) -> Iterator[list[Path]]:
        while not self._stop.is_set():
            with suppress(OSError, RuntimeError):  # the folder is gone, or the system allows no more watches
                for changes in watchfiles.watch(
                    self.root,
                    watch_filter=None,
                    debounce=GLANCE_MS,
                    rust_timeout=GLANCE_MS,
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                ):
                    yield [Path(path) for _, path in changes]
            for _ in range(RESCAN_S):
                self._stop.wait(1)
                yield []

    def _scan(self) -> None:
        began, found = time.monotonic(), set(self._note_all(self.root))
        for path in self.known.keys() - found:
            self._note(path)
        # The first is soon repeated, for what came before the watch began.
        self._rescan_at = time.monotonic() + (self._rescan_at and max(RESCAN_S, 100 * (time.monotonic() - began)))

    def _note_all(self, top: Path) -> list[Path]:
        paths = [folder / name for folder, _, names in top.walk() for name in names] if top.is_dir() else [top]
        paths = [path for path in paths if path.name.lower().endswith(ENDINGS)]
        paths = [path for path in paths if not any(part[0] == "." for part in path.parts[len(self.root.parts) :])]
        for path in paths:
            self._note(path)
        return paths

    def _note(self, path: Path) -> None:
        try:
            status = path.stat()
        except OSError:
            self.known.pop(path, None)
            self.waiting.pop(path, None)
            return
        if self.known.get(path) != (version := Version(status.st_size, status.st_mtime)) and not path.is_fifo():
            self.waiting[path] = time.time() if path in self.known else min(status.st_ctime, time.time())
            self.known[path] = version


def _is_being_written(path: Path) -> bool | None:
    """Linux refuses a read lease on a file that is open for writing, and on another user's. None if it is unknown."""
    if path.is_dir():
        return False
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            # A writer who comes meanwhile sets off a signal. Unlike the usual one, this is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return True if isinstance(error, BlockingIOError) else None
    return False
