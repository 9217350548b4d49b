"""The packed dataset: preprocessed frames and raw clouds in flat files, with an index.

A store is a folder of shards (`NAME.bin` with `NAME.json`) and a `store.json`, written last. Shards are
independent, so packing runs in parallel and resumes. Frames are read by offset rather than mapped, so
neither memory nor the number of open files grows with the dataset.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, TypeVar

import msgspec
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file, refuse_newer
from tcfdnet.preprocess import SIZE, Rendition, render
from tcfdnet.walk import Form, Modality, Walk

FORMAT_VERSION = 1
MANIFEST = "store.json"
Protocol = Literal["sustech1k", "freegait", "walks"]
Decoded = TypeVar("Decoded")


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
    version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Packable:
    """A walk after preprocessing."""

    recorded: Recorded
    frames: dict[Rendition, tuple[np.ndarray, float]]  # uint8 (T, C, 64, 64), and the frame rate


def preprocess_recorded(recorded: Recorded) -> Packable:
    """Render every input that the walk allows. Raises `TcfdnetError` if a sensor's frames are all blank."""
    clouds = recorded.lidar if recorded.lidar and recorded.lidar.form is Form.CLOUDS else None
    sources = {
        Rendition.SILHOUETTE: recorded.camera,
        Rendition.DEPTH: recorded.depth_images or recorded.lidar,
        Rendition.RELIEF: clouds,
    }
    frames = {kind: (render(walk, kind), walk.fps) for kind, walk in sources.items() if walk}
    return Packable(recorded, frames)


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


def _read_json(path: Path, kind: type[Decoded]) -> Decoded:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise TcfdnetError(f"The packed dataset's {path} is missing or damaged: {error}") from error


class _Versioned(msgspec.Struct):
    version: int


class Store:
    """Read access to a packed dataset."""

    def __init__(self, folder: Path) -> None:
        if not is_store(folder):
            raise TcfdnetError(f"{folder} is not a packed dataset. Make one with tcfdnet prepare or simulate.")
        refuse_newer(folder, _read_json(folder / MANIFEST, _Versioned).version, FORMAT_VERSION)
        self.folder = folder
        self.manifest = _read_json(folder / MANIFEST, Manifest)
        self.entries = [
            entry for name in self.manifest.shards for entry in _read_json(folder / f"{name}.json", list[Entry])
        ]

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
    return (Rendition.SILHOUETTE if modality is Modality.CAMERA else Rendition.DEPTH) in entry.spans
