"""Eight-bit convolutions and linear layers for x86 CPUs, through the oneDNN kernels inside PyTorch.

Activations are scaled afresh for every token or image, so there is nothing to calibrate, and a walk's
embedding does not depend on what else is in the batch.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from tcfdnet.model.resnet import ConvNorm, ResidualBlock

# Without VNNI, pairs of products are added in 16 bits, which full 8-bit weights would overflow.
WEIGHT_LIMIT = 127 if torch.cpu._is_vnni_supported() else 63
SMALLEST_WEIGHT = 32_768  # values; in smaller layers, quantising costs what it saves


def _quantised_weight(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The weight in integers, and each output channel's scale and zero point."""
    scales = weight.flatten(1).abs().amax(dim=1).clamp(min=1e-12) / WEIGHT_LIMIT
    integers = (weight.flatten(1) / scales[:, None]).round_().to(torch.int8).view(weight.shape)
    return integers, scales, torch.zeros(len(weight), dtype=torch.long)


@njit(cache=True, nogil=True, fastmath=True)
def _quantise_rows(rows: np.ndarray, zero: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row as bytes around `zero`, and the size of its step."""
    integers, steps = np.empty(rows.shape, np.uint8), np.empty(len(rows), np.float32)
    # Magnitudes order as their bits do, and a maximum over integers is vectorised where one over floats is not.
    bits, largest = rows.view(np.int32), np.empty(1, np.int32)
    for row in range(len(rows)):
        peak = np.int32(1 << 23)
        for column in range(rows.shape[1]):
            peak = max(peak, np.int32(bits[row, column] & 0x7FFFFFFF))
        largest[0] = peak
        steps[row] = max(largest.view(np.float32)[0], 1e-20) / (255 - zero)
        gain, offset = np.float32(1) / steps[row], np.float32(zero + 0.5)
        for column in range(rows.shape[1]):
            integers[row, column] = np.int32(rows[row, column] * gain + offset)
    return integers, steps


def _quantised(rows: Tensor, zero: int) -> tuple[Tensor, Tensor]:
    integers, steps = _quantise_rows(rows.float().contiguous().numpy(), zero)
    return torch.from_numpy(integers), torch.from_numpy(steps)


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        integers, self.scales, self.zeros = _quantised_weight(linear.weight.detach())
        self.packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self.bias = torch.zeros(len(integers)) if linear.bias is None else linear.bias.detach()

    def forward(self, tokens: Tensor) -> Tensor:
        integers, steps = _quantised(tokens.flatten(0, -2), zero=128)
        products = torch.ops.onednn.qlinear_pointwise(
            integers, 1.0, 128, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, products, steps[:, None], out=products).unflatten(0, tokens.shape[:-1])


class Int8Conv(nn.Module):
    """For inputs that a ReLU has made non-negative."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        assert conv.bias is not None
        integers, self.scales, self.zeros = _quantised_weight(conv.weight.detach())
        self.geometry = list(conv.stride), list(conv.padding), [1, 1], 1
        self.packed = torch.ops.onednn.qconv_prepack(integers, self.scales, 1.0, 0, *self.geometry, None)
        self.bias = conv.bias.detach()[:, None, None]

    def forward(self, maps: Tensor) -> Tensor:
        channels_last = maps.permute(0, 2, 3, 1)
        integers, steps = _quantised(channels_last.flatten(1), zero=0)
        inputs = integers.view(channels_last.shape).permute(0, 3, 1, 2), 1.0, 0
        weights = self.packed, self.scales, self.zeros, None
        products = torch.ops.onednn.qconv2d_pointwise(
            *inputs, *weights, *self.geometry, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, products, steps[:, None, None, None], out=products)


def quantise_convolutions(resnet: nn.Module) -> None:
    """Replace the residual blocks' large convolutions, whose batch normalisation is already folded."""
    for block in [module for module in resnet.modules() if isinstance(module, ResidualBlock)]:
        for pair in block.first, block.second, block.shortcut:
            if isinstance(pair, ConvNorm) and isinstance(conv := pair[0], nn.Conv2d):
                pair[0] = Int8Conv(conv) if conv.weight.numel() >= SMALLEST_WEIGHT else conv


def quantise_linear_layers(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and child.weight.numel() >= SMALLEST_WEIGHT:
            setattr(module, name, Int8Linear(child))
        else:
            quantise_linear_layers(child)
