"""The walks that `evaluate` tests on, from an archive of embeddings, a packed dataset or an unpacked one."""

import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tcfdnet.data.layouts import Reading, find_dataset
from tcfdnet.data.prepare import pack_dataset, refuse_packed
from tcfdnet.data.splits import some
from tcfdnet.data.store import Entry, Split, Store, has_modality, is_store
from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation import Embeddings, Evaluation, score
from tcfdnet.evaluation.archive import read_archive
from tcfdnet.evaluation.protocols import protocol_named
from tcfdnet.evaluation.scores import unscorable
from tcfdnet.gallery.template import Template, judged
from tcfdnet.preprocess import Rendition, picture
from tcfdnet.preprocess.quality import judge
from tcfdnet.scoring.distance import Metric
from tcfdnet.walk import Modality, sensors_of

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
    simulated: bool = False
    seen: set[str] = field(default_factory=set)  # the people that the model was trained on
    fingerprint: str | None = None  # the model's

    @property
    def people(self) -> set[str]:
        return {subject for walks in self.sensors.values() for subject in walks.subject.tolist()}

    @property
    def walks(self) -> int:
        named = (Counter(map(walks.name, range(len(walks)))) for walks in self.sensors.values())
        return reduce(or_, named).total()

    def embed(self, modalities: Collection[str]) -> None:
        if self.store and self.model:
            for modality, entries in self.entries.items():
                if modality in modalities:
                    vectors = self.model.embed_packed(self.store, entries, modality)
                    self.sensors[modality] = _labelled(vectors, entries)

    def score(
        self,
        protocol: str | None,
        metric: str | None,
        directions: Sequence[str],
        gallery: str,
        resamples: int,
        fpirs: Sequence[float] = (),
    ) -> Evaluation:
        """Embed what `directions` need, once it is known that they can be scored, and score them."""
        protocol, metric = protocol or self.protocol, metric or (self.model.metric if self.model else "euclidean")
        keys = _listed_keys(protocol, gallery, self.split)
        skipped = unscorable(self.sensors, protocol_named(protocol, **keys), directions)
        self.embed({sensor for name in directions if name not in skipped for sensor in sensors_of(name)})
        camera, lidar = (self.sensors.get(modality) for modality in Modality)
        options: dict[str, Any] = {"directions": directions, "resamples": resamples, "fpirs": fpirs}
        return score(camera, lidar, protocol, cast(Metric, metric), **options | keys)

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
    data: Path,
    load_models: "Callable[[], Sequence[Recognizer | None]]",
    layout: str | None = None,
    protocol: str | None = None,
    split: Split | None = None,
    everyone: bool = False,
    reading: Reading | None = None,
) -> Iterator[list[Trials]]:
    """The test people's walks, or `everyone`'s, for each model. `split` replaces any that the data carry.

    The models are loaded once the data are found. `None` stands for one that reads both sensors.
    """
    if data.is_file():
        yield [from_archive(data, split)]
    elif is_store(data):
        store = Store(data)
        split = split or store.manifest.split
        tested = _tested({entry.subject for entry in store.entries}, None if everyone else split)
        yield [_from_store(store, split, tested, model) for model in load_models()]
    else:
        refuse_packed(data)
        dataset = find_dataset(data, layout)
        split = split or dataset.own_split()
        if not everyone:  # refuses early
            protocol_named(protocol or dataset.manifest.protocol, split.probe_keys if split else ())
        tested = _tested({place.subject for place in dataset.places}, None if everyone else split)
        models = load_models()
        # Only the whole dataset has the identity that tells whether a model was trained on it.
        if not any(model and person in model.trained_subjects for person in tested for model in models):
            dataset = replace(dataset, places=[place for place in dataset.places if place.subject in tested])
        # Packing is what guarantees the walks and the figures of a dataset that was packed beforehand.
        with tempfile.TemporaryDirectory(prefix="tcfdnet-") as folder:
            problems = pack_dataset(dataset, Path(folder), split, reading or Reading()).problems
            store = Store(Path(folder))
            yield [replace(_from_store(store, split, tested, model), problems=problems) for model in models]


def _tested(subjects: set[str], split: Split | None) -> set[str]:
    if split is None:
        return subjects
    if subjects.isdisjoint(split.test):
        raise TcfdnetError(
            f"The split's TEST_SET matches no one. It lists {len(split.test):,} people ({some(split.test)}), "
            f"and the data have {len(subjects):,} ({some(sorted(subjects))})."
        )
    return subjects.intersection(split.test)


def from_archive(path: Path, split: Split | None, everyone: bool = False) -> Trials:
    archive = read_archive(path)
    origin = archive.origin
    trials = Trials(archive.sensors, origin.protocol, split or origin.split, problems=origin.problems)
    if (tested := _tested(trials.people, None if everyone else trials.split)) != trials.people:
        kept = {sensor: walks.take(np.isin(walks.subject, list(tested))) for sensor, walks in trials.sensors.items()}
        trials.sensors = {sensor: walks for sensor, walks in kept.items() if len(walks)}
    return replace(trials, simulated=origin.simulated, seen=set(origin.seen), fingerprint=archive.fingerprint)


def _from_store(store: Store, split: Split | None, tested: set[str], model: "Recognizer | None") -> Trials:
    entries = {
        modality: seen
        for modality in Modality
        if (model is None or model.config.reads(modality))
        and (seen := [e for e in store.entries if e.subject in tested and has_modality(e, modality)])
    }
    if model and not entries:
        raise TcfdnetError(f"This model learned from {model.config.sensors} walks alone, and {store.folder} has none.")
    sensors = {modality: _labelled(np.zeros((len(seen), 1, 1)), seen) for modality, seen in entries.items()}
    trials = Trials(sensors, store.manifest.protocol, split, store, model, entries, simulated=store.manifest.simulated)
    return replace(trials, seen=_trained_on(model, store, tested), fingerprint=model.fingerprint) if model else trials


def _trained_on(model: "Recognizer", store: Store, people: set[str]) -> set[str]:
    if model.trained_on == store.identity:
        return {person for person in people if person in model.trained_subjects}
    first_unseen = model.trained_populations.get(store.manifest.population, 0) if store.manifest.population else 0
    return {person for person in people if person.isdecimal() and int(person) < first_unseen}


def _listed_keys(protocol: str, gallery: str, split: Split | None) -> dict[str, Any]:
    if gallery not in ("all", "listed"):
        raise TcfdnetError(f"--gallery must be all or listed, not {gallery!r}.")
    if gallery == "listed" and not (protocol == "freegait" and split and split.gallery_keys):
        raise TcfdnetError("--gallery listed needs the freegait protocol and a split with a GALLERY_SET.")
    if split is None:
        return {}
    return {"probe_keys": split.probe_keys, "gallery_keys": split.gallery_keys if gallery == "listed" else None}


def _labelled(vectors: np.ndarray, entries: list[Entry]) -> Embeddings:
    return Embeddings(vectors, *zip(*((entry.subject, entry.condition, entry.view) for entry in entries), strict=True))
