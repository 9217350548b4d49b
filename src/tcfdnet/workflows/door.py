"""A simulated door, which the sample gallery's people and a few strangers walk past."""

import time
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from tcfdnet.simulate import Population
from tcfdnet.simulate.recordings import Actor, SceneCamera
from tcfdnet.workflows.sample import ENROLLED, SEED, STRANGERS

CAMERA = SceneCamera(640, 360)
FPS = 10
DISTANCE = 5.5  # metres
CROSSING_S = 7.5  # from out of view to out of view


def crossing_of(number: int, leftward: bool, fps: float = FPS) -> Actor:
    times, rng = np.arange(round(CROSSING_S * fps)) / fps, np.random.default_rng([SEED, number])
    return Actor.walking(Population(SEED).person(number), 90 if leftward else 270, (DISTANCE, 0), times, rng)


def filmed(actors: list[Actor], seconds: float, camera: SceneCamera = CAMERA, fps: float = FPS) -> Iterator[np.ndarray]:
    """BGR frames, always of the same scene."""
    return camera.film(actors, round(seconds * fps), np.random.default_rng(SEED))


def in_real_time(frames: Iterable[np.ndarray], fps: float = FPS) -> Iterator[tuple[float, np.ndarray]]:
    """Each with its wall-clock time, and no sooner."""
    began = None
    for number, frame in enumerate(frames):
        began = began or time.time()
        time.sleep(max(began + number / fps - time.time(), 0))
        yield began + number / fps, frame


def endless_footage() -> Iterator[np.ndarray]:
    """RGB."""
    for turn in count():
        walker = crossing_of(5 * turn % (ENROLLED + STRANGERS), leftward=turn % 3 == 1)
        for frames in filmed([], 1), filmed([walker], CROSSING_S):
            yield from (frame[..., ::-1] for frame in frames)
