"""Video: whatever FFmpeg can decode, from a file or a pipe."""

import io
import os
import select
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.dates import stated_date
from tcfdnet.io.reading import DamagedError
from tcfdnet.io.source import Decoded, Source
from tcfdnet.io.tape import Stored, Tape
from tcfdnet.limits import MAX_IMAGE_PIXELS
from tcfdnet.walk import Modality
from tcfdnet.walk.checks import refuse_too_many_pixels

PIPE_PATIENCE_S = 5.0
# FFmpeg is handed the bytes and never the name, and may open nothing itself, as a playlist would have it do.
SEALED = {"protocol_whitelist": "none"}
GREY_PLANE_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}
NOT_A_VIDEO = (
    "{} is damaged, or is not a video or another kind of file that tcfdnet reads: no frame can be decoded. "
    "An MP4 whose recording or copy was cut short has lost its index, and playlists are not followed. "
    "Name a video, a folder of images or of point clouds, a ROS bag, or an .npz, .npy or .pkl file."
)


def open_video(path: Path, closing: ExitStack) -> Source:
    container = _container(path, closing)
    stream = container.streams.best("video")
    if stream is None or stream.cctx is None:
        raise DamagedError(NOT_A_VIDEO.format(path))
    refuse_too_many_pixels(stream.cctx.height, stream.cctx.width, str(path))
    stamped = not container.format.flags & av.format.Flags.no_timestamps.value
    shape = float(stream.sample_aspect_ratio or stream.cctx.sample_aspect_ratio or 1)

    def decode(stored: Iterator[Stored]) -> Iterator[Decoded]:
        # A copy of the stream's decoder, as a look ahead needs one of its own.
        with av.open(io.BytesIO(), "w", format="null") as copy:
            decoder = copy.add_stream_from_template(stream, opaque=True).cctx
            decoder.codec_tag = stream.cctx.codec_tag
            yield from decoded(decoder, stored, str(path), partial(_seconds, stream) if stamped else None, shape)

    source = Source(str(path), Modality.CAMERA, Tape(_packets(container, stream, stamped)), stream.frames, decode)
    source.dated = stated_date(container.metadata.get("creation_time"))
    if not stamped and 1 <= (stream.cctx.framerate or 0) <= 240:
        source.hinted_fps = float(stream.cctx.framerate)
    return source


def is_video(path: Path) -> bool:
    """Whether a file holds moving pictures, whatever it is called."""
    with ExitStack() as closing:
        try:
            container = _container(path, closing)
        except DamagedError:
            return False
        return bool(container.streams.video) and not container.format.name.endswith("_pipe")


def _container(path: Path, closing: ExitStack) -> Any:
    file = closing.enter_context(_opened(path))
    try:
        return closing.enter_context(av.open(file, "r", container_options=SEALED))
    except (av.FFmpegError, OSError, ValueError) as error:
        raise DamagedError(NOT_A_VIDEO.format(path)) from error


def _opened(path: Path) -> BinaryIO:
    """By descriptor, so that it has no name. Opening a pipe would otherwise wait for ever for a writer."""
    if not path.is_fifo():
        return os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")
    pipe = os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")
    select.select([pipe], [], [], PIPE_PATIENCE_S)
    os.set_blocking(pipe.fileno(), True)
    if not pipe.peek(1):
        pipe.close()
        raise TcfdnetError(f"{path} is a pipe, and nothing writes to it. Start the program that sends the video first.")
    return pipe


def _seconds(stream: Any, ticks: int | None) -> float | None:
    return None if ticks is None else ticks * stream.time_base.numerator / stream.time_base.denominator


def _packets(container: Any, stream: Any, stamped: bool) -> Iterator[Stored]:
    """The stream's packets, and then a `DamagedError` if the file promised more."""
    reached, longest, last = 0.0, 0.0, None
    try:
        for packet in container.demux():
            if not packet.size:
                continue
            stamp = _seconds(packet.stream, packet.pts if packet.dts is None else packet.dts)
            if stamp is not None:
                shown = max(stamp, _seconds(packet.stream, packet.pts) or 0)
                reached = max(reached, shown + (_seconds(packet.stream, packet.duration) or 0))
            if packet.stream_index == stream.index:
                if stamp is not None:
                    longest, last = max(longest, 0 if last is None else stamp - last), stamp
                if container.format.name == "avi":  # it has no times of showing, and FFmpeg guesses them badly
                    packet.pts = None
                yield Stored(stamp if stamped else None, packet.size, packet)
    except (av.FFmpegError, OSError) as error:
        raise DamagedError(str(error)) from error
    if stamped and last is not None and reached < _promised_end(container, stream) - longest - 0.2:
        raise DamagedError("it ends early")


def _promised_end(container: Any, stream: Any) -> float:
    if container.format.name == "avi":  # FFmpeg shortens the duration to fit what is left of the file
        return _seconds(stream, stream.frames) or 0
    if container.duration_estimation_method != "stream":
        return 0
    # Some formats count it from zero, and others from their first frame.
    start, duration = (container.start_time or 0) / av.time_base, (container.duration or 0) / av.time_base
    return duration + (start if start < 0 or start > duration else 0)


def decoded(
    decoder: Any,
    packets: Iterator[Stored],
    name: str,
    seconds: Callable[[int | None], float | None] | None,
    pixel_shape: float = 1,
    threads: str = "AUTO",
) -> Iterator[Decoded]:
    """The frames of `packets`, as a player shows them. `seconds` reads their stamps, if they have any."""
    decoder.thread_type, decoder.options = threads, {"max_pixels": str(MAX_IMAGE_PIXELS)}
    damage: list[DamagedError] = []

    def intact() -> Iterator[Any]:
        # A last packet that was cut short is dropped. Its error would lose the frames that each thread still holds.
        torn: list[Any] = []
        try:
            for packet in packets:
                yield from torn
                torn = [packet.content] if packet.content.is_corrupt else []
                if not torn:
                    yield packet.content
        except DamagedError as error:  # raised once the decoder has given up the frames that it holds
            damage.append(error)

    show = None
    for packet in chain(intact(), [None]):
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            yield None, None
            continue
        for frame in frames:
            show = show or _Display(frame, pixel_shape, name)
            yield seconds(frame.best_effort_timestamp) if seconds else None, _Picture(show, frame)
            if frame.is_corrupt or frame.decode_error_flags:
                yield None, None
    if show is None:
        raise DamagedError(NOT_A_VIDEO.format(name))
    if damage:
        raise damage[0]


class _Display:
    """Shows frames with square pixels and the right way up, at the size of the first."""

    def __init__(self, first: Any, pixel_shape: float, name: str) -> None:
        self.width = round(first.width * max(pixel_shape, 1))
        self.height = round(first.height / min(pixel_shape, 1))
        refuse_too_many_pixels(self.height, self.width, name)
        matrix = first.side_data.get("DISPLAYMATRIX")
        # It sends the pixel at (x, y) to (ax + cy, bx + dy).
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        self.on_its_side = abs(b) > abs(a)
        self.down, self.across = (-1 if sign < 0 else 1 for sign in ((b, c) if self.on_its_side else (d, a)))
        self.converter = VideoReformatter()

    def __call__(self, frame: Any) -> np.ndarray:
        picture = self.converter.reformat(frame, self.width, self.height, "rgb24", interpolation="BICUBIC", threads=1)
        pixels: Any = picture.to_ndarray()
        return np.ascontiguousarray(
            (pixels.swapaxes(0, 1) if self.on_its_side else pixels)[:: self.down, :: self.across]
        )


@dataclass(frozen=True, slots=True)
class _Picture:
    """A decoded frame, whose colours are converted only if it is called."""

    show: _Display
    frame: Any

    def __call__(self) -> np.ndarray:
        return self.show(self.frame)

    def brightness(self) -> np.ndarray | None:
        """The decoder's own grey plane, neither copied nor turned upright, if it has one."""
        if self.frame.format.name not in GREY_PLANE_FIRST:
            return None
        plane = self.frame.planes[0]
        return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
