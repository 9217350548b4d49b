"""Labelled embeddings from an `.npz`, made by any model."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation.embeddings import Embeddings
from tcfdnet.evaluation.protocols import walk_keys
from tcfdnet.walk import Modality

MAX_ARCHIVE_BYTES = 16 * 2**30
_LABELS = ("subject", "condition", "view")
_KEYS = (*Modality, *_LABELS, "role", "in_gallery_set")


@dataclass(frozen=True)
class Archive:
    sensors: dict[Modality, Embeddings]
    protocol: str  # the one that the labels suggest
    probe_keys: list[str]
    gallery_keys: list[str]


def read_archive(path: Path) -> Archive:
    try:
        return _labelled(_read_arrays(path))
    except Exception as error:  # zipfile, zlib and NumPy's header parser each raise their own kinds
        raise TcfdnetError(f"Cannot read {path} as an .npz of embeddings. {error}") from error


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(path) as members:
        if sum(member.file_size for member in members.infolist()) > MAX_ARCHIVE_BYTES:
            raise TcfdnetError(f"It unpacks to more than the limit of {MAX_ARCHIVE_BYTES >> 30} GiB.")
    with np.load(path, allow_pickle=False) as arrays:
        if not (set(_LABELS) <= set(arrays) and set(Modality) & set(arrays)):
            raise TcfdnetError(
                f"It needs subject, condition, view, and camera or lidar, but has: {', '.join(arrays) or 'nothing'}."
            )
        return {key: arrays[key] for key in _KEYS if key in arrays}


def _labelled(arrays: dict[str, np.ndarray]) -> Archive:
    labels = [arrays[key] for key in _LABELS]
    sensors = {
        modality: Embeddings(vectors[:, None] if vectors.ndim == 2 else vectors, *labels)
        for modality in Modality
        if (vectors := arrays.get(modality)) is not None
    }
    walks = next(iter(sensors.values()))
    if "role" not in arrays:
        return Archive(sensors, "sustech1k" if "000-far" in walks.view else "walks", [], [])
    keys, role = walk_keys(walks), arrays["role"].astype(str)
    listed = arrays.get("in_gallery_set", np.zeros(len(keys))).astype(bool)
    if role.shape != keys.shape or listed.shape != keys.shape or not set(role) <= {"probe", "gallery"}:
        raise TcfdnetError('Each walk needs one role, "probe" or "gallery", and at most one in_gallery_set flag.')
    if both := set(keys[role == "probe"]) & set(keys[role == "gallery"]):
        raise TcfdnetError(f"{min(both)} is both a probe and a gallery walk.")
    return Archive(sensors, "freegait", keys[role == "probe"].tolist(), keys[listed].tolist())
