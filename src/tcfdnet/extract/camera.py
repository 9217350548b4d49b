"""People in the pictures of a fixed camera."""

import math
from collections import deque
from collections.abc import Generator
from copy import copy

import cv2
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.extract.background import Scene, changes, small_copy
from tcfdnet.extract.detection import HEAVY_SEGMENTER, Detection, Moment
from tcfdnet.extract.finder import Finder
from tcfdnet.extract.first_scene import first_scene
from tcfdnet.extract.pacing import Unrest, on_a_thread, opening, paced
from tcfdnet.extract.stills import Stills
from tcfdnet.io.source import Load, Source
from tcfdnet.walk.levels import grey_levels

WORKING_PIXELS = 1920 * 1080
OPENING_SAMPLES = 11
GLANCE = 200  # pixels along its side
MOST_NOTES = 3


def detect_by_background(source: Source, stills: bool) -> Generator[Moment, None, None]:
    reader = _Reader(source.name)
    camera = _Camera(source, [reader.prepared(image) for image in opening(source, OPENING_SAMPLES)])
    unrest, snapshots, people = Unrest(), Stills(), list[Detection]()
    frames = paced(source, reader.unless_still)
    # A file's frames are made ready meanwhile. A stream has no count, and keeps to one thread, as a read may block.
    for number, time, picture, cut in on_a_thread(frames) if source.count else frames:
        if picture is not None:  # or else they are where they were
            people = camera.people_in(picture, time)
            if stills:
                snapshots.attach(picture, time, people)
        unrest.note(time, camera.moves_at(time))
        yield Moment(number, time, [copy(person) for person in people], cut, camera.moves_at(time))
    unrest.report(
        source, f"the whole picture changes, so the camera seems to move. For a moving camera, {HEAVY_SEGMENTER}"
    )


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._sizes: set[tuple[int, ...]] = set()
        self._glance: np.ndarray | None = None  # of the last frame that was looked at

    def prepared(self, image: np.ndarray) -> np.ndarray:
        self._sizes.add(image.shape[:2])
        if len(self._sizes) > 1:
            raise TcfdnetError(f"{self._name} has pictures of several sizes, so it is not from one fixed camera.")
        return as_rgb(image, self._name)

    def unless_still(self, load: Load) -> np.ndarray | None:
        """A video's frame is judged by its decoder's own grey plane, so that a still scene costs only its decoding."""
        brightness = load.brightness() if hasattr(load, "brightness") else None
        shown = self.prepared(load()) if brightness is None else brightness
        glance, before = small_copy(shown, GLANCE), self._glance
        if before is not None and _alike(glance, before):
            return None
        self._glance = glance
        return shown if brightness is None else self.prepared(load())


def _alike(glance: np.ndarray, other: np.ndarray) -> bool:
    same_light = glance.shape == other.shape and abs(cv2.mean(glance)[0] - cv2.mean(other)[0]) < 4
    return same_light and cv2.countNonZero(changes(glance, other)) < 3


class _Camera:
    def __init__(self, source: Source, samples: list[np.ndarray]) -> None:
        self._source, self._finder = source, Finder()
        self._scene = Scene(first_scene(samples), -1.0) if samples else None
        self._former: Scene | None = None  # to return to when a lamp is switched back, or something leaves the lens
        self._upsets = deque([-math.inf] * 3, maxlen=3)
        self._notes = 0

    def moves_at(self, time: float) -> bool:
        """A lamp or a nudge upsets the scene once, but a camera that moves does so again and again."""
        return time - self._upsets[-1] < 1 and self._upsets[-1] - self._upsets[0] < 2

    def people_in(self, picture: np.ndarray, time: float) -> list[Detection]:
        small = small_copy(picture)
        scene = self._scene = self._scene_for(picture, small, time)
        if self.moves_at(time):
            self._finder = Finder()
        people = [] if self.moves_at(time) else self._finder.people_in(picture, scene, time)
        scene.learn(picture, small, time, [lead.box for lead in self._finder.leads])
        return people

    def _scene_for(self, picture: np.ndarray, small: np.ndarray, time: float) -> Scene:
        scene, former = self._scene or Scene(picture, time), self._former
        change = scene.compare(small)
        if change is None:
            return scene
        lasted = time - scene.began >= 1
        if lasted and time > 0 and self._notes < MOST_NOTES:
            self._notes += 1
            self._source.warnings.append(
                f"{self._source.name}: at {time:.1f} s {change}. Walks around then may be less exact."
            )
        self._former = scene if lasted else former
        if former and former.compare(small) is None:
            return former
        self._upsets.append(time)
        return scene.heir(picture, time, [lead.box for lead in self._finder.leads])


def as_rgb(image: np.ndarray, name: str) -> np.ndarray:
    if image.ndim == 3 and image.shape[2] in (3, 4) and image.dtype == np.uint8:
        image = np.ascontiguousarray(image[..., :3])
    else:
        grey = grey_levels(image, name)
        image = cv2.cvtColor(grey * np.uint8(255) if grey.max() == 1 else grey, cv2.COLOR_GRAY2RGB)
    while image.shape[0] * image.shape[1] > 1.1 * WORKING_PIXELS:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image
