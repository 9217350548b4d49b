"""The fine-grained branch: ResNet-9 on each frame (Sec. 3.2.1)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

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
    """The paper does not say what the sensors share. Each has its own stem and first block, unless `shared_stem`."""

    def __init__(
        self, channels: dict[Modality, int], widths: tuple[int, int, int, int], stem_stride: int, shared_stem: bool
    ) -> None:
        super().__init__()
        first, second, third, last = widths
        stems = (
            {"both": channels[Modality.CAMERA]} if shared_stem else {m.value: count for m, count in channels.items()}
        )
        self.stems = nn.ModuleDict(
            {
                name: nn.Sequential(
                    ConvNorm(inputs, first, 3, stem_stride), nn.ReLU(inplace=True), ResidualBlock(first, first, 1)
                )
                for name, inputs in stems.items()
            }
        )
        self.shared = nn.Sequential(
            ResidualBlock(first, second, 2), ResidualBlock(second, third, 2), ResidualBlock(third, last, 1)
        )

    def forward(self, images: dict[Modality, Tensor]) -> Tensor:
        """Map each sensor's (n, channels, height, width) to one batch of feature maps, in the order given."""
        if "both" in self.stems:
            return self.shared(self.stems["both"](torch.cat(list(images.values()))))
        early = [self.stems[modality.value](batch) for modality, batch in images.items()]
        return self.shared(torch.cat(early) if len(early) > 1 else early[0])
