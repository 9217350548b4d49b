"""Small videos, stored as recorders store them."""

from fractions import Fraction

import av
import numpy as np


def encode(path, pictures, fps=10, times=None, codec="libx264", form=None, pixels="yuv420p", prepare=None, **options):
    """`pictures` are grey or BGR. `prepare` is given the stream, before anything is written."""
    options = ({"preset": "veryfast", "crf": "15"} if codec == "libx264" else {}) | options
    with path.open("wb") as file, av.open(file, "w", form) as container:
        stream = container.add_stream(codec, Fraction(fps), options=options)
        encoder = stream.cctx
        encoder.height, encoder.width, encoder.pix_fmt = *pictures[0].shape[:2], pixels
        encoder.time_base = 1 / Fraction(fps) if times is None else Fraction(1, 3000)
        if codec != "libx264":
            encoder.bit_rate = 4_000_000
        if prepare:
            prepare(stream)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "gray" if picture.ndim == 2 else "bgr24")
            frame.pts, frame.time_base = number if times is None else round(times[number] * 3000), encoder.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
