"""Connecting to each kind of live source."""

import errno
import math
import os
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, count
from typing import Any

import av
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.dates import believable
from tcfdnet.io.packets import Datagram, Scanner, scans
from tcfdnet.io.reading import DamagedError
from tcfdnet.io.source import Decoded
from tcfdnet.io.tape import Stored
from tcfdnet.io.video import SEALED, decoded
from tcfdnet.walk import DEFAULT_FPS, Modality
from tcfdnet.watch.feed import log
from tcfdnet.watch.live import GLANCE_S, Connection

OPENING_S, READING_S = 10.0, 5.0
QUICK_START = {"analyzeduration": "500000", "fpsprobesize": "0"}
NETWORK = QUICK_START | {"protocol_whitelist": "rtp,udp,tcp,tls,http,https,httpproxy,crypto"}  # never our own files
# Over TCP if it can be: a lost UDP packet spoils every frame up to the next key frame.
RTSP = {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
VERIFIED = {"tls_verify": "1"}
OPTIONS = {"rtsp": RTSP, "rtsps": RTSP | VERIFIED, "http": {}, "https": VERIFIED}
UNSTAMPED = {"mpjpeg", "mjpeg", "jpeg_pipe"}  # for which FFmpeg makes up 25 frames a second
UNDECODABLE = "It sends no video that can be decoded."
BUNCHED_S = 0.004
RECEIVE_BUFFER = 16 * 2**20
LEAST_BUFFER = 2 * 2**20


@contextmanager
def to_stream(address: str, fps: float | None) -> Iterator[Connection]:
    options = NETWORK | OPTIONS[address.partition(":")[0]]
    with av.open(address, timeout=(OPENING_S, READING_S), container_options=options) as container:
        connection = _video(container, fps, paced=True)
        connection.finite = address.startswith("http") and bool(container.duration) and (container.size or 0) > 0
        if not connection.finite:
            connection.stored = _until_hung_up(connection.stored)
        yield connection


def _until_hung_up(stored: Iterator[Stored]) -> Iterator[Stored]:
    try:
        yield from stored
    except OSError as error:
        if error.errno != errno.EIO:  # which is how an HTTP stream of no stated length ends
            raise


@contextmanager
def to_device(path: str, fps: float | None) -> Iterator[Connection]:
    with av.open(path, format="v4l2", container_options=QUICK_START) as container:
        yield _video(container, fps, paced=True)


@contextmanager
def to_pipe(path: str, fps: float | None) -> Iterator[Connection]:
    # Unbuffered, or a still scene's few bytes would wait for a buffer to fill.
    with (
        os.fdopen(os.dup(0) if path == "-" else os.open(path, os.O_RDONLY), "rb", buffering=0) as pipe,
        av.open(pipe, "r", container_options=QUICK_START | SEALED) as container,
    ):
        connection = _video(container, fps, paced=False)
        connection.may_race = True
        yield connection


def _video(container: Any, fps: float | None, paced: bool) -> Connection:
    """Frames without stamps are timed by their arrival if the source is `paced`, and are otherwise counted."""
    stream = container.streams.best("video") or next(iter(container.streams.video), None)
    if stream is None or stream.cctx is None:
        raise TcfdnetError(UNDECODABLE)
    stamped = not (container.format.flags & av.format.Flags.no_timestamps.value or container.format.name in UNSTAMPED)
    tick = float(stream.time_base) if stamped else 1e-6
    period = 1 / float(fps or stream.cctx.framerate or DEFAULT_FPS[Modality.CAMERA])
    shape = float(stream.sample_aspect_ratio or stream.cctx.sample_aspect_ratio or 1)
    # Copied, since frames are still being decoded after the connection has closed.
    codec = stream.cctx.name
    settings = {key: getattr(stream.cctx, key) for key in ("extradata", "width", "height", "pix_fmt")}

    def stored() -> Iterator[Stored]:
        numbers, last = count(), -math.inf
        for packet in container.demux(stream):
            if not packet.size:
                continue
            if not stamped:
                now = time.monotonic() if paced and not fps else next(numbers) * period
                if packet.is_keyframe and now < last + BUNCHED_S:  # it waited in a buffer, so its time is unknown
                    continue
                packet.pts = packet.dts = round((last := now) / tick)
            ticks = packet.pts if packet.dts is None else packet.dts
            yield Stored(None if ticks is None else ticks * tick, packet.size, packet)

    def decode(packets: Iterator[Stored]) -> Iterator[Decoded]:
        decoder = av.CodecContext.create(codec, "r")
        for key, value in settings.items():
            if value:
                setattr(decoder, key, value)
        # Each frame thread would hold back one more frame.
        try:
            yield from decoded(decoder, packets, "The stream", lambda ticks: ticks and ticks * tick, shape, "SLICE")
        except DamagedError:
            raise TcfdnetError(UNDECODABLE) from None

    def own_offset() -> float | None:
        return believable((container.start_time_realtime or 0) / 1e6) if stamped else None

    return Connection(Modality.CAMERA, stored(), decode, own_offset)


@contextmanager
def to_scanner(host: str, port: int, scanner: Scanner, stop: threading.Event) -> Iterator[Connection]:
    """Listens at an address of this machine."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
        listener.bind((host, port))
        listener.settimeout(GLANCE_S)
        if listener.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) < LEAST_BUFFER:
            log.warning("LiDAR packets may be lost. Run: sysctl -w net.core.rmem_max=%d", RECEIVE_BUFFER)

        def until_silent() -> Iterator[Datagram]:
            with suppress(TimeoutError):
                while not stop.is_set():
                    payload, sender = listener.recvfrom(65_535)
                    yield Datagram(time.monotonic(), sender[0], payload)

        def stored() -> Iterator[Stored]:
            while not stop.is_set():  # after a silence, the sensor may have another address
                yield from scans(until_silent(), scanner)

        yield Connection(Modality.LIDAR, stored())


@contextmanager
def to_frames(frames: Iterable[tuple[float, Any]]) -> Iterator[Connection]:
    """Pairs of seconds and a frame: a grey or RGB picture, or points."""

    def stored() -> Iterator[Stored]:
        try:
            for seconds, frame in frames:
                if not math.isfinite(seconds):
                    raise ValueError(f"a frame's time is {seconds}")
                data = np.array(frame)  # a driver may write the next frame into the same memory
                yield Stored(float(seconds), data.nbytes, partial(np.asarray, data))
        except Exception as error:
            raise TcfdnetError(f"Its pairs of seconds and a frame failed: {type(error).__name__}: {error}") from error

    arriving = stored()
    if (first := next(arriving, None)) is None:
        yield Connection(Modality.CAMERA, arriving)
        return
    data = first.content()
    is_points = data.dtype.names or (data.ndim == 2 and data.shape[1] <= 8)
    yield Connection(
        Modality.LIDAR if is_points else Modality.CAMERA,
        chain([first], arriving),
        own_offset=lambda: 0.0 if believable(first.stamp) else None,
        trusted=True,
        may_race=True,
        finite=hasattr(frames, "__len__"),
    )
