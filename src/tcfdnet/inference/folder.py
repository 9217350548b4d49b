"""A model on disk: `model.json`, `weights.safetensors` and `card.md` in one folder, read and checked without PyTorch.

The weights include the vision tower and the text features, so a model needs no download to run.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from tcfdnet.config import ModelConfig
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import read_versioned_json
from tcfdnet.inference.fingerprint import digest, format_1_fingerprint, rendition_versions
from tcfdnet.inference.provenance import Provenance
from tcfdnet.shipped import SHIPPED
from tcfdnet.walk import Modality

FORMAT_VERSION = 2
DESCRIPTION, WEIGHTS, CARD = "model.json", "weights.safetensors", "card.md"


class Description(msgspec.Struct, frozen=True):
    """`model.json`. What is hashed stays as it was written."""

    version: int
    blueprint: msgspec.Raw
    provenance: msgspec.Raw
    renditions: dict[str, int] = {}  # the version of each that the model is shown; format 1 has none


class _Blueprint(msgspec.Struct):
    """All of a network's blueprint that a site needs."""

    config: ModelConfig


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    fingerprint: str
    config: ModelConfig
    blueprint: bytes  # JSON
    provenance: Provenance
    weights: dict[str, np.ndarray]
    cohort: dict[Modality, np.ndarray]

    @property
    def sensors(self) -> list[Modality]:
        return [modality for modality in Modality if self.config.reads(modality)]


def is_model(path: Path) -> bool:
    return (path / DESCRIPTION).is_file()


def write_model(
    folder: Path,
    blueprint: bytes,
    provenance: Provenance,
    weights: Mapping[str, np.ndarray],
    cohort: Mapping[Modality, np.ndarray],
) -> str:
    """Write the description and the weights into `folder`, and return the fingerprint."""
    renditions = rendition_versions(msgspec.json.decode(blueprint, type=_Blueprint).config)
    seen = msgspec.json.encode(provenance.without_names())
    description = Description(FORMAT_VERSION, msgspec.Raw(blueprint), msgspec.Raw(seen), renditions)
    rows = {f"cohort.{modality}": np.ascontiguousarray(own, np.float16) for modality, own in cohort.items()}
    seals = _seals(description, weights, rows)
    try:
        save_file({**weights, **rows}, folder / WEIGHTS, seals)
    except SafetensorError as error:
        raise OSError(error) from error
    (folder / DESCRIPTION).write_bytes(msgspec.json.encode(description))
    return seals["fingerprint"]


def model_folder(name: str | Path) -> Path:
    """The word `shipped` names the shipped model, unless a model here has that name."""
    return SHIPPED if str(name) == "shipped" and not is_model(Path(name)) else Path(name)


def read_model(name: str | Path) -> StoredModel:
    folder = model_folder(name)
    if not is_model(folder):
        hint = f" Did you mean {folder / 'model'}?" if is_model(folder / "model") else ""
        raise TcfdnetError(f"{folder} is not a model folder: it has no {DESCRIPTION}.{hint}")
    description = read_versioned_json(folder / DESCRIPTION, Description, FORMAT_VERSION)
    try:
        with safe_open(folder / WEIGHTS, "np") as file:
            seals = file.metadata() or {}
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, TypeError) as error:
        raise TcfdnetError(f"{folder / WEIGHTS} is missing or damaged: {error}") from error
    rows = {name: weights.pop(name) for modality in Modality if (name := f"cohort.{modality}") in weights}
    if seals != _seals(description, weights, rows):
        raise TcfdnetError(
            f"{folder} does not match its fingerprint: {DESCRIPTION} or {WEIGHTS} is damaged, was edited, or is "
            "another model's. It could give wrong names, so restore the folder from a copy."
        )
    try:
        config = msgspec.json.decode(description.blueprint, type=_Blueprint).config
        provenance = msgspec.json.decode(description.provenance, type=Provenance)
    except msgspec.ValidationError as error:
        raise TcfdnetError(f"{folder / DESCRIPTION} is damaged, or needs a newer tcfdnet: {error}") from error
    for rendition, version in rendition_versions(config).items():
        if (learned := description.renditions.get(rendition, 1)) != version:
            raise TcfdnetError(
                f"{folder} learned from version {learned} of the {rendition} input, but this tcfdnet makes version "
                f"{version}. Use the release that trained it, which its {CARD} names."
            )
    cohort = {Modality(name.removeprefix("cohort.")): own.astype(np.float32) for name, own in rows.items()}
    weights = {name: own.astype(np.float32) if own.dtype == np.float16 else own for name, own in weights.items()}
    blueprint = bytes(description.blueprint)
    return StoredModel(folder.resolve(), seals["fingerprint"], config, blueprint, provenance, weights, cohort)


def _seals(
    description: Description, weights: Mapping[str, np.ndarray], cohort: Mapping[str, np.ndarray]
) -> dict[str, str]:
    """The fingerprint, of all that an embedding depends on, and a checksum of the rest."""
    if description.version == 1:
        return {"fingerprint": format_1_fingerprint(description.blueprint, weights)}
    fingerprint = digest([description.blueprint, description.renditions], weights)
    return {"fingerprint": fingerprint, "checksum": digest([description.version, description.provenance], cohort)}
