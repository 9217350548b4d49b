"""A trained model, ready to embed walks."""

from collections.abc import Callable, Iterable, Sequence
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.inference.batching import Engine
from tcfdnet.inference.choice import engine_for
from tcfdnet.inference.folder import StoredModel, read_model
from tcfdnet.inference.provenance import TrainedSubjects
from tcfdnet.inference.sharding import map_across_processes
from tcfdnet.preprocess import network_input
from tcfdnet.preprocess.clips import covering_clips, rendition_for
from tcfdnet.progress import with_progress
from tcfdnet.scoring.distance import Metric, distance
from tcfdnet.shipped import SHIPPED
from tcfdnet.walk import Modality, Walk

if TYPE_CHECKING:
    from tcfdnet.bundle import Bundle
    from tcfdnet.data.store import Entry, Store

Rendered = tuple[np.ndarray, Modality, float]  # a walk's frames, its sensor and its frame rate


class Recognizer:
    """Maps walks from either sensor into one space. Get one from `tcfdnet.load`."""

    metric: Metric = "euclidean"

    def __init__(self, bundle: "StoredModel | Bundle", engine: Engine, sharded: bool = False) -> None:
        self.config, self.engine, self.sharded = bundle.config, engine, sharded
        self.folder = bundle.folder
        self.is_default = False  # whether `load` chose it, for want of a folder
        self._options = "auto", "auto"  # the device and the engine that `load` was asked for
        self.shape = self.config.embedding_shape
        self.fingerprint, self.cohort = bundle.fingerprint, bundle.cohort
        self.simulated = bundle.provenance.simulated
        self.trained_on, self.trained_subjects = bundle.provenance.dataset, TrainedSubjects(bundle.provenance)
        self.trained_populations = bundle.provenance.populations

    def embed(self, walks: Iterable[Walk]) -> np.ndarray:
        """Float32 (walks, parts, dim). Sensors and lengths may be mixed."""
        return self._embed_each(
            [walks] if isinstance(walks, Walk) else walks, lambda walk: (self.frames_of(walk), walk.modality, walk.fps)
        )

    def embed_packed(self, store: "Store", entries: Sequence["Entry"], modality: Modality) -> np.ndarray:
        """Likewise for one sensor's walks in a packed dataset, however short, as the protocols require."""
        if entries and not self.config.reads(modality):
            raise TcfdnetError(f"This model learned from {self.config.sensors} walks alone, and reads no others.")
        kind = rendition_for(self.config, modality)

        def read(entry: "Entry") -> Rendered:
            frames, fps = store.rendered(entry, kind)
            return frames, modality, fps

        return self._embed_each(entries, read)

    def distance(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """(probes, gallery); smaller is closer."""
        return distance(probes, gallery, self.metric)

    def frames_of(self, walk: Walk) -> np.ndarray:
        """What the network is shown of `walk`: uint8 (T, channels, 64, 64)."""
        return network_input(self.config, walk)

    def load_another(self, folder: str | Path) -> "Recognizer":
        """Another model, on the same device and engine."""
        return load(folder, *self._options, sharded=self.sharded)

    def _embed_each[Item](self, items: Iterable[Item], read: Callable[[Item], Rendered]) -> np.ndarray:
        def work(share: Iterable[Item]) -> np.ndarray:
            shown = with_progress(share, "Embedding") if length_hint(share) > 100 else share
            return self.embed_rendered(map(read, shown))

        return map_across_processes(work, list(items)) if self.sharded else work(items)

    def embed_rendered(self, walks: Iterable[Rendered]) -> np.ndarray:
        """From what `frames_of` gives. Clips of many walks share batches, and one for each sensor is held at a time."""
        means: list[np.ndarray] = []
        waiting: dict[Modality, list[tuple[np.ndarray, float, np.ndarray]]] = {modality: [] for modality in Modality}

        def run(modality: Modality) -> None:
            totals, shares, clips = zip(*waiting[modality], strict=True)
            embeddings = self.engine(np.stack(clips), modality)
            for total, share, embedding in zip(totals, shares, embeddings, strict=True):
                total += share * embedding
            waiting[modality].clear()

        for frames, modality, fps in walks:
            means.append(np.zeros(self.shape, np.float32))
            clips = covering_clips(self.config, len(frames), fps)
            for clip in clips:
                waiting[modality].append((means[-1], 1 / len(clips), frames[clip]))
                if len(waiting[modality]) >= self.engine.clips_per_batch:
                    run(modality)
        for modality in Modality:
            if waiting[modality]:
                run(modality)
        embeddings = np.array(means, np.float32).reshape(-1, *self.shape)
        if self.config.merged_dim:  # such embeddings are directions, so their mean goes back to unit length
            embeddings /= np.linalg.norm(embeddings, axis=2, keepdims=True).clip(1e-12)
        return embeddings


def load(
    folder: str | Path | None = None, device: str = "auto", engine: str = "auto", *, sharded: bool = False
) -> Recognizer:
    """Load a model folder, or the shipped model.

    With `sharded`, the processes under `torchrun` share each call to `embed`, which all of them must make.
    """
    stored = read_model(SHIPPED if folder is None else folder)
    model = Recognizer(stored, engine_for(stored, device, engine), sharded)
    model.is_default, model._options = folder is None, (device, engine)
    return model
