"""Save one batch's loss, gradients and batch statistics. Run alone, or under torchrun."""

import sys
from pathlib import Path

import torch

from tcfdnet.config import load_recipe
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Store
from tcfdnet.model.build import build_network
from tcfdnet.training.fabric import start_fabric
from tcfdnet.training.learner import Learner
from tcfdnet.training.objective import Objective


def save_one_step(data, out, *settings):
    recipe, store = load_recipe("paper-small", settings), Store(Path(data))
    fabric = start_fabric(recipe.train, "cpu")
    sampler = Sampler(store, store.entries, recipe, fabric.global_rank, fabric.world_size)
    torch.manual_seed(0)
    objective = Objective(build_network(recipe.model), recipe.loss, torch.zeros(len(sampler.subjects), 0))
    learner = Learner(objective, recipe, fabric)
    results = learner.backpropagate(*learner.inputs_of(sampler[0]))
    results |= {name: weight.grad for name, weight in objective.named_parameters() if weight.requires_grad}
    results |= {name: buffer for name, buffer in objective.named_buffers() if "running" in name}
    if fabric.is_global_zero:
        torch.save(results, out)


if __name__ == "__main__":
    # In float32, rounding tips some ReLUs and maxima the other way, which could hide a real difference.
    torch.set_default_dtype(torch.float64)
    torch.Tensor.float = torch.Tensor.double
    save_one_step(*sys.argv[1:])
