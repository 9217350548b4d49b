"""What extraction costs in accuracy.

Run: python benchmarks/extract_accuracy.py [--scenes N] [--seed N] [--sensor camera|lidar] [--videos DIR] [--model DIR]

Simulated: people cross in threes, and each is identified against the other sensor's gallery, once from their
perfect walk and once from the raw recording. A person for whom no walk is extracted counts as a miss.
Real, with --videos: each track's first half is matched against the second halves of all tracks.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

import tcfdnet
from tcfdnet import Modality, Walk
from tcfdnet.extract.found import Found, NoWalkerError
from tcfdnet.simulate import Population, simulate_walk
from tcfdnet.simulate.recordings import SceneCamera, SceneLidar, crossing, save_scans, save_video
from tcfdnet.workflows.walks import walks_in

SECONDS, FPS = 5, 10
CAMERA, LIDAR = SceneCamera(960, 540), SceneLidar(64, 1600)


def place_of(frame: np.ndarray, modality: Modality) -> np.ndarray:
    if not frame.any():
        return np.full(2, np.inf)
    return (frame[:, :2] if modality is Modality.LIDAR else cv2.findNonZero(frame).reshape(-1, 2)).mean(axis=0)


def owners(found: Found, perfect: list[Walk]) -> list[int]:
    """For each frame, the person who was nearest to where it was seen."""
    return [
        int(np.argmin([np.hypot(*(place - place_of(walk.frames[number], walk.modality))) for walk in perfect]))
        for place, number in zip(found.places, found.numbers, strict=True)
    ]


def record(actors: list, modality: Modality, folder: Path, rng) -> tuple[list[Walk], Path]:
    frames = SECONDS * FPS
    if modality is Modality.CAMERA:
        perfect = [Walk.from_masks(CAMERA.perfect(actor), FPS) for actor in actors]
        return perfect, save_video(CAMERA.film(actors, frames, rng), folder / "scene.mp4", FPS)
    perfect = [Walk.from_points(LIDAR.scan([actor], frames, rng, yard=False), FPS) for actor in actors]
    return perfect, save_scans(LIDAR.scan(actors, frames, rng), folder / "scans")


def simulated(model, scenes: int, seed: int, sensor: Modality | None) -> None:
    rng = np.random.default_rng(seed)
    people = [Population(seed).person(index) for index in range(3 * scenes)]
    enrolled = [[simulate_walk(person, "00-nm", view, rng) for person in people] for view in ("090", "000")]
    for side, modality in enumerate(Modality):
        if sensor not in (None, modality):
            continue
        galleries = [model.embed([pair[1 - side] for pair in view]) for view in enrolled]

        def name(walk: Walk, galleries=galleries) -> int:
            probe = model.embed([walk])
            return int(np.min([model.distance(probe, gallery)[0] for gallery in galleries], axis=0).argmin())

        hits, tally = [], Counter()
        for first in range(0, len(people), 3):
            with tempfile.TemporaryDirectory() as folder:
                actors = crossing(people[first : first + 3], SECONDS, FPS, rng)
                perfect, recording = record(actors, modality, Path(folder), rng)
                try:
                    found = walks_in(recording, fps=FPS)
                except NoWalkerError:
                    found = []
            longest = {}
            for one in sorted(found, key=lambda one: len(one.walk)):
                owner, frames = Counter(owners(one, perfect)).most_common(1)[0]
                longest[owner] = one.walk
                tally.update(walks=1, mixed=len(one.walk) - frames > max(2, 0.1 * len(one.walk)))
            tally.update(lost=3 - len(longest))
            hits += [[name(perfect[i]) == first + i, i in longest and name(longest[i]) == first + i] for i in range(3)]
        ideal, raw = 100 * np.mean(hits, axis=0)
        error = 100 * np.diff(np.array(hits, int)).std() / np.sqrt(len(hits))
        print(
            f"{modality} to {modality.other}, {len(people)} simulated people: rank-1 {ideal:.1f}% "
            f"from perfect walks, {raw:.1f}% from recordings "
            f"({raw - ideal:+.1f} points, standard error {error:.1f}); "
            f"{tally['walks']} walks, {tally['mixed']} mixed, {tally['lost']} people lost"
        )


def halves(model, videos: Path) -> None:
    walks = [found.walk for path in sorted(videos.glob("*.mp4")) for found in walks_in(path)]
    firsts = model.embed([Walk(walk.form, walk.frames[: len(walk) // 2], walk.fps) for walk in walks])
    seconds = model.embed([Walk(walk.form, walk.frames[len(walk) // 2 :], walk.fps) for walk in walks])
    distances = model.distance(firsts, seconds)
    right = [int(np.sum(distances.argmin(axis) == np.arange(len(walks)))) for axis in (1, 0)]
    print(
        f"{len(walks)} real tracks: {right[0]} first halves and {right[1]} second halves are nearest "
        "to their own other half (chance: 1 each)"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--scenes", type=int, default=16)
    parser.add_argument("--seed", type=int, default=1010)
    parser.add_argument("--sensor", type=Modality)
    parser.add_argument("--videos", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    recognizer = tcfdnet.load(arguments.model)
    if arguments.videos:
        halves(recognizer, arguments.videos)
    if arguments.scenes:
        simulated(recognizer, arguments.scenes, arguments.seed, arguments.sensor)
