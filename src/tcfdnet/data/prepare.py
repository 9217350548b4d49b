"""Check a dataset and pack it for training and evaluation."""

import logging
import shutil
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import msgspec

from tcfdnet.data.layouts import Dataset, Reading, find_dataset
from tcfdnet.data.packing import Receipt, pack_shards, packed_before, plan_shards
from tcfdnet.data.splits import read_split, refuse_unmatched, some
from tcfdnet.data.store import MANIFEST, Split, is_store, write_manifest
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file, make_private_folder, refuse_existing, writing
from tcfdnet.walk.coordinates import Coordinates

log = logging.getLogger(__name__)

ORDER = "prepare.json"  # what was asked for, so that only the same request resumes in this folder
ORDER_VERSION = 1
_SHARD_FILES = "[0-9a-f]" * 16 + ".*"


@dataclass(frozen=True)
class SplitCount:
    listed: int  # people
    found: int
    walks: int


@dataclass(frozen=True)
class Prepared:
    out: str
    layout: str
    people: int
    walks: int
    camera_walks: int
    lidar_walks: int
    resumed_walks: int  # packed by an earlier run
    split: dict[str, SplitCount] | None  # train, test, and the people in neither
    problems: list[str]  # each names a file or folder that was left out


def prepare(
    source: str | PathLike,
    out: str | PathLike,
    layout: str | None = None,
    split: str | PathLike | None = None,
    *,
    workers: int | None = None,
    camera_fps: float | None = None,
    lidar_fps: float | None = None,
    units: str = "m",
    up: str = "z",
    sensor_at: tuple[float, float, float] | None = None,
) -> Prepared:
    """Pack `source` into `out`. Bad files are left out, logged, and listed in the result.

    The same call again resumes, and takes in files that were mended or added meanwhile.
    """
    source, out = Path(source), Path(out)
    reading = Reading(camera_fps, lidar_fps, Coordinates(units, up, sensor_at))
    refuse_packed(source)
    lists = None if split is None else read_split(Path(split))
    dataset = find_dataset(source, layout, beside=out)
    if split is not None and lists is not None:
        refuse_unmatched(Path(split), lists, {place.subject for place in dataset.places})
    elif (lists := dataset.own_split()) is None and dataset.layout.name != "walks":
        log.warning("There is no --split, so training and evaluation will each use everyone.")
    return pack_dataset(dataset, out, lists, reading, workers)


def refuse_packed(source: Path) -> None:
    if is_store(source):
        raise TcfdnetError(f"{source} is already packed. Give it to train or evaluate as it is.")
    if (source / ORDER).is_file():
        raise TcfdnetError(f"{source} is only partly packed. Run the same tcfdnet prepare again to finish.")


def pack_dataset(
    dataset: Dataset, out: Path, split: Split | None, reading: Reading, workers: int | None = None
) -> Prepared:
    if workers is not None and workers < 1:
        raise TcfdnetError(f"The number of workers must be at least 1, not {workers}.")
    dataset.layout.check(dataset.sample(), reading)
    manifest = dataset.manifest  # a damaged one is refused before the long part
    _claim(out, dataset, split, reading)
    shards = {shard.name: shard for shard in plan_shards(dataset, reading, out)}
    receipts = {name: receipt for name, shard in shards.items() if (receipt := shard.receipt())}
    resumed = sum(len(receipt.packed) for receipt in receipts.values())
    pending = [name for name in shards if name not in receipts]
    with writing(out):
        if pending:
            (out / MANIFEST).unlink(missing_ok=True)
        for leftover in out.glob(".partial-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        receipts |= zip(pending, pack_shards([shards[name] for name in pending], workers), strict=True)
        for path in out.glob(_SHARD_FILES):
            if path.stem not in shards:
                path.unlink()

    prepared = _summarise(dataset, out, split, [receipts[name] for name in shards], resumed)
    for problem in prepared.problems:
        log.warning("Left out: %s", problem)
    if prepared.walks == 0:
        for path in [*out.glob(_SHARD_FILES), out / ORDER]:
            path.unlink()
        raise TcfdnetError(f"No walk in {dataset.root} is usable. The first fault: {prepared.problems[0]}")
    write_manifest(out, msgspec.structs.replace(manifest, shards=list(shards), split=split))
    return prepared


def _claim(out: Path, dataset: Dataset, split: Split | None, reading: Reading) -> None:
    """Start in an empty folder, or go on in one that the same request began."""
    source = ascii(str(dataset.root.resolve()))
    order = msgspec.json.encode(
        {"version": ORDER_VERSION, "source": source, "layout": dataset.layout.name, "reading": reading, "split": split}
    )
    if not (out / ORDER).is_file():
        refuse_existing(out)
        make_private_folder(out)
        with atomic_file(out / ORDER) as draft:
            draft.write_bytes(order)
    elif (out / ORDER).read_bytes() != order:
        raise TcfdnetError(
            f"{out} already exists, packed from another source or with another split or options. "
            "Choose another path, or remove it first."
        )
    elif gone := sorted(place for place in packed_before(out) if not dataset.holds(place)):
        raise TcfdnetError(
            f"{out} holds {len(gone):,} walks that are no longer in {dataset.root} "
            f"({some('/'.join(place) for place in gone)}). Choose another path, to keep them."
        )


def _summarise(dataset: Dataset, out: Path, split: Split | None, receipts: list[Receipt], resumed: int) -> Prepared:
    subjects = [place.subject for receipt in receipts for place in receipt.packed]
    people, counts = set(subjects), None
    if split:
        train, test = set(split.train), set(split.test)
        counts = {
            name: SplitCount(len(listed), len(listed & people), sum(subject in listed for subject in subjects))
            for name, listed in {"train": train, "test": test, "neither": people - train - test}.items()
        }
    return Prepared(
        out=str(out),
        layout=dataset.layout.name,
        people=len(people),
        walks=len(subjects),
        camera_walks=sum(receipt.cameras for receipt in receipts),
        lidar_walks=sum(receipt.lidars for receipt in receipts),
        resumed_walks=resumed,
        split=counts,
        problems=dataset.problems + [problem for receipt in receipts for problem in receipt.problems],
    )
