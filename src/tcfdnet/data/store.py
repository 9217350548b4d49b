"""The packed dataset: preprocessed frames and raw clouds in flat files, with an index.

A store is a folder of shards (`NAME.bin` with `NAME.json`) and a `store.json`, written last. Shards are
independent, so packing runs in parallel and resumes. Frames are read by offset rather than mapped, so
neither memory nor the number of open files grows with the dataset.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file, read_json, read_versioned_json
from tcfdnet.preprocess import SIZE, Rendition, render
from tcfdnet.walk import Form, Modality, Walk

FORMAT_VERSION = 2  # version 1 lacks portraits, which `Store.rendered` makes as they are needed
MANIFEST = "store.json"
MARK = "simulated.json"  # in an unpacked simulated set: the manifest that packing should give it
Protocol = Literal["sustech1k", "freegait", "lreid", "casia-a", "casia-b", "walks"]
Packing = Literal["packed", "lean", "portraits"]


@dataclass(frozen=True)
class Recorded:
    """One walk as the sensors saw it. Either sensor may be missing."""

    subject: str
    condition: str
    view: str
    camera: Walk | None = None
    lidar: Walk | None = None
    depth_images: Walk | None = None  # a benchmark's own projection, packed in place of ours
    traits: Sequence[float] = ()  # a simulated person's true build


class Span(msgspec.Struct, frozen=True, array_like=True, gc=False):
    offset: int
    frames: int
    fps: float


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where one walk's arrays lie in its shard."""

    subject: str
    condition: str
    view: str
    shard: str
    spans: dict[Rendition, Span]
    clouds: Span | None = None  # int32 counts, then float32 points
    traits: tuple[float, ...] = ()

    def offers(self, kind: Rendition) -> bool:
        """Whether it holds `kind`, or what a portrait of that kind is made from."""
        sources = {Rendition.OUTLINES: self.spans.get(Rendition.SILHOUETTE), Rendition.GATHERED: self.clouds}
        return kind in self.spans or sources.get(kind) is not None


class Split(msgspec.Struct, frozen=True):
    train: list[str]
    test: list[str]
    probe_keys: list[str] = []  # FreeGait's PROBE_SET, as subject-condition-view
    gallery_keys: list[str] = []  # and its GALLERY_SET


class Manifest(msgspec.Struct, frozen=True):
    protocol: Protocol
    shards: list[str]
    split: Split | None = None  # without one, training and evaluation each use everyone
    simulated: bool = False
    population: str = ""  # the simulated people's source. Sets that share it have the same person under each number
    version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Packable:
    """A walk after preprocessing."""

    recorded: Recorded
    frames: dict[Rendition, tuple[np.ndarray, float]]  # uint8 (T, C, 64, 64), and the frame rate


def preprocess_recorded(recorded: Recorded, form: Packing = "packed") -> Packable:
    """Render every input that the walk allows. `lean` leaves out depth images and clouds, and `portraits` all else.

    Raises `TcfdnetError` if a sensor's frames are all blank.
    """
    clouds = recorded.lidar if recorded.lidar and recorded.lidar.form is Form.CLOUDS else None
    sources = {
        Rendition.SILHOUETTE: recorded.camera if form != "portraits" else None,
        Rendition.DEPTH: recorded.depth_images or recorded.lidar if form == "packed" else None,
        Rendition.RELIEF: clouds if form != "portraits" else None,
        Rendition.OUTLINES: recorded.camera,
        Rendition.GATHERED: clouds,
    }
    frames = {kind: (render(walk, kind), walk.fps) for kind, walk in sources.items() if walk}
    return Packable(recorded if form == "packed" else replace(recorded, lidar=None), frames)


def write_shard(folder: Path, name: str, walks: Iterable[Packable]) -> list[Entry]:
    """Pack `walks` one at a time. The index is written last, so its presence marks a whole shard."""
    with atomic_file(folder / f"{name}.bin", overwrite=True) as draft, draft.open("wb") as file:
        entries = [_append(file, name, walk) for walk in walks]
    with atomic_file(folder / f"{name}.json", overwrite=True) as draft:
        draft.write_bytes(msgspec.json.encode(entries))
    return entries


def _append(file: BinaryIO, shard: str, walk: Packable) -> Entry:
    spans = {}
    for kind, (frames, fps) in walk.frames.items():
        spans[kind] = Span(file.tell(), len(frames), float(fps))
        file.write(np.ascontiguousarray(frames).data)
    source, clouds = walk.recorded, None
    if source.lidar and source.lidar.form is Form.CLOUDS:
        clouds = Span(file.tell(), len(source.lidar), float(source.lidar.fps))
        file.write(np.array([len(cloud) for cloud in source.lidar.frames], "<i4").data)
        file.write(np.concatenate(source.lidar.frames).astype("<f4", order="C").data)
    return Entry(source.subject, source.condition, source.view, shard, spans, clouds, tuple(source.traits))


def has_shard(folder: Path, name: str) -> bool:
    return (folder / f"{name}.json").is_file()


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with atomic_file(folder / MANIFEST, overwrite=True) as draft:
        draft.write_bytes(msgspec.json.encode(manifest))


def is_store(path: Path) -> bool:
    return (path / MANIFEST).is_file()


class Store:
    """Read access to a packed dataset."""

    def __init__(self, folder: Path) -> None:
        if not is_store(folder):
            raise TcfdnetError(f"{folder} is not a packed dataset. Make one with tcfdnet prepare or simulate.")
        self.folder = folder
        self.manifest = read_versioned_json(folder / MANIFEST, Manifest, FORMAT_VERSION)
        self.entries = [
            entry for name in self.manifest.shards for entry in read_json(folder / f"{name}.json", list[Entry])
        ]

    @cached_property
    def identity(self) -> str:
        """Tells this dataset from others that use the same subject ids, wherever it is moved."""
        return hashlib.sha256(msgspec.json.encode(self.entries)).hexdigest()[:16]

    def select(self, part: Literal["train", "test"]) -> list[Entry]:
        """The walks of one side of the split."""
        if self.manifest.split is None:
            return self.entries
        subjects = set(getattr(self.manifest.split, part))
        return [entry for entry in self.entries if entry.subject in subjects]

    def frames(self, entry: Entry, kind: Rendition, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Frames `start` to `stop` of one walk, uint8 (T, C, 64, 64)."""
        span, frame_bytes = entry.spans[kind], kind.channels * SIZE * SIZE
        count = (span.frames if stop is None else stop) - start
        flat = self._read(entry, span.offset + start * frame_bytes, "u1", count * frame_bytes)
        return flat.reshape(count, kind.channels, SIZE, SIZE)

    def rendered(self, entry: Entry, kind: Rendition) -> tuple[np.ndarray, float]:
        """A whole walk's frames, and their rate."""
        if not entry.offers(kind):
            raise TcfdnetError(
                f"This model needs {kind} frames, but {entry.subject}/{entry.condition}/{entry.view} in "
                f"{self.folder} was packed without them or the point clouds that they are made from."
            )
        if kind in entry.spans:
            return self.frames(entry, kind), entry.spans[kind].fps
        if kind is Rendition.GATHERED:
            walk = self.clouds(entry)
        else:
            silhouettes, fps = self.rendered(entry, Rendition.SILHOUETTE)
            walk = Walk(Form.SILHOUETTES, list(silhouettes[:, 0]), fps)
        return render(walk, kind), walk.fps

    def clouds(self, entry: Entry) -> Walk:
        if entry.clouds is None:
            raise TcfdnetError(f"{entry.subject}/{entry.condition}/{entry.view} was packed without clouds.")
        counts = self._read(entry, entry.clouds.offset, "<i4", entry.clouds.frames)
        points = self._read(entry, entry.clouds.offset + counts.nbytes, "<f4", 3 * int(counts.sum()))
        return Walk(Form.CLOUDS, np.split(points.reshape(-1, 3), np.cumsum(counts)[:-1]), entry.clouds.fps)

    def _read(self, entry: Entry, offset: int, dtype: str, count: int) -> np.ndarray:
        path = self.folder / f"{entry.shard}.bin"
        try:
            values = np.fromfile(path, dtype, count, offset=offset)
        except OSError as error:
            raise TcfdnetError(f"Cannot read {path}: {error.strerror}") from error
        if len(values) < count:
            raise TcfdnetError(f"{path} is cut off. Pack the dataset again.")
        return values


def has_modality(entry: Entry, modality: Modality) -> bool:
    return any(kind.is_camera == (modality is Modality.CAMERA) for kind in entry.spans)
