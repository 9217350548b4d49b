"""Optimisers and learning-rate schedules."""

from typing import Any

import torch
from torch import Tensor, nn

from tcfdnet.config import TrainConfig

MOMENTUM = 0.9
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315


def rate_factor(config: TrainConfig, step: int) -> float:
    progress = step / max(config.steps, 1)
    if config.schedule == "steps":
        # The paper's milestones, 10,000 and 20,000 of 25,000, as shares of any length.
        return 0.1 ** ((progress >= 0.4) + (progress >= 0.8))
    return min((progress + 0.002) / 0.05, (1 - progress) / 0.95)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring every singular value near one, keeping the singular vectors."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan et al., 2024), scaled to take Adam's learning rates.

    PyTorch's own takes no convolutions, and works in bfloat16, which most CPUs only emulate.
    """

    found_inf = torch.zeros(())  # 1 skips the next step whole, as it does in PyTorch's fused optimisers

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        taken = self.found_inf == 0
        for group in self.param_groups:
            rate, freshness = group["lr"] * taken, (1 - MOMENTUM) * taken
            kept = 1 - rate * group["weight_decay"]
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                gradient = weight.grad.where(taken, 0)
                ahead = gradient.lerp(self.state[weight]["momentum"].lerp_(gradient, freshness), MOMENTUM)
                # Only the separate FCs have three axes. Their matrices are stacked into one.
                update = orthogonalise(ahead.flatten(0, 1) if weight.ndim == 3 else ahead.flatten(1))
                weight.mul_(kept).addcmul_(update.view(weight.shape), rate, value=-0.2 * max(update.shape) ** 0.5)


def make_optimizers(module: nn.Module, config: TrainConfig) -> list[torch.optim.Optimizer]:
    """Muon, where it is chosen, takes the matrices of the network's `muon_blocks`. Adam takes the rest."""
    for_muon, matrices, vectors = [], [], []
    blocks = tuple(f"network.{block}." for block in config.muon_blocks)
    for name, weight in module.named_parameters():
        if not weight.requires_grad:
            continue
        if weight.ndim <= 1:
            vectors.append(weight)
        elif config.optimizer == "muon" and name.startswith(blocks):
            for_muon.append(weight)
        else:
            matrices.append(weight)
    defaults = {"lr": config.learning_rate, "weight_decay": config.weight_decay}
    groups = [{"params": matrices, **defaults}, {"params": vectors, **defaults, "weight_decay": 0}]
    adam = torch.optim.AdamW(groups, fused=True)
    return [adam, Muon(for_muon, defaults)] if for_muon else [adam]
