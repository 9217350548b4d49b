"""A PyTorch network, to and from a model folder."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from tcfdnet.config import ModelConfig
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_folder
from tcfdnet.inference.folder import CARD, WEIGHTS, StoredModel, read_model, write_model
from tcfdnet.inference.folder import is_model as is_bundle
from tcfdnet.inference.graphs import how_to_add_graphs, write_graphs
from tcfdnet.inference.provenance import Provenance
from tcfdnet.model.base import Blueprint, Network
from tcfdnet.model.network import network_for
from tcfdnet.shipped import SHIPPED
from tcfdnet.walk import Modality

__all__ = [
    "CARD",
    "SHIPPED",
    "Bundle",
    "Provenance",
    "add_graphs",
    "is_bundle",
    "load_bundle",
    "network_of",
    "save_bundle",
]

log = logging.getLogger(__name__)

# Graphs depend on the blueprint alone, so a process that trains many seeds traces them once.
_traced: dict[bytes, dict[Modality, bytes]] = {}


@dataclass
class Bundle:
    network: Network
    provenance: Provenance = field(default_factory=Provenance)
    cohort: dict[Modality, np.ndarray] = field(default_factory=dict)
    fingerprint: str = ""  # set by `load_bundle`, as is the folder
    folder: Path | None = None

    @property
    def config(self) -> ModelConfig:
        return self.network.config


def save_bundle(bundle: Bundle, folder: Path, card: str, overwrite: bool = False, half: bool = False) -> None:
    """With `half`, matrices are stored in float16, which halves the folder. They are widened when they are read."""
    weights = {
        name: (own.half() if half and own.is_floating_point() and own.ndim > 1 else own).cpu().contiguous().numpy()
        for name, own in bundle.network.state_dict().items()
    }
    with atomic_folder(folder, overwrite=overwrite) as draft:
        write_model(draft, msgspec.json.encode(bundle.network.blueprint), bundle.provenance, weights, bundle.cohort)
        (draft / CARD).write_text(card, "utf-8")
    model = read_model(folder)
    try:
        add_graphs(model)
    except Exception as error:  # whatever an exporter raises, the training is not lost
        log.warning("%s is saved, but runs only with PyTorch: %s %s", folder, error, how_to_add_graphs(model))


def add_graphs(model: StoredModel) -> None:
    """Write the graphs that let a model run without PyTorch. Its fingerprint stays as it is."""
    from tcfdnet.training.tracing import Embedder, trace

    if model.blueprint not in _traced or model.config.own_code:  # a user's code may have changed meanwhile
        network = network_of(model)
        _traced[model.blueprint] = {m: trace(Embedder(network, m)).SerializeToString() for m in model.sensors}
    write_graphs(model, _traced[model.blueprint])


def load_bundle(folder: str | Path) -> Bundle:
    model = read_model(folder)
    return Bundle(network_of(model), model.provenance, model.cohort, model.fingerprint, model.folder)


class _Uninitialised(TorchFunctionMode):
    """Drawing weights that are about to be replaced would be most of a large model's loading time."""

    def __torch_function__(self, function: Callable, _: Any, arguments: Any = (), options: Any = None) -> Any:
        return None if function is torch.nn.init.kaiming_uniform_ else function(*arguments, **options or {})


def network_of(model: StoredModel) -> Network:
    """It shares the memory of the model's weights."""
    try:
        with nullcontext() if model.config.own_code else _Uninitialised():
            network = network_for(msgspec.json.decode(model.blueprint, type=Blueprint))
        network.load_state_dict({name: torch.from_numpy(array) for name, array in model.weights.items()}, assign=True)
    except (msgspec.ValidationError, RuntimeError) as error:
        raise TcfdnetError(f"{model.folder / WEIGHTS} does not fit the network that it describes: {error}") from error
    return network.eval()
