"""Labelled embeddings from an `.npz`, made by any model."""

import zipfile
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import msgspec
import numpy as np

from tcfdnet.data.store import FORMAT_VERSION, MARK, Manifest, Split
from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation.embeddings import Embeddings
from tcfdnet.evaluation.protocols import walk_keys
from tcfdnet.files import read_versioned_json
from tcfdnet.walk import Modality

MAX_ARCHIVE_BYTES = 16 * 2**30
_LABELS = ("subject", "condition", "view")
_KEYS = (*Modality, *_LABELS, "role", "in_gallery_set", "embeddings", "walks", "modalities", "model", "origin")


class Origin(msgspec.Struct, frozen=True):
    """What `embed` knew of the dataset, which its labels do not say."""

    protocol: str
    split: Split | None = None
    simulated: bool = False
    seen: list[str] = []  # the people that the model was trained on
    problems: list[str] = []


@dataclass(frozen=True)
class Archive:
    sensors: dict[Modality, Embeddings]
    origin: Origin
    fingerprint: str | None = None


def read_archive(path: Path) -> Archive:
    try:
        arrays = _read_arrays(path)
        return _from_embed(arrays) if "modalities" in arrays else _labelled(arrays)
    except Exception as error:  # zipfile, zlib and NumPy's header parser each raise their own kinds
        raise TcfdnetError(f"Cannot read {path} as an .npz of embeddings. {error}") from error


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(path) as members:
        if sum(member.file_size for member in members.infolist()) > MAX_ARCHIVE_BYTES:
            raise TcfdnetError(f"It unpacks to more than the limit of {MAX_ARCHIVE_BYTES >> 30} GiB.")
    with np.load(path, allow_pickle=False) as arrays:
        labelled = set(_LABELS) <= set(arrays) and set(Modality) & set(arrays)
        if not (labelled or {"embeddings", "walks", "modalities"} <= set(arrays)):
            raise TcfdnetError(
                f"It needs subject, condition, view, and camera or lidar, but has: {', '.join(arrays) or 'nothing'}."
            )
        return {key: arrays[key] for key in _KEYS if key in arrays}


def _from_embed(arrays: dict[str, np.ndarray]) -> Archive:
    """A row for each walk and sensor. Walks that were named one by one take their labels from their paths."""
    vectors, modalities, root = arrays["embeddings"], arrays["modalities"], None
    if "subject" in arrays:
        walks = Embeddings(vectors, *(arrays[key] for key in _LABELS))
    else:
        folders = [PureWindowsPath(name).parts[:-1] for name in arrays["walks"].tolist()]  # it reads either separator
        if min(map(len, folders)) < len(_LABELS):
            raise TcfdnetError("Its walks are not in <subject>/<condition>/<view> folders, so they have no labels.")
        walks = Embeddings(vectors, *zip(*(folder[-3:] for folder in folders), strict=True))
        root = Path(arrays["walks"][0]).parents[3]
    sensors = {modality: walks.take(modalities == modality) for modality in Modality if modality in modalities}
    if not sensors:
        raise TcfdnetError("It holds no camera or lidar rows.")
    if "origin" in arrays:
        origin = msgspec.json.decode(arrays["origin"].item(), type=Origin)
    elif root and (root / MARK).is_file():
        mark = read_versioned_json(root / MARK, Manifest, FORMAT_VERSION)
        origin = Origin(mark.protocol, mark.split, mark.simulated)
    else:
        origin = Origin(_suggested_protocol(walks))
    return Archive(sensors, origin, str(arrays["model"]) if "model" in arrays else None)


def _suggested_protocol(walks: Embeddings) -> str:
    return "sustech1k" if "000-far" in walks.view else "walks"


def _labelled(arrays: dict[str, np.ndarray]) -> Archive:
    labels = [arrays[key] for key in _LABELS]
    sensors = {
        modality: Embeddings(vectors[:, None] if vectors.ndim == 2 else vectors, *labels)
        for modality in Modality
        if (vectors := arrays.get(modality)) is not None
    }
    walks = next(iter(sensors.values()))
    if "role" not in arrays:
        return Archive(sensors, Origin(_suggested_protocol(walks)))
    keys, role = walk_keys(walks), arrays["role"].astype(str)
    listed = arrays.get("in_gallery_set", np.zeros(len(keys))).astype(bool)
    if role.shape != keys.shape or listed.shape != keys.shape or not set(role) <= {"probe", "gallery"}:
        raise TcfdnetError('Each walk needs one role, "probe" or "gallery", and at most one in_gallery_set flag.')
    if both := set(keys[role == "probe"]) & set(keys[role == "gallery"]):
        raise TcfdnetError(f"{min(both)} is both a probe and a gallery walk.")
    split = Split([], np.unique(walks.subject).tolist(), keys[role == "probe"].tolist(), keys[listed].tolist())
    return Archive(sensors, Origin("freegait", split))
