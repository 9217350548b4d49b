"""Optimisers and learning-rate schedules."""

from typing import Any

import torch
from torch import Tensor, nn

from tcfdnet.config import TrainConfig

MOMENTUM, SLOW = 0.9, 0.99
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

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
                update = orthogonalise(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.view(weight.shape), alpha=-0.2 * group["lr"] * max(update.shape) ** 0.5)


class Soap(torch.optim.Optimizer):
    """Adam in the eigenbasis of each matrix's gradient covariances (SOAP; Vyas et al., 2024)."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                gradient = weight.grad.flatten(1) if weight.ndim != 3 else weight.grad.flatten(0, 1)
                direction = self._direction(gradient, self.state[weight])
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(direction.view(weight.shape), alpha=-group["lr"])

    def _direction(self, gradient: Tensor, state: dict[str, Any]) -> Tensor:
        if not state:
            state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
            state["covariances"] = [gradient @ gradient.T, gradient.T @ gradient]
            state["bases"] = [
                torch.linalg.eigh(c + 1e-30 * torch.eye(len(c), device=c.device))[1].flip(1)
                for c in state["covariances"]
            ]
            return torch.zeros_like(gradient)
        state["step"] += 1
        left, right = state["bases"]
        mean = left.T @ state["mean"].lerp_(gradient, 1 - MOMENTUM) @ right
        square = state["square"].lerp_((left.T @ gradient @ right).square_(), 1 - SLOW)
        scale = (1 - SLOW ** state["step"]) ** 0.5 / (1 - MOMENTUM ** state["step"])
        direction = scale * left @ (mean / (square.sqrt() + 1e-12)) @ right.T
        for covariance, rows in zip(state["covariances"], (gradient, gradient.T), strict=True):
            covariance.addmm_(rows, rows.T, beta=SLOW, alpha=1 - SLOW)
        if state["step"] % 10 == 0 or state["step"] < 10:
            for axis, (covariance, basis) in enumerate(
                zip(state["covariances"], state["bases"], strict=True)
            ):
                power = covariance @ basis
                order = (basis * power).sum(dim=0).argsort(descending=True)
                state["square"] = state["square"].index_select(axis, order)
                basis.copy_(torch.linalg.qr(power[:, order])[0])
        return direction


def make_optimizers(module: nn.Module, config: TrainConfig) -> list[torch.optim.Optimizer]:
    """Muon, where it is chosen, takes the ResNet's kernels. Adam takes the rest."""
    kernels, others = [], []
    for name, weight in module.named_parameters():
        if weight.requires_grad:
            for_muon = (
                config.optimizer != "adam"
                and ("resnet." in name or "merge." in name or (config.optimizer == "soap" and "fcs." in name))
                and weight.ndim > 1
            )
            (kernels if for_muon else others).append(weight)
    groups = [
        {"params": [weight for weight in others if weight.ndim > 1], "weight_decay": config.weight_decay},
        {"params": [weight for weight in others if weight.ndim <= 1], "weight_decay": 0},
    ]
    optimizers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, config.learning_rate, fused=True)]
    if kernels:
        optimizers.append(
            (Muon if config.optimizer == "muon" else Soap)(
                kernels, {"lr": config.learning_rate, "weight_decay": config.weight_decay}
            )
        )
    return optimizers
