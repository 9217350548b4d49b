"""Ways to run a network on clips: the plain reference, and the tuned path."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from tcfdnet.errors import TcfdnetError
from tcfdnet.inference.hardware import has_fast_int8, has_native_bfloat16
from tcfdnet.model.network import TCFDNet
from tcfdnet.model.resnet import ConvNorm
from tcfdnet.model.tower import FeedForward
from tcfdnet.walk import Modality

IMAGES_PER_BATCH = {"cpu": 64, "cuda": 2048}
IMAGES_IN_CACHE = 10
WIDE = 256


class Engine(Protocol):
    clips_per_batch: int

    def __call__(self, clips: np.ndarray, modality: Modality) -> np.ndarray:
        """Map uint8 (clips, frames, channels, 64, 64) to float32 (clips, parts, dim)."""


class TorchEngine:
    """Eager PyTorch on the network as it is given."""

    def __init__(self, network: TCFDNet, device: torch.device, bfloat16: bool = False) -> None:
        self.network, self.device, self.bfloat16 = network.to(device).eval(), device, bfloat16
        images = network.config.images_per_clip * (1 + network.config.mirror)
        self.clips_per_batch = max(IMAGES_PER_BATCH[device.type] // images, 1)

    @torch.inference_mode()
    def __call__(self, clips: np.ndarray, modality: Modality) -> np.ndarray:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            embeddings = self.network.embed(torch.from_numpy(clips).to(self.device), modality)
        return embeddings.float().cpu().numpy()


class FewAtATime(nn.Module):
    """Run a wide ResNet on so few images that its feature maps stay in a CPU's cache."""

    def __init__(self, resnet: nn.Module) -> None:
        super().__init__()
        self.resnet = resnet

    def forward(self, images: dict[Modality, Tensor]) -> Tensor:
        return torch.cat([self.resnet({m: few}) for m, batch in images.items() for few in batch.split(IMAGES_IN_CACHE)])


def make_engine(name: str, network: TCFDNet, device: torch.device) -> Engine:
    """The tuned engine rewrites `network` in place, which spares a copy of a large tower."""
    if name == "reference":
        return TorchEngine(network, device)
    if name != "auto":
        raise TcfdnetError(f"There is no engine {name!r}. Choose auto or reference.")
    for pair in [module for module in network.eval().modules() if isinstance(module, ConvNorm)]:
        pair[0], pair[1] = fuse_conv_bn_eval(*pair), nn.Identity()
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    # A narrow network spends its time outside the products, so lower precision would only add error.
    wide = network.config.dim >= WIDE
    bfloat16 = has_native_bfloat16(device) and (wide or device.type == "cuda")
    if wide and has_fast_int8(device):
        _quantise(network, linear_layers=not bfloat16)
    return TorchEngine(network, device, bfloat16)


def _quantise(network: TCFDNet, linear_layers: bool) -> None:
    from tcfdnet.inference.int8 import quantise_convolutions, quantise_linear_layers

    if network.config.resnet:
        quantise_convolutions(network.resnet)
        network.add_module("resnet", FewAtATime(network.resnet))
    if not linear_layers:
        return
    for name in "tower", "adapter", "mf":
        if hasattr(network, name):
            quantise_linear_layers(getattr(network, name))
    for block in network.modules():
        # PyTorch's exact GELU is thrice as quick as its tanh form, and differs by less than 8 bits can show.
        if isinstance(block, FeedForward) and block.activation == "gelu_pytorch_tanh":
            block.activation = "gelu"
