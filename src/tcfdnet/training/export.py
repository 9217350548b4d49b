"""Export a model as ONNX: one graph for each sensor, from a walk's frames to its embedding."""

import logging
import os
import warnings
from pathlib import Path

import msgspec
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.bundle import SHIPPED, load_bundle
from tcfdnet.data.clips import rendition_for
from tcfdnet.errors import needs_extra
from tcfdnet.files import atomic_folder
from tcfdnet.model.network import TCFDNet
from tcfdnet.preprocess import SIZE
from tcfdnet.walk import Modality


class WalkEmbedder(nn.Module):
    """The mean over a walk's clips, as one graph. `Recognizer` streams the same mean, to bound its memory."""

    def __init__(self, network: TCFDNet, modality: Modality) -> None:
        super().__init__()
        self.network, self.modality = network, modality

    def forward(self, frames: Tensor, clips: Tensor) -> Tensor:
        """`frames` is uint8 (walks, time, channels, 64, 64), and `clips` is (clips, length) frame numbers."""
        config = self.network.config
        batch = frames.float()[:, clips]
        embeddings = self.network.embed(batch.flatten(0, 1), self.modality)
        means = embeddings.unflatten(0, batch.shape[:2]).mean(dim=1)
        return F.normalize(means, dim=2) if config.merged_dim else means


def export(out: Path, model: Path | None = None) -> list[Path]:
    """Write `camera.onnx`, `lidar.onnx` and `settings.json` into the new folder `out`."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the exporter may load ONNX Runtime, whose telemetry is on by default
    with needs_extra("onnx", "Exporting"):
        import onnxscript  # noqa: F401
    bundle = load_bundle(model or SHIPPED)
    config, free = bundle.network.config, torch.export.Dim.DYNAMIC
    # The exporter remarks on torchvision and on its own internals, none of which is the user's concern.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with atomic_folder(out) as folder, warnings.catch_warnings(action="ignore"):
        for modality in Modality:
            frames = torch.zeros(2, 13, rendition_for(config, modality).channels, SIZE, SIZE, dtype=torch.uint8)
            program = torch.onnx.export(
                WalkEmbedder(bundle.network, modality).eval(),
                (frames, torch.zeros(3, config.frames, dtype=torch.long)),
                output_names=["embeddings"],
                dynamic_shapes={"frames": {0: free, 1: free}, "clips": {0: free}},
                verbose=False,
            )
            assert program is not None
            # Each node's notes hold source paths from this machine.
            for node in program.model.graph.all_nodes():
                node.metadata_props.clear()
            program.model.metadata_props["fingerprint"] = bundle.fingerprint
            program.save(folder / f"{modality}.onnx")
        (folder / "settings.json").write_bytes(msgspec.json.encode(config))
    return sorted(out.iterdir())
