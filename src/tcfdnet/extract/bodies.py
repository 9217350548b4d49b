"""A person's mask, to what the tracker needs to know of it."""

from collections.abc import Iterator

import cv2
import numpy as np

from tcfdnet.extract.crops import Window
from tcfdnet.extract.detection import Detection, Flaw, Moment
from tcfdnet.extract.pacing import paced
from tcfdnet.io.source import Source
from tcfdnet.walk.cutouts import CROP_MARGIN

SMALLEST_THING, SMALLEST_PERSON, LARGEST_MASK = 16, 40, 192  # heights in pixels
COLOUR_TOLERANCE = 70  # grey levels, over the colours of the upper and the lower body
WHOLE_PICTURE = Window(0, 0, 1)


def describe(
    mask: np.ndarray, pixels: np.ndarray, window: Window = WHOLE_PICTURE, picture: tuple[int, int] | None = None
) -> Detection:
    """The detection for a 0/255 `mask` of `pixels`, which are a whole picture or a `window` on one."""
    picture = picture or (pixels.shape[1], pixels.shape[0])
    x, y, width, height = cv2.boundingRect(mask)
    body, pixels = mask[y : y + height, x : x + width], pixels[y : y + height, x : x + width]
    halves, moments = (np.s_[height // 6 : height // 2 + 1], np.s_[height // 2 :]), cv2.moments(body)
    look = np.concatenate([cv2.mean(pixels[half], body[half])[:3] for half in halves]) / COLOUR_TOLERANCE
    box = np.rint(window.in_picture(np.array([x, y, x + width, y + height]))).astype(int).clip(0, picture * 2)
    left, top, right, bottom = box.tolist()
    stature = max(bottom - top, 1)

    flaw = None
    if min(left, top, picture[0] - right, picture[1] - bottom) < max(2, 1.5 * window.scale):
        flaw = Flaw.CUT_OFF
    elif stature < SMALLEST_PERSON:
        flaw = Flaw.TOO_SMALL
    if height > LARGEST_MASK:
        size = max(1, round(width * LARGEST_MASK / height)), LARGEST_MASK
        body = cv2.threshold(cv2.resize(body, size, interpolation=cv2.INTER_AREA), 127, 255, cv2.THRESH_BINARY)[1]
    # Alignment rounds the scaled width down, which squeezes a narrow picture. One as wide as the body is tall is exact.
    margin = max(len(body) - body.shape[1], 2 * CROP_MARGIN)
    return Detection(
        data=cv2.copyMakeBorder(body, CROP_MARGIN, CROP_MARGIN, margin // 2, margin - margin // 2, cv2.BORDER_CONSTANT),
        centre=np.array([left + window.scale * moments["m10"] / moments["m00"], (top + bottom) / 2]),
        box=box.reshape(2, 2),
        stature=stature,
        height=stature,
        height_error=0.08,
        bulk=moments["m00"] / 255 / height**2,
        look=look,
        flaw=flaw,
        picture=picture,
    )


def detect_in_masks(source: Source) -> Iterator[Moment]:
    """For a recording that is already masks, but of several people at once."""
    for frame in paced(source, lambda load: load()):
        yield Moment(frame.number, frame.time, list(_bodies_in(frame.data)), frame.cut)


def _bodies_in(mask: np.ndarray) -> Iterator[Detection]:
    """Pieces are gathered across the gaps that a belt or a collar may leave."""
    mask, tallest = (mask > 0) * np.uint8(255), cv2.boundingRect(mask)[3]
    count, labels = cv2.connectedComponents(cv2.dilate(mask, np.ones((tallest // 9 + 1, tallest // 25 + 1), np.uint8)))
    for label in range(1, count):
        body = mask * (labels == label)
        left, top, width, height = cv2.boundingRect(body)
        if height >= SMALLEST_THING:
            seen = describe(body, mask)
            seen.plural = _heads(body[top : top + height, left : left + width]) > 1
            if width > 0.85 * height:
                seen.flaw, seen.upright = seen.flaw or Flaw.MISSHAPEN, height > width
            yield seen


def _heads(body: np.ndarray) -> int:
    """Count the separate tops of the outline that have a trunk beneath, at the level of the brow and of the chin."""
    height = len(body)
    over_trunk = np.count_nonzero(body[: height // 2], axis=0) > 0.33 * height
    counts = []
    for depth in height // 12, height // 7:
        filled = np.count_nonzero(body[:depth], axis=0)
        # A square shoulder only grazes that level.
        tops = np.cumsum(filled == 0)[over_trunk & (filled > 0.025 * height)]
        counts.append(int(np.sum(np.bincount(tops) > 0.04 * height)))
    return max(counts)
