"""Train the judges of `preprocess.quality`: python -m tcfdnet.training.judge OUT.safetensors [BVH_DIR]"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn

from tcfdnet.errors import TcfdnetError
from tcfdnet.preprocess import Rendition, render
from tcfdnet.preprocess.quality import FAULTS, features
from tcfdnet.progress import with_progress
from tcfdnet.simulate import VIEWS, Population, impostors
from tcfdnet.simulate.mocap import read_performers
from tcfdnet.simulate.presets import PRESETS
from tcfdnet.walk import Walk

SEED, PEOPLE = 77, 2400
WIDTH, STEPS, BATCH = 96, 3000, 256
UNDER_AN_UMBRELLA = 0.75  # further from whole than the overlap alone, so that it is not taken for whole
MISSED_DEFECT_COST = 3  # a missed defect can give a wrong name, and a false one only withholds a name
RENDITIONS = (Rendition.OUTLINES, Rendition.GATHERED)

Example = tuple[np.ndarray, int, float]  # features, the place in FAULTS, and how whole a walker is


def examples(population: Population, people: range) -> dict[Rendition, list[Example]]:
    preset, found = PRESETS["varied"], {kind: list[Example]() for kind in RENDITIONS}
    rig, earlier = replace(preset.rig, cuts=False), None
    for index in with_progress(people, "Simulating"):
        rng = np.random.default_rng([SEED, index])
        tag = rng.choice(["nm", "bg", "cr", "ub", "oc", "nt"], p=[0.55, 0.15, 0.05, 0.13, 0.06, 0.06])
        walks = preset.walk(population.person(index), f"01-{tag}", rng.choice(VIEWS), rng, rig)
        for kind, walk, other in zip(RENDITIONS, walks, earlier or walks, strict=True):
            for shown, fault, whole in _variants(walk, other, tag == "ub", rng):
                with suppress(TcfdnetError):  # nothing may be left of it
                    found[kind].append((features(render(shown, kind))[0], list(FAULTS).index(fault), whole))
        earlier = walks
    return found


def _variants(walk: Walk, other: Walk, umbrella: bool, rng: np.random.Generator) -> Iterator[tuple[Walk, str, float]]:
    yield walk, "walker", UNDER_AN_UMBRELLA if umbrella else 1
    top, bottom = (rng.uniform(0.07, 0.22), 1) if rng.random() < 0.4 else (0, 0.92 - 0.47 * rng.random() ** 1.5)
    if umbrella:
        return
    # Counted as a little less than it is, so that a missing tenth is not taken for whole.
    yield impostors.cut_off(walk, top, bottom), "walker", bottom - top - 0.05
    yield impostors.not_a_person(walk, rng), "other", 0
    if (draw := rng.random()) < 0.5:
        yield impostors.still(walk, rng), "still", 0
    elif draw < 0.8:
        yield impostors.inverted(walk), "inverted", 0
    else:
        yield impostors.abreast(walk, other, rng), "several", 0


def fit(known: list[Example]) -> list[nn.Linear]:
    inputs, faults, wholes = (torch.from_numpy(np.array(column)) for column in zip(*known, strict=True))
    layers = [nn.Linear(inputs.shape[1], WIDTH), nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, len(FAULTS) + 1)]
    network, middle = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2]), inputs.mean(dim=0)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=STEPS)
    for _ in range(STEPS):
        rows = torch.randint(len(inputs), (BATCH,))
        noisy = inputs[rows] * (1 + 0.08 * torch.randn(BATCH, 1)) + 0.04 * torch.randn(BATCH, inputs.shape[1])
        outputs, walkers = network(noisy - middle), faults[rows] == 0
        excess = outputs[walkers, -1] - wholes[rows][walkers].float()
        errors = torch.maximum(MISSED_DEFECT_COST * excess, -excess).mean()
        optimizer.zero_grad()
        (F.cross_entropy(outputs[:, :-1], faults[rows], label_smoothing=0.005) + 7 * errors).backward()
        optimizer.step()
        schedule.step()
    layers[0].bias.data -= layers[0].weight.data @ middle
    return layers


def save_judges(known: dict[Rendition, list[Example]], out: Path) -> None:
    torch.manual_seed(SEED)
    weights: dict[str, Tensor] = {}
    for kind, own in known.items():
        for number, layer in enumerate(fit(own)):
            weights |= {f"{kind}.{number}.{name}": values.half() for name, values in layer.state_dict().items()}
    save_file(weights, out)


if __name__ == "__main__":
    performers = read_performers(Path(sys.argv[2]), ("02", "08", "26", "38", "43")) if sys.argv[2:] else []
    save_judges(examples(PRESETS["varied"].population(SEED, performers, 0.3), range(PEOPLE)), Path(sys.argv[1]))
