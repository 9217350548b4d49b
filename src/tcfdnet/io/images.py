"""Image files."""

import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.reading import reading
from tcfdnet.limits import MAX_IMAGE_PIXELS
from tcfdnet.walk.checks import refuse_too_many_pixels

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".pbm", ".ppm", ".gif"}
# By content too: Pillow would hand PostScript under any of these names to an outside program.
FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM", "GIF")


def read_image(path: Path, content: BinaryIO | None = None) -> np.ndarray:
    """(H, W) grey of any depth, or (H, W, 3 or 4) RGB(A), the way up that a viewer shows it."""
    # Pillow, unlike OpenCV, tells the size before it decodes, and notices a JPEG that was cut short.
    from PIL import Image, ImageOps

    with reading(path, "an image"), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            image = Image.open(content or path, formats=FORMATS)
        except Image.DecompressionBombError as error:
            raise TcfdnetError(f"{path} is larger than the limit of {MAX_IMAGE_PIXELS:,} pixels a frame.") from error
        with image:
            refuse_too_many_pixels(image.height, image.width, str(path))
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode in ("P", "PA", "CMYK", "YCbCr", "1"):
                return np.asarray(image.convert("L" if image.mode == "1" else "RGBA"))
            return np.asarray(image)
