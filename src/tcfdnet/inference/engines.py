"""Running a network with PyTorch: the plain reference, and the tuned path."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from tcfdnet.bundle import network_of
from tcfdnet.inference.batching import WIDE, clips_per_batch
from tcfdnet.inference.folder import StoredModel
from tcfdnet.inference.hardware import choose_device, has_fast_int8, has_native_bfloat16, memory_advice
from tcfdnet.model.base import Network, to_channels_last
from tcfdnet.model.resnet import ConvNorm
from tcfdnet.model.tower import FeedForward
from tcfdnet.walk import Modality

IMAGES_IN_CACHE = 10
REMEDY = "Free the GPU of other programs, or choose --device cpu."


class TorchEngine:
    """Eager PyTorch on the network as it is given."""

    def __init__(self, network: Network, device: torch.device, bfloat16: bool = False) -> None:
        with memory_advice(REMEDY):
            self.network, self.device, self.bfloat16 = network.to(device).eval(), device, bfloat16
        self.clips_per_batch = clips_per_batch(network.config, device.type)

    @torch.inference_mode()
    def __call__(self, clips: np.ndarray, modality: Modality) -> np.ndarray:
        with memory_advice(REMEDY):
            return self._in_batches_that_fit(torch.from_numpy(clips), modality).numpy()

    def _in_batches_that_fit(self, clips: Tensor, modality: Modality) -> Tensor:
        try:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                return self.network.embed(clips.to(self.device), modality).float().cpu()
        except torch.OutOfMemoryError:
            if len(clips) == 1:
                raise
        self.clips_per_batch = min(self.clips_per_batch, len(clips) // 2)
        return torch.cat([self._in_batches_that_fit(half, modality) for half in clips.chunk(2)])


class FewAtATime(nn.Module):
    """Run a wide ResNet on so few images that its feature maps stay in a CPU's cache."""

    def __init__(self, resnet: nn.Module) -> None:
        super().__init__()
        self.resnet = resnet

    def forward(self, images: dict[Modality, Tensor]) -> Tensor:
        return torch.cat([self.resnet({m: few}) for m, batch in images.items() for few in batch.split(IMAGES_IN_CACHE)])


def pytorch_engine(model: StoredModel, device: str, tuned: bool) -> TorchEngine:
    chosen = choose_device(device)
    return (tuned_engine if tuned else TorchEngine)(network_of(model), chosen)


def tuned_engine(network: Network, device: torch.device) -> TorchEngine:
    """It rewrites `network` in place, which spares a copy of a large tower."""
    for pair in [module for module in network.eval().modules() if isinstance(module, ConvNorm)]:
        pair[0], pair[1] = fuse_conv_bn_eval(*pair), nn.Identity()
    to_channels_last(network)
    # A narrow network spends its time outside the products, so lower precision would only add error.
    wide = network.config.dim >= WIDE and not network.config.network
    bfloat16 = has_native_bfloat16(device) and (wide or device.type == "cuda")
    if wide and has_fast_int8(device):
        _quantise(network, linear_layers=not bfloat16)
    return TorchEngine(network, device, bfloat16)


def _quantise(network: Network, linear_layers: bool) -> None:
    from tcfdnet.inference.int8 import quantise_convolutions, quantise_linear_layers

    if network.config.resnet:
        quantise_convolutions(resnet := network.get_submodule("resnet"))
        network.add_module("resnet", FewAtATime(resnet))
    if not linear_layers:
        return
    for name in "tower", "adapter", "mf":
        if hasattr(network, name):
            quantise_linear_layers(getattr(network, name))
    for block in network.modules():
        # PyTorch's exact GELU is thrice as quick as its tanh form, and differs by less than 8 bits can show.
        if isinstance(block, FeedForward) and block.activation == "gelu_pytorch_tanh":
            block.activation = "gelu"
