"""A model of the static scene for every frame, from the half minute around it."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tcfdnet.extract.detection import Detection, Moment
from tcfdnet.extract.lighting import Lighting
from tcfdnet.extract.selection import TICK_S
from tcfdnet.extract.stills import Stills
from tcfdnet.io.reading import DamagedError
from tcfdnet.io.source import Frame, Source
from tcfdnet.parallel import on_threads
from tcfdnet.walk.checks import NoWalkerError

SAMPLES, FEWEST_SAMPLES = 25, 3
SPAN_S = 30
LEAD_S = 0.72 * SPAN_S  # so that a scene is centred on the frames that it serves until it is renewed
MAX_THREADS = 4


@dataclass(frozen=True)
class Method[Scene]:
    """How one kind of sensor tells people from the scene."""

    prepare: Callable[[np.ndarray], np.ndarray]
    model: Callable[[list[np.ndarray]], Scene]
    detect: Callable[[np.ndarray, Scene], list[Detection] | None]  # None if the scene itself changed
    moved: str  # why it may have
    lighting: Callable[[np.ndarray], Lighting] | None = None


class Sample(NamedTuple):
    data: np.ndarray
    lighting: Lighting | None


def detect_against_scene[Scene](
    source: Source, method: Method[Scene], stills: Stills | None = None
) -> Iterator[Moment]:
    def detect(frame: Frame, scene: Scene) -> tuple[Frame, list[Detection] | None]:
        return frame, method.detect(frame.data, scene)

    scenes = _Scenes(source, method)
    prepared = (frame._replace(data=method.prepare(frame.data)) for frame in source.frames())
    restless, total, since = 0, 0, 0.0
    threads = min(MAX_THREADS, os.cpu_count() or 1)
    for frame, detections in on_threads(detect, ((frame, scenes.at(frame)) for frame in prepared), threads):
        total += 1
        if detections is None:
            restless, since = restless + 1, since if restless else frame.time
        elif stills:
            stills.attach(frame.data, frame.time, detections)
        yield Moment(frame.number, frame.time, detections or [], frame.cut)
    if restless > total / 2:
        source.warnings.append(f"Nobody could be looked for in most of {source.name}, as its scene never stands still.")
        raise NoWalkerError(f"No walker found in {source.name}: {method.moved}")
    source.warnings += scenes.changes
    if restless > source.fps:
        source.warnings.append(
            f"{source.name}: nobody could be looked for in {restless:,} frames, from {since:.1f} s on, "
            "as the whole scene changes in them."
        )


class _Scenes[Scene]:
    """Samples are taken ahead of the frames, so the first frame is served as well as any."""

    def __init__(self, source: Source, method: Method[Scene]) -> None:
        self.changes: list[str] = []
        self._source, self._method = source, method
        self._shortest_step = source.seconds_ahead(SPAN_S) / SAMPLES
        self._ahead = source.ahead()
        self._samples: deque[Sample] = deque(maxlen=SAMPLES)
        self._scouted, self._sampled, self._watched = -math.inf, -math.inf, 0.0
        self._fresh = self._glimpsed = 0
        self._scene: Scene | None = None
        self._lit: Lighting | None = None  # as the scene is

    def at(self, frame: Frame) -> Scene:
        self._scout(frame)
        lit = self._method.lighting(frame.data) if self._method.lighting else None
        change = lit.change_from(self._lit) if lit and self._lit else None
        due = self._scene is None or self._fresh >= SAMPLES // 2 or (self._fresh and self._scouted == math.inf)
        if due or change:
            alike = [each for each in self._samples if not (lit and each.lighting and lit.change_from(each.lighting))]
            if len(alike) >= FEWEST_SAMPLES:
                self._renew(alike, lit)
                self._note(change, frame.time)
            elif due:
                self._renew(list(self._samples) or [Sample(frame.data, lit)], self._lit or lit)
        assert self._scene is not None
        return self._scene

    def _renew(self, samples: list[Sample], lit: Lighting | None) -> None:
        self._scene, self._lit, self._fresh = self._method.model([each.data for each in samples]), lit, 0

    def _note(self, change: str | None, time: float) -> None:
        if change and len(self.changes) < 3:
            self.changes.append(f"{self._source.name}: at {time:.1f} s {change}. Walks around then may be less exact.")

    def _scout(self, frame: Frame) -> None:
        while self._scouted < math.inf and (self._glimpsed <= frame.number or self._wants_more(frame.time)):
            glimpse = next(self._ahead, None)
            if glimpse is None:
                self._scouted = math.inf
                return
            self._watched += min(glimpse.time - self._scouted, 0.5) if self._glimpsed else 0
            self._scouted, self._glimpsed = glimpse.time, self._glimpsed + 1
            # The samples of a recording that cannot be read far ahead spread out as it goes on.
            step = max(self._shortest_step, min(self._watched, SPAN_S) / SAMPLES)
            if glimpse.time - self._sampled > step - TICK_S:
                with suppress(DamagedError):
                    data = self._method.prepare(glimpse.load())
                    self._samples.append(Sample(data, self._method.lighting and self._method.lighting(data)))
                    self._sampled, self._fresh = glimpse.time, self._fresh + 1

    def _wants_more(self, time: float) -> bool:
        if not self._source.tape.reaches(self._glimpsed):
            return False
        return len(self._samples) < SAMPLES if self._scene is None else self._scouted < time + LEAD_S
