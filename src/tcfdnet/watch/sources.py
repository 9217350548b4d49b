"""From what a user calls a source, to its feed."""

import os
import threading
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.kinds import FRAME_SUFFIXES
from tcfdnet.io.ouster import Ouster
from tcfdnet.io.velodyne import Velodyne
from tcfdnet.walk.checks import MIN_FRAMES
from tcfdnet.watch import connections
from tcfdnet.watch.addresses import scheme_of, shown, split
from tcfdnet.watch.clips import Bookmark
from tcfdnet.watch.feed import Feed, Health
from tcfdnet.watch.folder import Folder
from tcfdnet.watch.live import Connect, LiveFeed
from tcfdnet.watch.recordings import RecordingsFeed
from tcfdnet.watch.settings import Sensor

SCANNER_PORTS = {"velodyne": 2368, "ouster": 7502}


def label_of(sensor: Sensor) -> str:
    """What the gallery and the page say of it. Not a path, which may spell a name."""
    if not isinstance(sensor.source, str | os.PathLike):
        return "frames from a program"
    if scheme_of(text := os.fspath(sensor.source)):
        return shown(text)
    path = Path(text)
    kinds = {"a pipe": text == "-" or path.is_fifo(), "a folder": path.is_dir(), "a device": _is_device(path)}
    return next((kind for kind, fits in kinds.items() if fits), "a recording")


def feed_of(
    sensor: Sensor, health: Health, stop: threading.Event, bookmarks: Callable[[], list[Bookmark]], once: bool
) -> Feed:
    """Refuses what no retry could mend. Nothing is opened yet."""

    def live(connect: Connect, again: bool = True) -> Feed:
        return LiveFeed(connect, health, stop, again=again and not once, may_drop=sensor.live)

    if not isinstance(sensor.source, str | os.PathLike):
        if not isinstance(sensor.source, Iterable):
            raise TcfdnetError(f"The source of {health.sensor} must be an address, a path, or pairs of time and frame.")
        return live(partial(connections.to_frames, sensor.source), again=False)
    if scheme_of(text := os.fspath(sensor.source)):
        return live(_to_address(text, sensor, f"The address of {health.sensor}", stop))
    path = Path(text).absolute()
    if text == "-" or path.is_fifo():  # only a named pipe can get another writer
        return live(partial(connections.to_pipe, text, sensor.fps), again=text != "-" and not text.startswith("/dev/"))
    if _is_device(path):
        return live(partial(connections.to_device, text, sensor.fps))
    if not path.exists():
        raise TcfdnetError(f"The source of {health.sensor} is no address, and does not exist: {shown(text)}")
    if path.is_dir() and not _holds_frames(path):
        folder = Folder(path, stop, once=once)
    else:
        folder = Folder(path.parent, stop, once=True, only=path)
    return RecordingsFeed(folder, sensor.reading(), bookmarks(), health, stop)


def _to_address(address: str, sensor: Sensor, what: str, stop: threading.Event) -> Connect:
    parts = split(address, (*connections.OPTIONS, *SCANNER_PORTS), what)
    if parts.scheme in connections.OPTIONS:
        return partial(connections.to_stream, parts.scheme + address[len(parts.scheme) :], sensor.fps)
    metadata = sensor.metadata or parse_qs(parts.query).get("metadata", [None])[0]
    if parts.scheme == "ouster" and not metadata:
        raise TcfdnetError(f"{what} needs the sensor's metadata, as in ouster://HOST:PORT?metadata=FILE.json")
    scanner = Velodyne() if parts.scheme == "velodyne" else Ouster(Path(metadata or ""))
    port = parts.port or SCANNER_PORTS[parts.scheme]
    return partial(connections.to_scanner, parts.hostname or "", port, scanner, stop)


def _is_device(path: Path) -> bool:
    """A camera may be plugged in later."""
    return path.is_char_device() or str(path).startswith(("/dev/video", "/dev/v4l/"))


def _holds_frames(folder: Path) -> bool:
    """Whether it is one recording, of a file a frame, rather than a recorder's."""
    with os.scandir(folder) as entries:
        suffixes = [Path(entry.name).suffix.lower() for entry in entries if entry.name[0] != "."]
    frames = sum(suffix in FRAME_SUFFIXES for suffix in suffixes)
    return frames >= MIN_FRAMES and frames > 0.9 * len(suffixes)
