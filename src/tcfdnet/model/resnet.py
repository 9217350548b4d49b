"""The fine-grained branch: ResNet-9 on each frame (Sec. 3.2.1)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.config import ModelConfig
from tcfdnet.walk import Modality


class ConvNorm(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        nn.init.xavier_uniform_(convolution.weight)
        super().__init__(convolution, nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first, self.second = ConvNorm(inputs, outputs, 3, stride), ConvNorm(outputs, outputs, 3)
        self.shortcut = ConvNorm(inputs, outputs, 1) if (inputs, 1) != (outputs, stride) else nn.Identity()
        self.stride = stride

    def forward(self, maps: Tensor) -> Tensor:
        # The same as a strided 1x1 convolution, whose AVX2 gradient corrupts memory below 8 channels.
        # A slice would do too, but its gradient is not channels last, which slows every layer before it.
        sampled = F.avg_pool2d(maps, 1, self.stride) if self.stride > 1 else maps
        return self.second(self.first(maps).relu_()).add_(self.shortcut(sampled)).relu_()


class ResNet9(nn.Module):
    """The paper does not say what the sensors share. Each has its own stem and first blocks, unless `shared_stem`."""

    def __init__(self, channels: dict[Modality, int], config: ModelConfig) -> None:
        super().__init__()
        first = config.widths[0]
        blocks = list(zip((first, *config.widths), config.widths, (1, 2, 2, 1), strict=False))

        def stem(inputs: int) -> nn.Sequential:
            start = ConvNorm(inputs, first, 3, config.stem_stride), nn.ReLU(inplace=True)
            return nn.Sequential(*start, *(ResidualBlock(*block) for block in blocks[: config.own_blocks]))

        stems = {"both": channels[Modality.CAMERA]} if config.shared_stem else {m.value: n for m, n in channels.items()}
        self.stems = nn.ModuleDict({name: stem(inputs) for name, inputs in stems.items()})
        self.shared = nn.Sequential(*(ResidualBlock(*block) for block in blocks[config.own_blocks :]))

    def forward(self, images: dict[Modality, Tensor]) -> Tensor:
        """Map each sensor's (n, channels, height, width) to one batch of feature maps, in the order given."""
        if "both" in self.stems:
            return self.shared(self.stems["both"](torch.cat(list(images.values()))))
        early = [self.stems[modality.value](batch) for modality, batch in images.items()]
        return self.shared(torch.cat(early) if len(early) > 1 else early[0])
