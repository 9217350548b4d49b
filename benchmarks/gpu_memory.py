"""Each recipe's peak GPU memory in training, and whether it fits a smaller card. Nothing is downloaded.

    python benchmarks/gpu_memory.py DATA [--card-gib 15] [RECIPE...]

The peak is of the tensors of a step. Without a GPU they are counted in a dry run, which has shapes but no values, and
which misses the workspace of cuDNN.
"""

import argparse
import gc
import weakref
from itertools import product
from pathlib import Path

import torch
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from tcfdnet.bench.networks import network_to_time
from tcfdnet.config import load_recipe
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Store
from tcfdnet.training.fabric import start_fabric
from tcfdnet.training.learner import Learner
from tcfdnet.training.objective import Objective

GIB = 2**30


def measured(learner: Learner, sampler: Sampler) -> int:
    for step in range(3):
        torch.cuda.reset_peak_memory_stats()  # the first steps also try out kernels
        learner.step(sampler[step])
    return torch.cuda.max_memory_allocated()


class LiveBytes(TorchDispatchMode):
    """PyTorch's own tracker cannot follow a frozen tower."""

    def __init__(self) -> None:
        super().__init__()
        self.sizes: dict[int, int] = {}
        self.peak = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        results = operation(*args, **kwargs or {})
        for result in [] if operation.is_view else tree_leaves(results):
            if torch.is_tensor(result) and id(storage := result.untyped_storage()) not in self.sizes:
                self.sizes[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.sizes.pop, id(storage))
        self.peak = max(self.peak, sum(self.sizes.values()))
        return results


def counted(learner: Learner, sampler: Sampler) -> int:
    inputs, tracker = learner.inputs_of(sampler[0]), LiveBytes()
    with FakeTensorMode(allow_non_fake_inputs=True) as dry, tracker:
        with learner.fabric.autocast():
            loss = learner.objective(*tree_map(dry.from_tensor, inputs))["loss"]
        torch.autograd.grad(loss, learner.weights)
    # Adam keeps two more numbers for each weight that learns.
    lasting = sum(weight.nbytes * (1 + 2 * weight.requires_grad) for weight in learner.objective.parameters())
    return lasting + tracker.peak


def peak(store: Store, name: str, precision: str, recompute: bool) -> str:
    recipe = load_recipe(name, {"train.precision": precision, "train.cuda_graph": False, "train.recompute": recompute})
    sampler = Sampler(store, store.entries, recipe)
    objective = Objective(network_to_time(recipe.model), recipe.loss, torch.randn(len(sampler.subjects), 8))
    learner = Learner(objective, recipe, start_fabric(recipe.train, "auto"))
    way = measured if learner.fabric.device.type == "cuda" else counted
    try:
        return f"{way(learner, sampler) / GIB:.1f} GiB {way.__name__}" + ", recomputing" * learner.recomputing
    except torch.OutOfMemoryError:
        return "out of memory"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="Any packed set with both sensors.")
    parser.add_argument("recipes", nargs="*", default=["paper", "plus-large", "lidargait", "plus", "portrait"])
    parser.add_argument("--card-gib", type=float, help="Let PyTorch have no more than this of the GPU.")
    options = parser.parse_intermixed_args()
    if options.card_gib:
        torch.cuda.set_per_process_memory_fraction(options.card_gib * GIB / torch.cuda.mem_get_info()[1])
    for name, precision, recompute in product(options.recipes, ("bfloat16", "float32"), (False, True)):
        print(f"{name}, {precision}: {peak(Store(options.data), name, precision, recompute)}", flush=True)
        gc.collect()
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
