"""From raw walks to embeddings: the tuned engine and the shipped model, against the reference engine."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from tcfdnet.bench.inputs import SEED
from tcfdnet.bench.networks import network_to_time
from tcfdnet.bench.timing import Measurement, Setup, take_turns
from tcfdnet.bundle import Bundle, save_bundle
from tcfdnet.config import load_recipe
from tcfdnet.inference import load
from tcfdnet.inference.hardware import choose_device
from tcfdnet.simulate import DIRECTIONS, Population, Rig, simulate_walk
from tcfdnet.walk import Walk

PEOPLE = {"cpu": 3, "cuda": 200}


def measure(setup: Setup, folder: Path) -> Iterator[Measurement]:
    large, name = setup.model or folder / "model", "paper" if setup.model is None else "model"
    if setup.model is None:
        # A neutral start would hide the tower's rounding errors behind MF's zero weights.
        config = load_recipe("paper", ["model.neutral_start=false", *setup.settings]).model
        save_bundle(Bundle(network_to_time(config)), large, card="")
    walks = simulated_walks(PEOPLE[choose_device(setup.device).type])
    models = load(large, setup.device, "reference"), load(large, setup.device), load(device=setup.device)
    plain, tuned, _ = (model.embed(walks).reshape(len(walks), -1) for model in models)
    reference, *others = take_turns([partial(model.embed, walks) for model in models], setup.rounds)
    yield Measurement(f"{name}, reference engine", "frames/s", (sum(map(len, walks)) / reference).tolist())
    for title, seconds in zip((f"{name}, tuned engine", "shipped model"), others, strict=True):
        yield Measurement(title, "x reference", (reference / seconds).tolist())
    cosines = np.vecdot(plain, tuned) / np.linalg.norm(plain, axis=1) / np.linalg.norm(tuned, axis=1)
    yield Measurement(f"{name}, tuned against reference", "least cosine", [float(cosines.min())])


def simulated_walks(people: int) -> list[Walk]:
    """Two seconds of each person, from each sensor."""
    rng, site, population = np.random.default_rng(SEED), Rig(seconds=2), Population(SEED)
    return [
        walk
        for index in range(people)
        for walk in simulate_walk(population.person(index), "00-nm", DIRECTIONS[index % 8], rng, site)
    ]
