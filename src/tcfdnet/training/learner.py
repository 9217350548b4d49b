"""One optimisation step, on whichever devices Fabric has."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from lightning_fabric import Fabric
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from tcfdnet.config import Recipe
from tcfdnet.data.sampler import Batch
from tcfdnet.inference.batching import WIDE
from tcfdnet.model.base import to_channels_last
from tcfdnet.model.resnet import ResidualBlock
from tcfdnet.training.distributed import synchronise_batch_norm
from tcfdnet.training.objective import Objective
from tcfdnet.training.optimizer import make_optimizers, rate_factor
from tcfdnet.training.replay import Replayed
from tcfdnet.walk import Modality

log = logging.getLogger(__name__)

Clips = dict[Modality, Tensor]
Terms = dict[str, Tensor]


class Learner:
    def __init__(self, objective: Objective, recipe: Recipe, fabric: Fabric) -> None:
        if fabric.world_size > 1:
            synchronise_batch_norm(objective.network, fabric.device)
        to_channels_last(objective.to(fabric.device).network)
        self.objective, self.recipe, self.fabric = objective, recipe, fabric
        self.recomputing = False
        if recipe.train.recompute:
            self._start_recomputing()
        if recipe.train.compile:
            objective.network.compile()
        self.wrapped = fabric.setup_module(objective)
        self.optimizers = make_optimizers(objective, recipe.train)
        self.weights = [weight for weight in objective.parameters() if weight.requires_grad]
        self.statistics = [buffer for name, buffer in objective.named_buffers() if "running_" in name]
        self.rate = torch.zeros((), device=fabric.device)  # a tensor, so that a replayed step sees it change
        self.steps_done = 0
        self._run: Callable[..., Terms] = Replayed(self._update) if self._can_replay() else self._update

    def inputs_of(self, batch: Batch) -> tuple[Clips, Tensor, Tensor]:
        batch = self.fabric.to_device(batch)
        return batch.augmented(self.recipe), batch.people, batch.walks

    def step(self, batch: Batch) -> Terms:
        return self.learn(*self.inputs_of(batch))

    def learn(self, clips: Clips, people: Tensor, walks: Tensor) -> Terms:
        """Take a step. If its gradient is not finite, nothing changes. In one process, nothing waits for the device."""
        self.rate.fill_(self.recipe.train.learning_rate * rate_factor(self.recipe.train, self.steps_done))
        terms = self._run(clips, people, walks)
        self.steps_done += 1
        return terms

    def backpropagate(self, clips: Clips, people: Tensor, walks: Tensor) -> Terms:
        self.objective.zero_grad()
        terms = self.wrapped(clips, people, walks)
        once = self._read_statistics() if self.recomputing else None
        self.fabric.backward(terms["loss"])
        if once is not None:  # the recomputed blocks have counted this batch twice
            self._write_statistics(once)
        return {name: term.detach() for name, term in terms.items()}

    def _update(self, *inputs: Any) -> Terms:
        before = self._read_statistics()
        terms = self._backpropagate_within_memory(inputs, before)
        gradients = [weight.grad for weight in self.weights if weight.grad is not None]
        finite = (terms["loss"] + torch.nn.utils.get_total_norm(gradients)).isfinite()
        self._write_statistics(self._read_statistics().where(finite, before))
        for optimizer in self.optimizers:
            # How PyTorch's own gradient scaler has a fused optimiser skip a step, with its momentum and decay.
            optimizer.found_inf = (~finite).float()  # type: ignore[attr-defined]
            for group in optimizer.param_groups:
                group.update(lr=self.rate, capturable=self.rate.is_cuda and torch.cuda.is_current_stream_capturing())
            optimizer.step()
        return terms | {"finite": finite.float()}

    def _backpropagate_within_memory(self, inputs: tuple[Any, ...], statistics: Tensor) -> Terms:
        try:
            return self.backpropagate(*inputs)
        except torch.OutOfMemoryError:
            # Other processes would be left waiting in the middle of their step.
            if self.recomputing or self.fabric.world_size > 1 or self._can_replay():
                raise
        log.info("The GPU's memory is short, so the ResNet's activations are recomputed, as with train.recompute=true.")
        self._write_statistics(statistics)
        self._start_recomputing()
        return self.backpropagate(*inputs)

    def _start_recomputing(self) -> None:
        self.recomputing = True
        for block in self.objective.modules():
            if isinstance(block, ResidualBlock):
                again = partial(checkpoint, block.forward, use_reentrant=False, preserve_rng_state=False)
                block.forward = again  # type: ignore[method-assign]

    def _can_replay(self) -> bool:
        """A wide network keeps the GPU busy anyway, and a user's code may wait for the device or branch."""
        model, train = self.recipe.model, self.recipe.train
        unsuited = model.dim >= WIDE or model.own_code or self.recipe.loss.own or train.compile or train.recompute
        return train.cuda_graph and self.rate.is_cuda and self.fabric.world_size == 1 and not unsuited

    def _read_statistics(self) -> Tensor:
        return torch.cat([self.rate.new_empty(0), *(statistic.flatten() for statistic in self.statistics)])

    def _write_statistics(self, values: Tensor) -> None:
        for statistic, own in zip(self.statistics, values.split([s.numel() for s in self.statistics]), strict=False):
            statistic.copy_(own.view_as(statistic))

    def state_dict(self) -> dict[str, Any]:
        optimizers = [optimizer.state_dict() for optimizer in self.optimizers]
        return {"step": self.steps_done, "objective": self.objective.state_dict(), "optimizers": optimizers}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps_done = state["step"]
        self.objective.load_state_dict(state["objective"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
