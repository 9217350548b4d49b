"""Replaying a training step as one CUDA graph. A narrow network otherwise spends its time launching kernels."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

WARM_UP_STEPS = 3  # in which kernels are chosen and the optimisers make their state


class Replayed:
    """`step` must take tensors of the same shapes every time, and never wait for the device."""

    def __init__(self, step: Callable[..., dict[str, Tensor]]) -> None:
        self.step, self.calls = step, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, *inputs: Any) -> dict[str, Tensor]:
        self.calls += 1
        if self.calls <= WARM_UP_STEPS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                terms = self.step(*inputs)
            torch.cuda.synchronize()
            return terms
        if self.calls == WARM_UP_STEPS + 1:
            self._record(inputs)
        for slot, given in zip(tree_leaves(self.inputs), tree_leaves(inputs), strict=True):
            slot.copy_(given)
        self.graph.replay()
        return dict(zip(self.names, self.terms.clone(), strict=True))

    def _record(self, inputs: tuple[Any, ...]) -> None:
        self.inputs = tree_map(torch.clone, inputs)
        # Other threads go on drawing batches meanwhile.
        with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
            terms = self.step(*self.inputs)
            self.names, self.terms = list(terms), torch.stack(list(terms.values()))
