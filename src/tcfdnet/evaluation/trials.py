"""The walks that `evaluate` tests on, from an archive of embeddings, a packed dataset or an unpacked one."""

import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.data.layouts import Reading, find_dataset
from tcfdnet.data.prepare import pack_dataset, refuse_packed
from tcfdnet.data.splits import some
from tcfdnet.data.store import Entry, Split, Store, has_modality, is_store
from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation import Embeddings
from tcfdnet.evaluation.archive import read_archive
from tcfdnet.evaluation.protocols import protocol_named
from tcfdnet.gallery.template import Template, judged
from tcfdnet.preprocess import Rendition, picture
from tcfdnet.preprocess.quality import judge
from tcfdnet.walk import Modality

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer


@dataclass
class Trials:
    """Labelled test walks. Those of a dataset have placeholder vectors until `embed` is called."""

    sensors: dict[Modality, Embeddings]
    protocol: str
    split: Split | None
    store: Store | None = None
    model: "Recognizer | None" = None
    entries: dict[Modality, list[Entry]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def people(self) -> set[str]:
        return {subject for walks in self.sensors.values() for subject in walks.subject.tolist()}

    @property
    def walks(self) -> int:
        if self.store:
            return len({id(entry) for entries in self.entries.values() for entry in entries})
        return max(map(len, self.sensors.values()))

    def embed(self, modalities: Collection[str]) -> None:
        if self.store and self.model:
            for modality, entries in self.entries.items():
                if modality in modalities:
                    vectors = self.model.embed_packed(self.store, entries, modality)
                    self.sensors[modality] = _labelled(vectors, entries)

    def templates(self, modality: Modality) -> Callable[[int], Template]:
        """From a row to what a gallery would keep of it. A walk is judged once, if it was packed with a portrait."""

        @cache
        def template(row: int) -> Template:
            assert self.store
            entry, kind = self.entries[modality][row], Rendition.portrait_for(modality)
            quality = judge(self.store.rendered(entry, kind)[0]) if entry.offers(kind) else None
            return judged(self.sensors[modality].vectors[row], modality, quality)

        return template

    def pictures(self, modality: Modality, row: int) -> np.ndarray:
        assert self.store
        entry = self.entries[modality][row]
        kinds = [kind for kind in Rendition if kind.is_camera == (modality is Modality.CAMERA)]
        return picture(self.store.frames(entry, next(kind for kind in kinds if kind in entry.spans)))


@contextmanager
def open_trials(
    data: Path, layout: str | None, protocol: str | None, split: Split | None, load_model: Callable[[], "Recognizer"]
) -> Iterator[Trials]:
    """`split` replaces any that the data carry. The model is loaded once the data are found."""
    if data.is_file():
        yield _from_archive(data, split)
    elif is_store(data):
        store = Store(data)
        yield _from_store(store, split or store.manifest.split, load_model)
    else:
        refuse_packed(data)
        dataset = find_dataset(data, layout)
        split = split or dataset.own_split()
        protocol_named(protocol or dataset.layout.name, split.probe_keys if split else ())  # refuses early
        tested = _tested({place.subject for place in dataset.places}, split)
        model = load_model()
        # Only the whole dataset has the identity that tells whether the model was trained on it.
        if not any(person in model.trained_subjects for person in tested):
            dataset = replace(dataset, places=[place for place in dataset.places if place.subject in tested])
        # Packing is what guarantees the walks and the figures of a dataset that was packed beforehand.
        with tempfile.TemporaryDirectory(prefix="tcfdnet-") as folder:
            problems = pack_dataset(dataset, Path(folder), split, Reading()).problems
            yield replace(_from_store(Store(Path(folder)), split, lambda: model), problems=problems)


def _tested(subjects: set[str], split: Split | None) -> set[str]:
    if split is None:
        return subjects
    if subjects.isdisjoint(split.test):
        raise TcfdnetError(
            f"The split's TEST_SET matches no one. It lists {len(split.test):,} people ({some(split.test)}), "
            f"and the data have {len(subjects):,} ({some(sorted(subjects))})."
        )
    return subjects.intersection(split.test)


def _from_archive(path: Path, split: Split | None) -> Trials:
    archive = read_archive(path)
    trials = Trials(archive.sensors, archive.protocol, split)
    if split is None:
        trials.split = Split([], sorted(trials.people), archive.probe_keys, archive.gallery_keys)
    elif (tested := _tested(trials.people, split)) != trials.people:
        for modality, walks in trials.sensors.items():
            trials.sensors[modality] = walks.take(np.isin(walks.subject, list(tested)))
    return trials


def _from_store(store: Store, split: Split | None, load_model: Callable[[], "Recognizer"]) -> Trials:
    tested = _tested({entry.subject for entry in store.entries}, split)
    model = load_model()
    entries = {
        modality: seen
        for modality in Modality
        if model.config.reads(modality)
        and (seen := [e for e in store.entries if e.subject in tested and has_modality(e, modality)])
    }
    if not entries:
        raise TcfdnetError(f"This model learned from {model.config.sensors} walks alone, and {store.folder} has none.")
    sensors = {modality: _labelled(np.zeros((len(seen), 1, 1)), seen) for modality, seen in entries.items()}
    return Trials(sensors, store.manifest.protocol, split, store, model, entries)


def _labelled(vectors: np.ndarray, entries: list[Entry]) -> Embeddings:
    return Embeddings(vectors, *zip(*((entry.subject, entry.condition, entry.view) for entry in entries), strict=True))
