"""Simulated input of two sizes, each piece written when it is first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

import msgspec
import numpy as np

from tcfdnet.bench.networks import network_to_time
from tcfdnet.bench.timing import Setup
from tcfdnet.bundle import Bundle, save_bundle
from tcfdnet.config import load_recipe
from tcfdnet.data.simulate import simulate
from tcfdnet.gallery import Gallery, Template
from tcfdnet.inference import Recognizer
from tcfdnet.io import write_walk
from tcfdnet.simulate import Population, Rig, simulate_walk
from tcfdnet.simulate.recordings import Actor, SceneCamera, SceneLidar, crossing, save_scans, save_video
from tcfdnet.text.dictionary import load_dictionary, write_document
from tcfdnet.walk import Modality

SEED = 4242
SCENE_SECONDS = 5


@dataclass(frozen=True)
class Size:
    strides: int  # in a walk, of 1.2 s each
    gallery_walks: int
    people: int  # in a dataset
    steps: int
    camera: SceneCamera
    camera_fps: int
    lidar: SceneLidar
    recipe: str  # of a model to export
    descriptions: int  # in a dictionary, for each sensor and view


SIZES = {
    "small": Size(1, 20, 4, 2, SceneCamera(640, 360), 10, SceneLidar(32, 900), "small", 1),
    "large": Size(50, 100_000, 40, 12, SceneCamera(1280, 720), 30, SceneLidar(64, 1600), "lidargait", 100),
}


class Inputs:
    def __init__(self, size: Size, folder: Path, model: Recognizer, setup: Setup) -> None:
        self.size, self.folder, self.model, self.device = size, folder, model, setup.device
        self.model_options = ["--model", str(setup.model or "shipped"), "--device", setup.device]
        self._calls = 3 * (setup.rounds + 1)  # of one job, through all its interfaces
        self._numbers = count()
        folder.mkdir()

    def new_path(self, suffix: str = "") -> Path:
        return self.folder / f"{next(self._numbers)}{suffix}"

    @cached_property
    def walks(self) -> list[Path]:
        """A camera walk at 30 Hz, and a LiDAR walk at 10 Hz."""
        pair = simulate_walk(Population(SEED).person(0), "00-nm", "045", _rng(), Rig(camera_fps=30))
        paths = [self.new_path(".npz") for _ in pair]
        for walk, path in zip(pair, paths, strict=True):
            # To and fro, since a plain repeat jumps back to its start and is read as many walks.
            frames = [frame for stride in range(self.size.strides) for frame in walk.frames[:: (-1) ** stride]]
            write_walk(replace(walk, frames=frames), path)
        return paths

    @cached_property
    def gallery(self) -> Gallery:
        gallery = Gallery(self.new_path(".db"), self.model)
        # A model with long embeddings gets no more bytes than the shipped one's take.
        walks = max(self.size.gallery_walks * 160 // int(np.prod(self.model.shape)), 20)
        self._enrol(gallery, [f"p{person}" for person in range(walks // 2)])
        return gallery

    def spare_people(self) -> Iterator[str]:
        """Enough new people in the gallery for every call of one job to use one up."""
        self._enrol(self.gallery, names := [f"spare{next(self._numbers)}" for _ in range(self._calls)])
        return iter(names)

    def _enrol(self, gallery: Gallery, names: list[str]) -> None:
        """A person's two walks are alike, as a trained model's are."""
        rng, shape = np.random.default_rng([SEED, next(self._numbers)]), self.model.shape
        vectors = rng.standard_normal((len(names), 1, *shape), np.float32)
        vectors = vectors + 0.5 * rng.standard_normal((len(names), 2, *shape), np.float32)
        vectors /= np.linalg.norm(vectors, axis=3, keepdims=True)
        pairs = zip(names, vectors, strict=True)
        named = ((name, Template(*walk)) for name, pair in pairs for walk in zip(pair, Modality, strict=True))
        gallery.enroll_templates(named, confirm=True)

    @cached_property
    def model_to_trace(self) -> Path:
        save_bundle(Bundle(network_to_time(load_recipe(self.size.recipe).model)), path := self.new_path(), card="")
        return path

    @cached_property
    def dictionary(self) -> Path:
        shipped = load_dictionary()
        firsts = {(entry.modality, entry.view): entry for entry in shipped.entries}.values()
        entries = (
            msgspec.structs.replace(entry, text=f"{number}: {entry.text}")
            for entry in firsts
            for number in range(self.size.descriptions)
        )
        write_document(path := self.new_path(".json"), msgspec.structs.replace(shipped, entries=tuple(entries)))
        return path

    @cached_property
    def video(self) -> Path:
        fps = self.size.camera_fps
        return save_video(self.size.camera.film(_actors(fps), SCENE_SECONDS * fps, _rng()), self.new_path(".mp4"), fps)

    @cached_property
    def scans(self) -> Path:
        return save_scans(self.size.lidar.scan(_actors(10), SCENE_SECONDS * 10, _rng()), self.new_path())

    @cached_property
    def unpacked(self) -> Path:
        simulate(path := self.new_path(), self.size.people, SEED, form="walks")
        return path

    @cached_property
    def packed(self) -> Path:
        simulate(path := self.new_path(), self.size.people, SEED)
        return path


def _rng() -> np.random.Generator:
    return np.random.default_rng(SEED)


def _actors(fps: int) -> list[Actor]:
    return crossing([Population(SEED).person(index) for index in range(3)], SCENE_SECONDS, fps, _rng())
