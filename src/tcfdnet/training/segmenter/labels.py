"""Model-labelled frames of real video: DETR draws the boxes, and SAM 2.1 fills them."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tcfdnet.extract.learned import LearnedSegmenter
from tcfdnet.io.opening import open_sources
from tcfdnet.io.options import ReadOptions

# SAM costs the same whatever it is shown, so it is shown six people at once, each enlarged to fill a tile.
TILE_WIDTH, TILE_HEIGHT, ACROSS, DOWN = 340, 512, 3, 2
DETECTED_AT = {"shortest_edge": 352, "longest_edge": 640}
WIDEST = 960


class Labelled(NamedTuple):
    number: int
    picture: np.ndarray
    boxes: list[list[float]]
    people: np.ndarray  # uint8: 0, or the number of the person at each pixel


def pictures_of(video: Path, every: int = 1) -> Iterator[tuple[int, np.ndarray]]:
    with open_sources(video, ReadOptions()) as (source,):
        for number, glimpse in enumerate(source.ahead()):
            if number % every == 0:
                picture = glimpse.load()
                scale = min(1, WIDEST / picture.shape[1])
                yield number, cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def median_of(pictures: list[np.ndarray]) -> np.ndarray:
    return np.median(pictures[:: len(pictures) // 25 + 1], axis=0).astype(np.uint8)


def busy(pictures: dict[int, np.ndarray], scene: np.ndarray) -> list[int]:
    """The frames whose middle differs from the scene, so that few of the detector's runs are spent on nobody."""
    middle = np.s_[::4, scene.shape[1] // 5 : -scene.shape[1] // 5 : 4]
    change = {n: np.mean(cv2.absdiff(each[middle], scene[middle]) > 25) for n, each in pictures.items()}
    least = 0.2 * np.quantile(list(change.values()), 0.8)
    return [number for number, share in change.items() if share > max(least, 0.001)]


def boxed(segmenter: LearnedSegmenter, number: int, picture: np.ndarray) -> Labelled:
    boxes = segmenter.boxes(picture, size=DETECTED_AT)
    return Labelled(number, picture, boxes, np.zeros(picture.shape[:2], np.uint8))


def fill(segmenter: LearnedSegmenter, frames: list[Labelled]) -> None:
    """Draw each frame's `people`, from its boxes. The nearer person, whose feet are lower, is drawn last."""
    jobs = [
        (frame, person, box)
        for frame in frames
        for person, box in sorted(enumerate(frame.boxes, start=1), key=lambda each: each[1][3])
    ]
    for group in batched(jobs, ACROSS * DOWN):
        mosaic, boxes, moves = np.zeros((DOWN * TILE_HEIGHT, ACROSS * TILE_WIDTH, 3), np.uint8), [], []
        for place, (frame, _, box) in enumerate(group):
            corners, tile = np.reshape(box, (2, 2)), np.array([TILE_WIDTH, TILE_HEIGHT])
            zoom = 0.85 * np.min(tile / np.ptp(corners, axis=0))
            shift, corner = tile / 2 - zoom * corners.mean(axis=0), tile * (place % ACROSS, place // ACROSS)
            move, where = np.c_[zoom * np.eye(2), shift], tuple(map(slice, corner[::-1], (corner + tile)[::-1]))
            mosaic[where] = cv2.warpAffine(frame.picture, move, tile.tolist(), flags=cv2.INTER_CUBIC)
            boxes.append((zoom * corners + shift + corner).ravel().tolist())
            moves.append((move, where))
        for (frame, person, _), mask, (move, where) in zip(group, segmenter.masks(mosaic, boxes), moves, strict=True):
            size, back = frame.people.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            frame.people[cv2.warpAffine(mask[where] * np.uint8(255), move, size, flags=back) > 127] = person
