"""From a feature map to an embedding: horizontal pyramid pooling and separate FCs."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.walk import Modality


def horizontal_pyramid_pooling(maps: Tensor, strips: int) -> Tensor:
    """Map (batch, dim, height, width) to (batch, strips, dim): each strip's mean plus its maximum."""
    cells = maps.flatten(2).mT.unflatten(1, (strips, -1))
    return cells.mean(dim=2) + cells.amax(dim=2)


class SeparateFCs(nn.Module):
    """One bias-free matrix for each part."""

    def __init__(self, parts: int, dim: int, part_dim: int) -> None:
        super().__init__()
        bound = (6 / (dim + part_dim) / parts) ** 0.5
        self.weight = nn.Parameter(torch.empty(parts, dim, part_dim).uniform_(-bound, bound))

    def forward(self, parts: Tensor) -> Tensor:
        """Map (batch, parts, dim) to (batch, parts, part_dim)."""
        return (parts.transpose(0, 1) @ self.weight).transpose(0, 1)


class MergedParts(nn.Module):
    """One short unit vector from all the parts. Not in the paper.

    What a strip's width says about the body depends on the view, which only the other strips reveal, so the
    separate FCs are summed and refined by residual layers. Each sensor is then centred by its own statistics.
    """

    def __init__(self, dim: int, merged_dim: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(nn.BatchNorm1d(dim), nn.Linear(dim, 2 * dim), nn.GELU(), nn.Linear(2 * dim, dim))
            for _ in range(2)
        )
        self.out = nn.Linear(dim, merged_dim, bias=False)
        self.centres = nn.ModuleDict(
            {modality.value: nn.BatchNorm1d(merged_dim, affine=False) for modality in Modality}
        )

    def forward(self, parts: Tensor, rows: dict[Modality, slice]) -> Tensor:
        """Map (batch, parts, dim) to (batch, 1, merged_dim). `rows` says which rows are each sensor's."""
        merged = parts.sum(dim=1)
        for layer in self.layers:
            merged = merged + layer(merged)
        merged = self.out(merged).float()
        centred = torch.cat([self.centres[modality.value](merged[own]) for modality, own in rows.items()])
        return F.normalize(centred, dim=1)[:, None]


class SharedPrototypes(nn.Module):
    """Further parts, pooled by queries that both sensors share. Our reading of CrossGait, for comparison."""

    def __init__(self, count: int, dim: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(count, dim) / dim**0.5)

    def forward(self, maps: Tensor) -> Tensor:
        """Map (batch, dim, height, width) to (batch, count, dim)."""
        locations = maps.flatten(2)
        return (self.queries @ locations).softmax(dim=2) @ locations.mT
