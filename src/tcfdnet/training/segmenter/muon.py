"""Muon (Jordan et al., 2024) for convolutions. PyTorch's own takes only matrices, and is slow on a CPU."""

from collections.abc import Iterable

import torch
from torch import Tensor


class Muon:
    """Steps along the orthogonal matrix nearest to each weight's momentum, which learns more from each example."""

    def __init__(self, weights: Iterable[Tensor], decay: float = 0.03, momentum: float = 0.95) -> None:
        self._moments = {weight: torch.zeros_like(weight) for weight in weights}
        self._decay, self._momentum = decay, momentum

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, moment in self._moments.items():
            assert weight.grad is not None
            ahead = weight.grad.lerp(moment.lerp_(weight.grad, 1 - self._momentum), self._momentum).flatten(1)
            size = 0.2 * max(ahead.shape) ** 0.5  # of AdamW's steps, so that one rate serves both
            weight.mul_(1 - rate * self._decay).sub_(_orthogonal(ahead).view(weight.shape), alpha=rate * size)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Roughly, by Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
