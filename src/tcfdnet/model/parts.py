"""From a feature map to an embedding: horizontal pyramid pooling and separate FCs."""

import torch
from torch import Tensor, nn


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


class SharedPrototypes(nn.Module):
    """Further parts, pooled by queries that both sensors share. Our reading of CrossGait, for comparison."""

    def __init__(self, count: int, dim: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(count, dim) / dim**0.5)

    def forward(self, maps: Tensor) -> Tensor:
        """Map (batch, dim, height, width) to (batch, count, dim)."""
        locations = maps.flatten(2)
        return (self.queries @ locations).softmax(dim=2) @ locations.mT
