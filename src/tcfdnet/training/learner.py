"""One optimisation step, on whichever devices Fabric has."""

from typing import Any

import torch
from lightning_fabric import Fabric
from torch import Tensor

from tcfdnet.config import Recipe
from tcfdnet.data.sampler import Batch
from tcfdnet.training.distributed import synchronise_batch_norm
from tcfdnet.training.objective import Objective
from tcfdnet.training.optimizer import make_optimizers, rate_factor


class Learner:
    def __init__(self, objective: Objective, recipe: Recipe, fabric: Fabric) -> None:
        if fabric.world_size > 1:
            synchronise_batch_norm(objective.network, fabric.device)
        objective.to(fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if recipe.train.compile:
            objective.network.compile()
        self.objective, self.recipe, self.fabric = objective, recipe, fabric
        self.wrapped = fabric.setup_module(objective)
        self.optimizers = make_optimizers(objective, recipe.train)
        self.weights = [weight for weight in objective.parameters() if weight.requires_grad]
        self.statistics = [buffer for name, buffer in objective.named_buffers() if "running_" in name]
        self.steps_done = 0

    def backpropagate(self, batch: Batch) -> dict[str, Tensor]:
        batch = self.fabric.to_device(batch)
        self.objective.zero_grad()
        terms = self.wrapped(batch.augmented(self.recipe), batch.people, batch.walks)
        self.fabric.backward(terms["loss"])
        return {name: term.detach() for name, term in terms.items()}

    def step(self, batch: Batch) -> dict[str, Tensor]:
        """Learn from `batch`, unless its gradient is not finite. Nothing here waits for the device."""
        before = [statistic.clone() for statistic in self.statistics]
        terms = self.backpropagate(batch)
        gradients = [weight.grad for weight in self.weights if weight.grad is not None]
        finite = (terms["loss"] + torch.nn.utils.get_total_norm(gradients)).isfinite()
        for gradient in gradients:
            gradient.masked_fill_(~finite, 0)
        for statistic, old in zip(self.statistics, before, strict=True):
            statistic.copy_(statistic.where(finite, old))
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = self.recipe.train.learning_rate * rate_factor(self.recipe.train, self.steps_done)
            optimizer.step()
        self.steps_done += 1
        return terms | {"finite": finite.float()}

    def state_dict(self) -> dict[str, Any]:
        optimizers = [optimizer.state_dict() for optimizer in self.optimizers]
        return {"step": self.steps_done, "objective": self.objective.state_dict(), "optimizers": optimizers}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps_done = state["step"]
        self.objective.load_state_dict(state["objective"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
