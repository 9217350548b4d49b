"""Each recipe's peak GPU memory in training, and whether it fits a smaller card. Nothing is downloaded.

    python benchmarks/gpu_memory.py DATA [--card-gib 15] [RECIPE...]

The peak is of the tensors of a step. The driver needs some more, and training frames take only what is free.
"""

import argparse
import gc
from pathlib import Path

import torch

from tcfdnet.bench.networks import network_to_time
from tcfdnet.config import load_recipe
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Store
from tcfdnet.training.fabric import start_fabric
from tcfdnet.training.learner import Learner
from tcfdnet.training.objective import Objective

GIB = 2**30


def peak(store: Store, name: str, precision: str) -> str:
    recipe = load_recipe(name, {"train.precision": precision, "train.cuda_graph": False})
    sampler = Sampler(store, store.entries, recipe)
    objective = Objective(network_to_time(recipe.model), recipe.loss, torch.randn(len(sampler.subjects), 8))
    learner = Learner(objective, recipe, start_fabric(recipe.train, "cuda"))
    try:
        for step in range(3):
            torch.cuda.reset_peak_memory_stats()  # the first steps also try out kernels
            learner.step(sampler[step])
    except torch.OutOfMemoryError:
        return "out of memory"
    return f"{torch.cuda.max_memory_allocated() / GIB:.1f} GiB" + ", recomputing" * learner.recomputing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="Any packed set with both sensors.")
    parser.add_argument("recipes", nargs="*", default=["paper", "plus-large", "paper-small", "plus", "portrait"])
    parser.add_argument("--card-gib", type=float, help="Let PyTorch have no more than this.")
    options = parser.parse_intermixed_args()
    if options.card_gib:
        torch.cuda.set_per_process_memory_fraction(options.card_gib * GIB / torch.cuda.mem_get_info()[1])
    for name in options.recipes:
        for precision in "bfloat16", "float32":
            print(f"{name}, {precision}: {peak(Store(options.data), name, precision)}", flush=True)
            gc.collect()
            torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
