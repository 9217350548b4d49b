"""An encoder, a network and a loss of one's own. docs/own-parts.md walks through them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.config import ModelConfig
from tcfdnet.model.base import Features


class EnergyImage(nn.Module):
    """A clip as one picture: the body's mean outline, how much each pixel moves, and where the body always is."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()

    def forward(self, clips: Tensor, sensor: str) -> Tensor:
        """Map (batch, frames, channels, 64, 64), from 0 to 1, to (batch, 3, 64, 64)."""
        outlines = clips.amax(dim=2)
        mean = outlines.mean(dim=1)
        return torch.stack([mean, 2 * (outlines - mean[:, None]).abs().mean(dim=1), outlines.amin(dim=1)], dim=1)


def layer(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class EnergyNet(nn.Module):
    """Four convolutions on that picture. Each sensor has the first to itself."""

    def __init__(self, config: ModelConfig, width: int = 16) -> None:
        super().__init__()
        self.parts, dim = config.learned_shape
        self.picture = EnergyImage(config)
        self.first = nn.ModuleDict({sensor: layer(3, width, 2) for sensor in ("camera", "lidar")})
        self.rest = nn.Sequential(layer(width, 2 * width, 2), layer(2 * width, 4 * width, 2), layer(4 * width, 64, 1))
        self.head = nn.Sequential(nn.Linear(8 * 64, self.parts * dim, bias=False), nn.BatchNorm1d(self.parts * dim))

    def forward(self, clips: dict[str, Tensor]) -> Tensor:
        """Map one sensor's clips, or both sensors', to (all their rows in that order, parts, dim)."""
        early = [self.first[sensor](self.picture(batch, sensor)) for sensor, batch in clips.items()]
        strips = self.rest(torch.cat(early)).mean(dim=3)
        return self.head(strips.flatten(1)).unflatten(1, (self.parts, -1))


class CentreLoss(nn.Module):
    """Draw both sensors' embeddings of a person toward one learned direction."""

    def __init__(self, config: ModelConfig, people: int) -> None:
        super().__init__()
        parts, dim = config.learned_shape
        self.centres = nn.Parameter(0.01 * torch.randn(people, parts * dim))

    def forward(self, camera: Tensor, lidar: Tensor, people: Tensor, features: Features) -> Tensor:
        """`camera` and `lidar` are (batch, parts, dim), and `people` (2, batch) numbers their rows' people."""
        embeddings = torch.cat([camera, lidar]).flatten(1)
        return 1 - F.cosine_similarity(embeddings, self.centres[people.flatten()]).mean()
