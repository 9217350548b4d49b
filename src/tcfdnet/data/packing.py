"""Pack an unpacked dataset's walks into shards: in parallel, resumably, and past any bad file."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
from joblib import Parallel, cpu_count, delayed

from tcfdnet.data.layouts import Dataset, Layout, Place, Reading
from tcfdnet.data.store import Packable, Recorded, has_shard, preprocess_recorded, write_shard
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file
from tcfdnet.preprocess import Rendition
from tcfdnet.progress import with_progress
from tcfdnet.walk import Form, Modality

WALKS_PER_SHARD = 32
WALKS_PER_WORKER = 100  # fewer are packed sooner than a process starts


class Receipt(msgspec.Struct, frozen=True):
    """What packing a shard came to. Written after the shard, it tells a later run to skip it."""

    sources: str  # a digest of the files' names, sizes and times
    packed: list[Place]
    cameras: int
    lidars: int
    problems: list[str]


@dataclass(frozen=True)
class Shard:
    """Some of one person's walks, to be packed together."""

    root: Path
    layout: Layout
    places: list[Place]
    reading: Reading
    out: Path

    @property
    def name(self) -> str:
        """People's names may not suit a file system, and a number would shift when someone is added."""
        return hashlib.sha256(msgspec.json.encode(self.places)).hexdigest()[:16]

    def receipt(self) -> Receipt | None:
        """An earlier run's receipt, if it finished this shard without a fault and no file has changed."""
        receipt = _read_receipt(self.out / f"{self.name}.receipt")
        whole = has_shard(self.out, self.name) and (self.out / f"{self.name}.bin").is_file()
        return receipt if receipt and whole and not receipt.problems and receipt.sources == self._digest() else None

    def pack(self) -> Receipt:
        path, sources = self.out / f"{self.name}.receipt", self._digest()
        problems: list[str] = []
        seen: list[Modality] = []
        walks = (self._read(place, problems, seen) for place in self.places)
        path.unlink(missing_ok=True)
        entries = write_shard(self.out, self.name, filter(None, walks))
        packed = [Place(entry.subject, entry.condition, entry.view) for entry in entries]
        counts = seen.count(Modality.CAMERA), seen.count(Modality.LIDAR)
        receipt = Receipt(sources, packed, *counts, list(dict.fromkeys(problems)))
        with atomic_file(path) as draft:
            draft.write_bytes(msgspec.json.encode(receipt))
        return receipt

    def _read(self, place: Place, problems: list[str], seen: list[Modality]) -> Packable | None:
        """One walk, by whichever sensors are sound: a bad file of one does not lose the other."""
        folder, absent = self.layout.folder(self.root, place), []
        walks: dict[str, Any] = {}
        frames: dict[Rendition, Any] = {}
        for modality in self.layout.sensors:
            try:
                if not (files := self.layout.files(folder, modality)):
                    absent.append(modality)
                    continue
                read = self.layout.read(files, modality, self.reading)
                found = {("depth_images" if w.form is Form.DEPTH_IMAGES else modality.value): w for w in read}
                frames |= preprocess_recorded(Recorded(*place, **found)).frames  # type: ignore[arg-type]
            except (TcfdnetError, OSError) as error:
                problems.append(_naming(folder, error))
            else:
                walks |= found
                seen.append(modality)
        if len(absent) == len(self.layout.sensors) or (absent and self.layout.paired):
            problems.append(_naming(folder, f"{folder} has no {' or '.join(absent)} walk."))
        return Packable(Recorded(*place, **walks), frames) if frames else None

    def _digest(self) -> str:
        digest = hashlib.sha256()
        for place in self.places:
            for path in self.layout.contents(self.layout.folder(self.root, place)):
                status = path.stat()
                digest.update(f"{path.name!a} {status.st_size} {status.st_mtime_ns}\n".encode())
        return digest.hexdigest()


def _naming(folder: Path, problem: object) -> str:
    text = str(problem) if str(folder) in str(problem) else f"{folder}: {problem}"
    return text.encode(errors="replace").decode()


def _read_receipt(path: Path) -> Receipt | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Receipt)
    except (OSError, msgspec.DecodeError):
        return None


def packed_before(out: Path) -> set[Place]:
    receipts = filter(None, map(_read_receipt, out.glob("*.receipt")))
    return {place for receipt in receipts for place in receipt.packed}


def plan_shards(dataset: Dataset, reading: Reading, out: Path) -> Iterator[Shard]:
    for _, group in groupby(dataset.places, key=lambda place: place.subject):
        places = list(group)
        for start in range(0, len(places), WALKS_PER_SHARD):
            yield Shard(dataset.root, dataset.layout, places[start : start + WALKS_PER_SHARD], reading, out)


def pack_shards(shards: list[Shard], workers: int | None) -> list[Receipt]:
    if workers is None:
        workers = min(cpu_count(), sum(len(shard.places) for shard in shards) // WALKS_PER_WORKER)
    # joblib's workers do not import the calling script, so it needs no `__main__` guard.
    run = Parallel(max(min(workers, len(shards)), 1), return_as="generator", batch_size=1)
    return list(with_progress(run(delayed(Shard.pack)(shard) for shard in shards), "Packing", len(shards)))
