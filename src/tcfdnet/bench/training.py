"""Our training step against the usual practice: eager, float16 autocast on a GPU, augmentation in CPU workers."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from tcfdnet.bench.inputs import SEED
from tcfdnet.bench.networks import network_to_time
from tcfdnet.bench.timing import Measurement, Setup, take_turns
from tcfdnet.config import Recipe, load_recipe
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.simulate import simulate
from tcfdnet.data.store import Store
from tcfdnet.inference.hardware import choose_device
from tcfdnet.training.fabric import start_fabric
from tcfdnet.training.learner import Learner
from tcfdnet.training.objective import Objective
from tcfdnet.walk import Modality

# One of the paper's batches takes a CPU minutes, so it gets a thirty-second of one.
SETTINGS = {"cpu": ["train.people=2", "train.walks=1"], "cuda": ["train.compile=true"]}
STEPS_A_ROUND = {"cpu": 1, "cuda": 200}
WORKERS = {"cpu": 1, "cuda": 8}


def measure(setup: Setup, folder: Path) -> Iterator[Measurement]:
    device = choose_device(setup.device)
    recipe, steps = load_recipe("paper", [*SETTINGS[device.type], *setup.settings]), STEPS_A_ROUND[device.type]
    simulate(folder / "data", 2 * recipe.train.people, SEED)
    store, total = Store(folder / "data"), steps * (setup.rounds + 1)

    def a_round_of(losses: Iterator[Tensor]) -> Callable[[], float]:
        # Reading the last loss waits for the device to finish.
        return lambda: list(islice(losses, steps))[-1].item()

    rounds = [a_round_of(way(recipe, store, device, total)) for way in (_usual_steps, _our_steps)]
    take_turns(rounds, 1)  # compiles, and chooses kernels
    usual, ours = take_turns(rounds, setup.rounds) / steps
    batch = f"{recipe.train.people} x {recipe.train.walks} walks"
    yield Measurement(f"paper, {batch}, usual practice", "s a step", usual.tolist())
    yield Measurement(f"paper, {batch}, ours", "x usual", (usual / ours).tolist())
    yield Measurement(f"{recipe.train.steps:,} such steps, ours", "minutes", (recipe.train.steps * ours / 60).tolist())


def _objective(recipe: Recipe, sampler: Sampler) -> Objective:
    return Objective(network_to_time(recipe.model), recipe.loss, torch.zeros(len(sampler.subjects), 0))


def _our_steps(recipe: Recipe, store: Store, device: torch.device, steps: int) -> Iterator[Tensor]:
    sampler = Sampler(store, store.entries, recipe, device=device)
    learner = Learner(_objective(recipe, sampler), recipe, start_fabric(recipe.train, str(device)))
    for batch in sampler.read_ahead(range(steps)):
        yield learner.step(batch)["loss"]


class _AugmentedBatches(Dataset):
    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler

    def __getitem__(self, step: int) -> tuple[dict[Modality, Tensor], Tensor, Tensor]:
        batch = self.sampler[step]
        return batch.augmented(self.sampler.recipe), batch.people, batch.walks


def _usual_steps(recipe: Recipe, store: Store, device: torch.device, steps: int) -> Iterator[Tensor]:
    sampler, on_gpu = Sampler(store, store.entries, recipe), device.type == "cuda"
    objective = _objective(recipe, sampler).to(device)
    weights = [weight for weight in objective.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(weights, recipe.train.learning_rate)
    scaler = torch.amp.GradScaler(device.type, enabled=on_gpu)
    loader = DataLoader(
        _AugmentedBatches(sampler), None, sampler=range(steps), num_workers=WORKERS[device.type], pin_memory=on_gpu
    )
    for clips, people, walks in loader:
        optimizer.zero_grad()
        with torch.autocast(device.type, torch.float16, enabled=on_gpu):
            moved = {modality: batch.to(device, non_blocking=True) for modality, batch in clips.items()}
            loss = objective(moved, people.to(device), walks.to(device))["loss"]
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        yield loss.detach()
