"""Real footage for training: square tiles around people, and around other things that move."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

TILE = 224
PERSON = 130  # pixels tall in a tile
# Of Intel's sample videos (CC BY 4.0), with how many frames to label. The benchmarks use none of these.
WITH_PEOPLE = {
    "people-detection": 80,
    "store-aisle-detection": 26,
    "face-demographics-walking": 24,
    "face-demographics-walking-and-pause": 16,
    "person-bicycle-car-detection": 44,
}
WITHOUT_PEOPLE = {"fruit-and-vegetable-detection": 16, "bolt-detection": 8, "bolt-multi-size-detection": 8}


def label_footage(videos: Path, out: Path) -> None:
    """Write `NAME-N.jpg`, a tile beside the same tile of the empty scene, and `NAME-N.png`, its people."""
    from tcfdnet.cli.reading import DETECTOR, MASKER
    from tcfdnet.extract.learned import LearnedSegmenter
    from tcfdnet.training.segmenter import labels
    from tcfdnet.walk.checks import spread_sample

    segmenter = LearnedSegmenter(DETECTOR, MASKER, "cpu")
    out.mkdir(parents=True, exist_ok=True)
    for name, count in (WITH_PEOPLE | WITHOUT_PEOPLE).items():
        if (out / f"{name}-0.jpg").exists():
            continue
        pictures = dict(labels.pictures_of(videos / f"{name}.mp4", every=2 if count > 40 else 12))
        scene = labels.median_of(list(pictures.values()))
        frames = [
            labels.boxed(segmenter, number, pictures[number])
            if name in WITH_PEOPLE
            else labels.Labelled(number, pictures[number], [], np.zeros(scene.shape[:2], np.uint8))
            for number in spread_sample(labels.busy(pictures, scene), count)
        ]
        labels.fill(segmenter, frames)
        tiles = (tile for frame in frames for tile in _tiles(frame.picture, scene, frame.people))
        for number, (pair, people) in enumerate(tiles):
            cv2.imwrite(str(out / f"{name}-{number}.jpg"), pair[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
            cv2.imwrite(str(out / f"{name}-{number}.png"), people)


def _tiles(picture: np.ndarray, scene: np.ndarray, people: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The person in a tile's middle is number 1."""
    changed = cv2.medianBlur((cv2.absdiff(picture, scene).max(axis=2) > 40).view(np.uint8), 9)
    for person in np.unique(people)[1:].tolist() or [0]:
        left, top, width, height = cv2.boundingRect((people == person).view(np.uint8) if person else changed)
        if height < 24:
            continue
        zoom = PERSON / min(max(height, width), len(picture))
        move = np.c_[zoom * np.eye(2), TILE / 2 - zoom * np.array([left + width / 2, top + height / 2])]
        pair = [
            cv2.warpAffine(cv2.GaussianBlur(each, (0, 0), 0.35 / zoom), move, (TILE, TILE)) for each in (picture, scene)
        ]
        numbers = np.where(people == person, 1, people + 1) * (people > 0)
        yield np.hstack(pair), cv2.warpAffine(numbers.astype(np.uint8), move, (TILE, TILE), flags=cv2.INTER_NEAREST)


def read_footage(folder: Path) -> np.ndarray:
    """uint8 (tiles, 7, TILE, TILE): the picture, the empty scene, and the people's numbers."""
    tiles = []
    for path in sorted(folder.glob("*.jpg")):
        pair, people = (np.array(Image.open(each)) for each in (path, path.with_suffix(".png")))
        tiles.append(np.dstack([*np.hsplit(pair, 2), people]))
    return np.array(tiles).transpose(0, 3, 1, 2)
