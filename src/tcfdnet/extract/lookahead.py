"""A model of the static scene for every frame, from the half minute around it."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np

from tcfdnet.extract.detection import Detection
from tcfdnet.extract.found import NoWalkerError
from tcfdnet.io.source import Source
from tcfdnet.parallel import on_threads

Scene = TypeVar("Scene")

SAMPLES = 25
SPAN_S = 30
MAX_THREADS = 4


def detect_against_scene(
    source: Source,
    fps: float,
    prepare: Callable[[np.ndarray], np.ndarray],
    model: Callable[[list[np.ndarray]], Scene],
    detect: Callable[[np.ndarray, Scene], list[Detection] | None],
    moved: str,
) -> Iterator[list[Detection]]:
    """Each frame's detections. `detect` gives None if the scene itself changed; `moved` says why."""
    restless = total = 0
    threads = min(MAX_THREADS, os.cpu_count() or 1)
    for detections in on_threads(detect, _frames_with_scene(source, fps, prepare, model), threads):
        total += 1
        restless += detections is None
        yield detections or []
    if restless > total / 2:
        raise NoWalkerError(f"No walker found in {source.name}: {moved}")


def _frames_with_scene(
    source: Source, fps: float, prepare: Callable[[np.ndarray], np.ndarray], model: Callable[[list[np.ndarray]], Scene]
) -> Iterator[tuple[np.ndarray, Scene]]:
    """Each prepared frame, with `model` of the samples around it.

    A second reader runs ahead, so the first frame is served as well as any, and memory does not grow.
    """
    span = min(source.count or math.inf, SPAN_S * fps)
    step = max(1, math.ceil(span / SAMPLES))
    ahead = map(prepare, source.frames(step))
    samples = deque(islice(ahead, SAMPLES), maxlen=SAMPLES)
    if not samples:
        return
    scene, renewal = model(list(samples)), SAMPLES // 2
    for index, frame in enumerate(source.frames(1)):
        due = index > renewal * step and (index - SAMPLES // 4 * step) % (renewal * step) == 0
        if due and (fresh := list(islice(ahead, renewal))):
            samples.extend(fresh)
            scene = model(list(samples))
        yield prepare(frame), scene
