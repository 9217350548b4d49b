"""Video files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.source import Source
from tcfdnet.walk import Modality
from tcfdnet.walk.checks import refuse_too_many_pixels


def open_video(path: Path) -> Source:
    with _capture(path) as video:
        height, width = int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(video.get(cv2.CAP_PROP_FRAME_WIDTH))
        refuse_too_many_pixels(height, width, str(path))
        fps, declared = video.get(cv2.CAP_PROP_FPS), max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT)))
        if not video.grab():
            raise TcfdnetError(
                f"{path} is damaged, or is not a video: no frame can be decoded. "
                "An MP4 whose recording or copy was cut short has lost its index."
            )

    def frames(step: int) -> Iterator[np.ndarray]:
        with _capture(path) as video:
            for index in count():
                if not video.grab():
                    break
                if index % step == 0:
                    decoded, frame = video.retrieve()
                    if not decoded:
                        break
                    yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        # Some containers only estimate their length, from a duration that includes the sound.
        if index < declared - max(2, 0.02 * declared):
            source.report(f"{path} is damaged: reading stopped at frame {index:,} of {declared:,}.")

    source = Source(str(path), Modality.CAMERA, frames, declared, fps if 0 < fps < 1000 else None)
    return source


@contextmanager
def _capture(path: Path) -> Iterator[cv2.VideoCapture]:
    # Both libraries write about damage to the terminal, where we have a message of our own.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    # An absolute path, so that FFmpeg takes no part of the name for a network protocol.
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        yield video
    finally:
        video.release()
