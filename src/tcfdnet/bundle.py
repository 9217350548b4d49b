"""A model on disk: `model.json`, `weights.safetensors` and `card.md` in one folder.

The weights include the vision tower and the text features, so a model needs no download to run.
"""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_folder, read_versioned_json
from tcfdnet.model.network import Blueprint, TCFDNet
from tcfdnet.walk import Modality

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"
DESCRIPTION, WEIGHTS, CARD = "model.json", "weights.safetensors", "card.md"


class Provenance(msgspec.Struct, frozen=True):
    """What the weights have seen."""

    simulated: bool = True  # true only if they have seen no real person
    dataset: str = ""  # `Store.identity`
    subjects: list[str] = []
    steps: int = 0


class Description(msgspec.Struct, frozen=True):
    version: int
    blueprint: Blueprint
    provenance: Provenance


@dataclass
class Bundle:
    network: TCFDNet
    provenance: Provenance = field(default_factory=Provenance)
    cohort: dict[Modality, np.ndarray] = field(default_factory=dict)  # row i is one person in both
    fingerprint: str = ""  # set by `load_bundle`


def save_bundle(bundle: Bundle, folder: Path, card: str, overwrite: bool = False) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in bundle.network.state_dict().items()}
    digest = hashlib.sha256(msgspec.json.encode(bundle.network.blueprint))
    for tensor in tensors.values():
        digest.update(tensor.numpy().tobytes())
    tensors |= {f"cohort.{modality}": torch.from_numpy(rows).half() for modality, rows in bundle.cohort.items()}
    description = Description(FORMAT_VERSION, bundle.network.blueprint, bundle.provenance)
    with atomic_folder(folder, overwrite=overwrite) as draft:
        try:
            save_file(tensors, draft / WEIGHTS, {"fingerprint": digest.hexdigest()[:16]})
        except SafetensorError as error:
            raise OSError(error) from error
        (draft / DESCRIPTION).write_bytes(msgspec.json.encode(description))
        (draft / CARD).write_text(card, "utf-8")


def is_bundle(path: Path) -> bool:
    return (path / DESCRIPTION).is_file()


def load_bundle(folder: Path) -> Bundle:
    if not is_bundle(folder):
        hint = f" Did you mean {folder / 'model'}?" if is_bundle(folder / "model") else ""
        raise TcfdnetError(f"{folder} is not a model folder: it has no {DESCRIPTION}.{hint}")
    description = read_versioned_json(folder / DESCRIPTION, Description, FORMAT_VERSION)
    try:
        with safe_open(folder / WEIGHTS, "pt") as file:
            fingerprint = (file.metadata() or {})["fingerprint"]
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        cohort = {m: tensors.pop(key).float().numpy() for m in Modality if (key := f"cohort.{m}") in tensors}
        network = TCFDNet(description.blueprint)
        network.load_state_dict(tensors)
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise TcfdnetError(f"{folder / WEIGHTS} is damaged, or is not this model's: {error}") from error
    return Bundle(network.eval(), description.provenance, cohort, fingerprint)
