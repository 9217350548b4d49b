"""How well extraction's masks agree with SAM 2.1's, on real frames that the segmenter was not trained on.

Run: python benchmarks/extract_masks.py KTH INTEL CLIPS --labels DIR [--tuning]

KTH holds the walking videos, INTEL is intel-iot-devkit/sample-videos, and CLIPS holds the road and lawn clips.
Labels are made once, with the `segmenter` extra, and kept in DIR. Each frame is scored on its tallest person who is
wholly in the picture. Someone who is not found scores 0. --tuning takes KTH's people 1-12 in place of the test frames.
"""

import argparse
from collections import defaultdict
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from tcfdnet.io.opening import open_sources
from tcfdnet.io.options import ReadOptions


def plan(kth: Path, intel: Path, clips: Path, tuning: bool) -> dict[Path, tuple[str, int]]:
    """Each video's group, and how many frames to take of it."""
    people, count = (range(1, 13), 1) if tuning else (range(13, 26), 2)
    videos = {
        path: (f"KTH {scene}", count)
        for person in people
        for scene in ("d1", "d3", "d4")
        for path in kth.glob(f"person{person:02}_walking_{scene}*.avi")
    }
    others = {
        intel / "one-by-one-person-detection.mp4": ("one by one", 42),
        intel / "worker-zone-detection.mp4": ("worker zone", 40),
        clips / "road_several_walkers.mp4": ("road", 25),
        clips / "lawn_one_walker.mp4": ("lawn", 15),
    }
    return videos if tuning else videos | others


@cache
def teacher():
    from tcfdnet.cli.reading import DETECTOR, MASKER
    from tcfdnet.extract.learned import LearnedSegmenter

    return LearnedSegmenter(DETECTOR, MASKER, "cpu")


def chosen(video: Path, count: int) -> list:
    from tcfdnet.training.segmenter import labels

    # Of the frames that extraction looks at.
    with open_sources(video, ReadOptions()) as (source,):
        every = max(1, round(source.fps / 10 - 0.01))
    pictures = dict(labels.pictures_of(video, every * (3 if source.count > 1000 else 1)))
    frames = []
    for number in np.random.default_rng(0).permutation(labels.busy(pictures, labels.median_of([*pictures.values()]))):
        frame = labels.boxed(teacher(), int(number), pictures[number])
        far = np.subtract(frame.people.shape[::-1], 2)
        whole = [box for box in frame.boxes if min(*box[:2], *(far - box[2:])) > 1 and box[3] - box[1] >= 40]
        if whole:
            frames.append(frame._replace(boxes=[max(whole, key=lambda box: box[3] - box[1])]))
        if len(frames) == count:
            break
    return frames


def label(videos: dict[Path, tuple[str, int]], folder: Path) -> None:
    frames = {
        video: chosen(video, n) for video, (_, n) in videos.items() if not (folder / f"{video.stem}.npz").exists()
    }
    if frames:
        from tcfdnet.training.segmenter.labels import fill

        fill(teacher(), [frame for each in frames.values() for frame in each])
    for video, each in frames.items():
        np.savez_compressed(folder / f"{video.stem}.npz", **{str(frame.number): frame.people for frame in each})


def overlap(detection, truth: np.ndarray) -> float:
    left, top, right, bottom = detection.box.ravel()
    x, y, width, height = cv2.boundingRect(detection.data)
    mask = np.zeros(detection.picture[::-1], np.uint8)
    mask[top:bottom, left:right] = cv2.resize(
        detection.data[y : y + height, x : x + width], (right - left, bottom - top)
    )
    mask = cv2.resize(mask, truth.shape[::-1], interpolation=cv2.INTER_AREA) > 127
    return np.sum(mask & truth) / np.sum(mask | truth)


def overlaps(video: Path, folder: Path) -> list[float]:
    from tcfdnet.extract.camera import detect_by_background

    truths = {int(number): people > 0 for number, people in np.load(folder / f"{video.stem}.npz").items()}
    scores = dict.fromkeys(truths, 0.0)
    with open_sources(video, ReadOptions()) as (source,):
        for moment in detect_by_background(source, stills=False):
            if moment.frame in truths:
                scores[moment.frame] = max((overlap(d, truths[moment.frame]) for d in moment.detections), default=0)
            if moment.frame >= max(truths, default=0):
                break
    return list(scores.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for name in "kth", "intel", "clips", "--labels":
        parser.add_argument(name, type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--label-only", action="store_true")
    arguments = parser.parse_args()
    arguments.labels.mkdir(parents=True, exist_ok=True)
    planned, groups = plan(arguments.kth, arguments.intel, arguments.clips, arguments.tuning), defaultdict(list)
    label(planned, arguments.labels)
    for path, (group, _) in {} if arguments.label_only else planned.items():
        groups[group] += overlaps(path, arguments.labels)
    for group, each in [*groups.items(), ("all", np.concatenate([*groups.values()]))] if groups else []:
        print(f"{group}: mean IoU {np.mean(each):.3f} over {len(each)} frames; {np.sum(np.less(each, 0.5))} under 0.5")
