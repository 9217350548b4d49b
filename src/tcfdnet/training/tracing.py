"""From the one PyTorch definition to ONNX graphs."""

import io
import logging
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from tcfdnet.errors import TcfdnetError
from tcfdnet.inference.runtime import open_session
from tcfdnet.model.base import Network
from tcfdnet.preprocess import SIZE
from tcfdnet.preprocess.clips import rendition_for
from tcfdnet.training.equivalents import Equivalents
from tcfdnet.walk import Modality

OPSET = 20
TOLERANCE = 0.01  # of the embeddings' length, which is a cosine of 0.99995

Inputs = Mapping[str, Tensor]


class Embedder(nn.Module):
    """One sensor's clips to their embeddings."""

    def __init__(self, network: Network, modality: Modality) -> None:
        super().__init__()
        self.network, self.modality = network, modality

    def forward(self, *inputs: Tensor) -> Tensor:
        with Equivalents():
            return self.embed(*inputs)

    def embed(self, *inputs: Tensor) -> Tensor:
        (clips,) = inputs
        return self.network.embed(clips, self.modality)

    def examples(self) -> tuple[Inputs, Inputs]:
        """Inputs to trace and inputs to check. The graph leaves free the sizes in which they differ."""
        length = self.network.config.frames
        return {"clips": self.frames(2, length)}, {"clips": self.frames(1, length)}

    def frames(self, count: int, length: int) -> Tensor:
        shape = count, length, rendition_for(self.network.config, self.modality).channels, SIZE, SIZE
        return torch.from_numpy(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))


def trace(embedder: Embedder) -> onnx.ModelProto:
    """A graph whose weights are external data, each named as in the network. It is checked against PyTorch.

    TorchScript's exporter is fifteen times as quick as `torch.export`'s, but is deprecated and knows fewer operators.
    """
    try:
        return _checked(_export(embedder, dynamo=False), embedder)
    except Exception:
        logging.getLogger(__name__).debug("The quick exporter failed.", exc_info=True)
        return _checked(_export(embedder, dynamo=True), embedder)


def _export(embedder: Embedder, dynamo: bool) -> onnx.ModelProto:
    inputs, others = embedder.examples()
    free = {
        name: {axis: f"{name}_{axis}" for axis, size in enumerate(tensor.shape) if size != others[name].shape[axis]}
        for name, tensor in inputs.items()
    }
    common: dict[str, Any] = {"input_names": list(inputs), "output_names": ["embeddings"], "opset_version": OPSET}
    # The exporters remark on torchvision and on their own internals, none of which is the user's concern.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # Neither may optimise, which would fold the weights into new ones. ONNX Runtime does that when it loads.
        arguments = embedder.eval(), tuple(inputs.values())
        if dynamo:
            shapes = (tuple(free.values()),)
            program = torch.onnx.export(*arguments, dynamic_shapes=shapes, optimize=False, verbose=False, **common)
            assert program is not None
            graph = program.model_proto
        else:
            file: Any = io.BytesIO()
            # Kept as inputs, weights that happen to be equal are not merged.
            common |= {"export_params": False, "do_constant_folding": False, "keep_initializers_as_inputs": True}
            torch.onnx.export(*arguments, file, dynamo=False, dynamic_axes=free, **common)
            graph = onnx.load_from_string(file.getvalue())
    _refer_to_weights(graph.graph, embedder)
    return graph


def _refer_to_weights(graph: onnx.GraphProto, embedder: Embedder) -> None:
    """One exporter leaves the weights as inputs, and the other as initializers."""
    weights = embedder.state_dict()
    for values in graph.input, graph.initializer:
        for value in [value for value in values if value.name in weights]:
            values.remove(value)
    for name in sorted({name for node in graph.node for name in node.input} & weights.keys()):
        kind = onnx.helper.np_dtype_to_tensor_dtype(weights[name].numpy().dtype)
        tensor = graph.initializer.add(name=name, data_type=kind, dims=weights[name].shape, data_location="EXTERNAL")
        tensor.external_data.add(key="location", value=name.removeprefix("network."))
    for part in graph, *graph.node:
        part.ClearField("metadata_props")  # they hold source paths from this machine


def _checked(graph: onnx.ModelProto, embedder: Embedder) -> onnx.ModelProto:
    """A tracer records a size or a branch as fixed without a word, so the graph is tried on other sizes."""
    _, inputs = embedder.examples()
    weights = {name: tensor.numpy() for name, tensor in embedder.network.state_dict().items()}
    (found,) = open_session(graph.SerializeToString(), weights).run(None, {k: v.numpy() for k, v in inputs.items()})
    with torch.no_grad():
        expected = embedder.embed(*inputs.values()).numpy()
    if found.shape != expected.shape or not np.linalg.norm(found - expected) <= TOLERANCE * np.linalg.norm(expected):
        raise TcfdnetError(f"The exported {embedder.modality} graph does not give the network's embeddings.")
    return graph
