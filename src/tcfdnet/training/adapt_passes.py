"""The working copy that `adapt` trains on: paired passes, packed under numbers in place of names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from tcfdnet.config import ModelConfig
from tcfdnet.data.layouts import Dataset, Place, Reading, find_dataset
from tcfdnet.data.store import (
    Entry,
    Manifest,
    Packable,
    Recorded,
    Store,
    is_store,
    preprocess_recorded,
    write_manifest,
    write_shard,
)
from tcfdnet.errors import TcfdnetError
from tcfdnet.preprocess.clips import rendition_for
from tcfdnet.progress import with_progress
from tcfdnet.walk import Form, Modality, Walk

MOST_WALKS = 16  # of a pass
# Each walk is also shown in parts, as shares of its length, so that a few passes are not learned by heart.
PARTS = ((0, 1), (0, 0.6), (0.4, 1), (0.15, 0.85))
SHORTEST_PART_S = 1.0


def pack(passes: Iterable[list[Packable]], folder: Path) -> Store:
    def numbered() -> Iterator[Packable]:
        for number, walks in enumerate(passes):
            for walk in walks:
                yield replace(walk, recorded=Recorded(f"{number:06}", walk.recorded.condition, walk.recorded.view))

    write_shard(folder, "passes", numbered())
    write_manifest(folder, Manifest("walks", ["passes"]))
    return Store(folder)


def from_walks(passes: Sequence[Sequence[Walk]], config: ModelConfig) -> Iterator[list[Packable]]:
    """Each pass is its walks, one from each sensor that saw it."""
    for walks in with_progress(passes, "Packing"):
        packed = []
        for number, (start, end) in enumerate(PARTS):
            parts = [walk.take(slice(round(start * len(walk)), round(end * len(walk)))) for walk in walks]
            if number and min(part.seconds for part in parts) < SHORTEST_PART_S:
                continue
            by_modality = {part.modality.value: part for part in parts}
            # A camera and a LiDAR share a row. Like sensors each have their own, and are its views.
            rows = [by_modality] if len(by_modality) == len(parts) else [{p.modality.value: p} for p in parts]
            packed += [_rendered(Place("", str(number), str(view)), row, config) for view, row in enumerate(rows)]
        yield packed


def from_dataset(data: Path, config: ModelConfig, most: int | None, warnings: list[str]) -> Iterator[list[Packable]]:
    """Each person of the training split counts as one pass. `most` of them are drawn at random."""
    if is_store(data):
        store = Store(data)
        for entries in _drawn(store.select("train"), most):
            yield [_copied(store, entry, config) for entry in entries]
        return
    dataset = find_dataset(data)
    split = dataset.own_split()
    for places in _drawn([place for place in dataset.places if not split or place.subject in split.train], most):
        packed = []
        for place in places:
            try:
                packed.append(_rendered(place, _read(dataset, place), config))
            except (TcfdnetError, OSError) as error:
                warnings.append(str(error))
        yield packed


def _drawn[Row: (Entry, Place)](rows: list[Row], most: int | None) -> Iterable[list[Row]]:
    people = [list(own) for _, own in groupby(sorted(rows, key=lambda row: row.subject), lambda row: row.subject)]
    rng = np.random.default_rng(0)
    chosen = [people[number] for number in rng.permutation(len(people))[:most]]
    return with_progress([[own[n] for n in rng.permutation(len(own))[:MOST_WALKS]] for own in chosen], "Packing")


def _read(dataset: Dataset, place: Place) -> dict[str, Walk]:
    layout, folder = dataset.layout, dataset.layout.folder(dataset.root, place)
    files = {modality: layout.files(folder, modality) for modality in layout.sensors}
    walks = (walk for modality, own in files.items() if own for walk in layout.read(own, modality, Reading()))
    return {walk.modality.value: walk for walk in walks if walk.form is not Form.DEPTH_IMAGES}


def _rendered(place: Place, walks: dict[str, Any], config: ModelConfig) -> Packable:
    return preprocess_recorded(Recorded(*place, **walks), "portraits" if config.portraits else "packed")


def _copied(store: Store, entry: Entry, config: ModelConfig) -> Packable:
    kinds = filter(entry.offers, (rendition_for(config, modality) for modality in Modality))
    return Packable(Recorded("", entry.condition, entry.view), {kind: store.rendered(entry, kind) for kind in kinds})
