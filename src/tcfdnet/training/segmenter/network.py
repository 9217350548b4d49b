"""A small U-Net that sees a crop of the picture beside the same crop of the empty scene."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTHS = 16, 32, 48, 96, 128  # at strides 2 to 32


class Seen(NamedTuple):
    mask: Tensor  # (batch, rows, columns): logits of the person who fills the crop
    cells: Tensor  # (batch, 5, rows / 4, columns / 4): a logit of anyone, then from there to their box's sides
    # (batch, 3): logits that a person fills the crop, of the share that nothing hides, and that no edge cuts them
    verdict: Tensor


def _conv(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (size - stride + 1) // 2
    return nn.Sequential(nn.Conv2d(before, after, size, stride, padding, bias=False), nn.BatchNorm2d(after), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(_conv(width, width), _conv(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.change(features))


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        a, b, c, d, e = WIDTHS
        self.down = nn.ModuleList(
            [
                _conv(8, a, 4, 2),
                nn.Sequential(_conv(a, b, stride=2), _conv(b, b)),
                nn.Sequential(_conv(b, c, stride=2), Residual(c)),
                nn.Sequential(_conv(c, d, stride=2), Residual(d)),
                nn.Sequential(_conv(d, e, stride=2), Residual(e)),
            ]
        )
        # Which person fills the crop is a matter of place, which convolutions alone do not know.
        self.place = nn.Parameter(torch.zeros(1, c, 16, 12))
        self.narrow = nn.ModuleList(_conv(wide, slim, 1) for wide, slim in [(e, d), (d, c), (c, b), (b, a)])
        self.up = nn.ModuleList(_conv(width, width) for width in (d, c, b, a))
        self.mask = nn.Sequential(nn.Conv2d(a, 4, 3, padding=1), nn.PixelShuffle(2))
        self.cells = nn.Sequential(_conv(b, b, 1), nn.Conv2d(b, 5, 1))
        self.verdict = nn.Sequential(nn.Flatten(), nn.Linear(e * 12, 48), nn.ReLU(), nn.Linear(48, 3))

    def forward(self, pair: Tensor) -> Seen:
        """`pair` is (batch, 6, 128, 96), from 0 to 255: the picture's RGB, then the scene's."""
        features, skips = _with_contrast(pair), []
        for level, block in enumerate(self.down):
            features = block(features) + self.place if level == 2 else block(features)
            skips.append(features)
        verdict, levels = self.verdict(skips.pop()), []
        for narrow, block in zip(self.narrow, self.up, strict=True):
            features = block(F.interpolate(narrow(features), scale_factor=2.0) + skips.pop())
            levels.append(features)
        return Seen(self.mask(features)[:, 0], self.cells(levels[-2]), verdict)


def _with_contrast(pair: Tensor) -> Tensor:
    """Brightness is evened out, and two channels say how much changed, and by what ratio, as a shadow keeps one."""
    pair = pair / (pair.mean(dim=(1, 2, 3), keepdim=True) + 24)
    picture, scene = pair[:, :3], pair[:, 3:]
    change = (picture - scene).abs().mean(dim=1, keepdim=True).add(1e-3).sqrt()
    now, before = picture.mean(dim=1, keepdim=True), scene.mean(dim=1, keepdim=True)
    return torch.cat([pair - 0.8, 2 * change, 3 * (now - before) / (now + before + 0.1)], dim=1)
