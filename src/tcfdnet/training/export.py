"""Export a model for other programs: an ONNX graph for each sensor, from a walk's frames to its embedding."""

from pathlib import Path

import msgspec
import onnx
import torch
import torch.nn.functional as F
from torch import Tensor

from tcfdnet.bundle import network_of
from tcfdnet.files import atomic_folder
from tcfdnet.inference.folder import read_model
from tcfdnet.shipped import SHIPPED
from tcfdnet.training.tracing import Embedder, Inputs, trace


class WalkEmbedder(Embedder):
    """The mean over a walk's clips, as one graph. `Recognizer` streams the same mean, to bound its memory."""

    def embed(self, *inputs: Tensor) -> Tensor:
        """`frames` is uint8 (walks, time, channels, 64, 64), and `clips` is (clips, length) frame numbers."""
        frames, clips = inputs
        batch = frames[:, clips]
        means = super().embed(batch.flatten(0, 1)).unflatten(0, batch.shape[:2]).mean(dim=1)
        return F.normalize(means, dim=2) if self.network.config.merged_dim else means

    def examples(self) -> tuple[Inputs, Inputs]:
        def example(walks: int, time: int, clips: int) -> Inputs:
            numbers = torch.arange(clips * self.network.config.frames).reshape(clips, -1) % time
            return {"frames": self.frames(walks, time), "clips": numbers}

        return example(2, 13, 2), example(1, 17, 3)


def export(out: Path, folder: Path | None = None) -> list[Path]:
    """Write `camera.onnx`, `lidar.onnx` and `settings.json` into the new folder `out`. Each graph holds its weights."""
    model = read_model(folder or SHIPPED)
    network = network_of(model)
    with atomic_folder(out) as draft:
        for modality in model.sensors:
            graph = trace(WalkEmbedder(network, modality))
            for tensor in graph.graph.initializer:
                if tensor.external_data:
                    tensor.CopyFrom(
                        onnx.numpy_helper.from_array(model.weights[tensor.external_data[0].value], tensor.name)
                    )
            graph.metadata_props.add(key="fingerprint", value=model.fingerprint)
            (draft / f"{modality}.onnx").write_bytes(graph.SerializeToString())
        (draft / "settings.json").write_bytes(msgspec.json.encode(model.config))
    return sorted(out.iterdir())
