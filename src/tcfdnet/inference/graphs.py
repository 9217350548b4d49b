"""A model's ONNX graphs, one for each sensor, from clips to embeddings. They name the weights and hold none."""

import shlex
from collections.abc import Mapping

import msgspec
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file, read_versioned_json
from tcfdnet.inference.fingerprint import digest
from tcfdnet.inference.folder import StoredModel
from tcfdnet.walk import Modality

FORMAT_VERSION = 1
INDEX = "graphs.json"


class Index(msgspec.Struct, frozen=True):
    """It is a file of its own, so that a model gains graphs with no change to its fingerprint."""

    version: int
    checksums: dict[Modality, str]


def write_graphs(model: StoredModel, graphs: Mapping[Modality, bytes]) -> None:
    files = {f"{modality}.onnx": graph for modality, graph in graphs.items()}
    files[INDEX] = msgspec.json.encode(Index(FORMAT_VERSION, _checksums(model, graphs)))
    for name, content in files.items():
        with atomic_file(model.folder / name, overwrite=True) as draft:
            draft.write_bytes(content)


def read_graphs(model: StoredModel) -> dict[Modality, bytes] | None:
    if not (model.folder / INDEX).exists():
        return None
    index = read_versioned_json(model.folder / INDEX, Index, FORMAT_VERSION)
    try:
        graphs = {modality: (model.folder / f"{modality}.onnx").read_bytes() for modality in model.sensors}
    except OSError as error:
        raise TcfdnetError(f"Cannot read {error.filename}: {error.strerror}. {how_to_add_graphs(model)}") from error
    if not _checksums(model, graphs).items() <= index.checksums.items():
        raise TcfdnetError(
            f"The graphs in {model.folder} do not match its fingerprint: one is damaged, was edited, or is another "
            f"model's. {how_to_add_graphs(model)}"
        )
    return graphs


def how_to_add_graphs(model: StoredModel) -> str:
    return f"On a machine with tcfdnet's train extra, run once: tcfdnet add-graphs {shlex.quote(str(model.folder))}"


def _checksums(model: StoredModel, graphs: Mapping[Modality, bytes]) -> dict[Modality, str]:
    return {m: digest(model.fingerprint, {m.value: np.frombuffer(graph, np.uint8)}) for m, graph in graphs.items()}
