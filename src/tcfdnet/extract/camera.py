"""People in the pictures of a fixed camera."""

from collections.abc import Iterator

import cv2
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.extract.background import (
    changes,
    empty_scene,
    faint_parts,
    regions_of,
    same_exposure,
    trimmed,
    without_shadow,
)
from tcfdnet.extract.detection import Detection, Flaw, Moment
from tcfdnet.extract.lighting import Lighting
from tcfdnet.extract.lookahead import Method, detect_against_scene
from tcfdnet.extract.stills import Stills
from tcfdnet.io.source import Source
from tcfdnet.walk.cutouts import CROP_MARGIN
from tcfdnet.walk.levels import grey_levels

WORKING_PIXELS = 1920 * 1080
SMALLEST_THING, SMALLEST_PERSON, LARGEST_MASK = 16, 40, 192  # heights in pixels
COLOUR_TOLERANCE = 70  # grey levels, over the colours of the upper and the lower body


def detect_by_background(source: Source, stills: bool) -> Iterator[Moment]:
    sizes: set[tuple[int, ...]] = set()

    def prepare(image: np.ndarray) -> np.ndarray:
        sizes.add(image.shape[:2])
        if len(sizes) > 1:
            raise TcfdnetError(f"{source.name} has pictures of several sizes, so it is not from one fixed camera.")
        return as_rgb(image, source.name)

    moved = "the whole picture changes, so the camera seems to move. For a moving camera, pass --segmenter learned."
    method = Method(prepare, empty_scene, _detect, moved, Lighting)
    return detect_against_scene(source, method, Stills() if stills else None)


def _detect(frame: np.ndarray, scene: np.ndarray) -> list[Detection] | None:
    frame = same_exposure(frame, scene)
    changed = changes(frame, scene)
    if _all_over(changed):
        return None
    return [
        describe(body, (region[1].start, region[0].start), frame)
        for region, mask in regions_of(changed)
        for body in _bodies(_cleaned(mask, frame[region], scene[region]))
    ]


def _cleaned(mask: np.ndarray, frame: np.ndarray, scene: np.ndarray) -> np.ndarray:
    return trimmed(without_shadow(mask, frame, scene) | faint_parts(mask, frame, scene), frame, scene)


def _all_over(changed: np.ndarray) -> bool:
    """Whether change reaches most parts of the picture, as no few people's does."""
    return bool(np.mean(cv2.resize(changed[::4, ::4], (8, 6), interpolation=cv2.INTER_AREA) > 8) > 0.7)


def as_rgb(image: np.ndarray, name: str) -> np.ndarray:
    if image.ndim == 3 and image.shape[2] in (3, 4) and image.dtype == np.uint8:
        image = np.ascontiguousarray(image[..., :3])
    else:
        grey = grey_levels(image, name)
        image = cv2.cvtColor(grey * np.uint8(255) if grey.max() == 1 else grey, cv2.COLOR_GRAY2RGB)
    while image.shape[0] * image.shape[1] > 1.1 * WORKING_PIXELS:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def _bodies(mask: np.ndarray) -> Iterator[np.ndarray]:
    """Gather pieces into bodies, across the gaps that a belt or a collar of the scene's colour leaves."""
    height = cv2.boundingRect(mask)[3]
    if height < SMALLEST_THING:
        return
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((height // 60 * 2 + 1, 1), np.uint8))
    if cv2.connectedComponents(mask)[0] == 2:
        yield _with_trunk_filled(mask)
        return
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask)
    tops, widths, heights, areas = stats[:, 1:].T
    # Shoes and heads may stand apart from the body, but are thicker than wires, leaves and flapping tape.
    thick = areas > 0.03 * heights[1:].max() * np.hypot(widths, heights)
    largest = 1 + areas[1:].argmax()
    thick &= (tops > tops[largest]) | (areas > 0.05 * areas[largest])
    thick[largest] = True
    mask = mask * thick.take(pieces)
    count, labels = cv2.connectedComponents(cv2.dilate(mask, np.ones((height // 9 + 1, height // 25 + 1), np.uint8)))
    for label in range(1, count):
        body = mask * (labels == label)
        if cv2.boundingRect(body)[3] >= SMALLEST_THING:
            yield _with_trunk_filled(body)


def _with_trunk_filled(body: np.ndarray) -> np.ndarray:
    """A hole above the hips is clothing of the scene's colour; below them it is the gap between the legs."""
    _, top, _, height = cv2.boundingRect(body)
    filled = np.zeros_like(body)
    cv2.drawContours(filled, cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, 255, -1)
    # A slit is the gap under an arm.
    holes = cv2.morphologyEx(filled - body, cv2.MORPH_OPEN, np.ones((1, height // 40 * 2 + 1), np.uint8))
    body[: top + height // 2] |= holes[: top + height // 2]
    return body


def _heads(body: np.ndarray) -> int:
    """Count the separate tops of the outline that have a trunk beneath, at the level of the brow and of the chin."""
    height = len(body)
    over_trunk = _filled(body[: height // 2]) > 0.33 * height
    counts = []
    for depth in height // 12, height // 7:
        filled = _filled(body[:depth])
        # A square shoulder only grazes that level.
        tops = np.cumsum(filled == 0)[over_trunk & (filled > 0.025 * height)]
        counts.append(int(np.sum(np.bincount(tops) > 0.04 * height)))
    return max(counts)


def _filled(mask: np.ndarray) -> np.ndarray:
    """The pixels in each column."""
    return cv2.reduce(mask, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() // 255


def describe(mask: np.ndarray, offset: tuple[int, int], frame: np.ndarray) -> Detection:
    """The detection for a 0/255 `mask` whose corner lies at `offset` (x, y) in `frame`."""
    left, top, width, height = cv2.boundingRect(mask)
    body = mask[top : top + height, left : left + width]
    left, top = left + offset[0], top + offset[1]
    pixels, moments = frame[top : top + height, left : left + width], cv2.moments(body)
    halves = np.s_[height // 6 : height // 2 + 1], np.s_[height // 2 :]
    look = np.concatenate([cv2.mean(pixels[half], body[half])[:3] for half in halves]) / COLOUR_TOLERANCE
    bulk = moments["m00"] / 255 / height**2

    flaw = None
    if min(left, top, frame.shape[1] - left - width, frame.shape[0] - top - height) < 2:
        flaw = Flaw.CUT_OFF
    elif height < SMALLEST_PERSON:
        flaw = Flaw.TOO_SMALL
    elif width > 0.85 * height or not 0.07 < bulk < 0.36:
        flaw = Flaw.MISSHAPEN
    if height > LARGEST_MASK:
        size = max(1, round(width * LARGEST_MASK / height)), LARGEST_MASK
        body = cv2.threshold(cv2.resize(body, size, interpolation=cv2.INTER_AREA), 127, 255, cv2.THRESH_BINARY)[1]
    # Alignment rounds the scaled width down, which squeezes a narrow picture. One as wide as the body is tall is exact.
    margin = max(len(body) - body.shape[1], 2 * CROP_MARGIN)
    return Detection(
        data=cv2.copyMakeBorder(body, CROP_MARGIN, CROP_MARGIN, margin // 2, margin - margin // 2, cv2.BORDER_CONSTANT),
        centre=np.array([left + moments["m10"] / moments["m00"], top + height / 2]),
        box=np.array([[left, top], [left + width, top + height]]),
        stature=height,
        height=height,
        height_error=0.06,
        bulk=bulk,
        look=look,
        flaw=flaw,
        plural=_heads(body) > 1,
        upright=height > max(width, 0.6 * SMALLEST_PERSON),
        picture=(frame.shape[1], frame.shape[0]),
    )
