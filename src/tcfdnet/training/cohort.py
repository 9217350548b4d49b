"""The cohort that a model carries: strangers' embeddings, against which a gallery judges its matches."""

from collections.abc import Iterator

import numpy as np

from tcfdnet.data.augment import STATURE
from tcfdnet.data.sampler import sides_of
from tcfdnet.data.store import Entry, Store
from tcfdnet.inference import Recognizer
from tcfdnet.preprocess import Rendition, render
from tcfdnet.preprocess.clips import rendition_for
from tcfdnet.simulate import DIRECTIONS, Rig, simulate_walk
from tcfdnet.simulate.people import FAMILY, VariedPopulation
from tcfdnet.walk import Modality, Walk

MOST_PEOPLE = 512
ENOUGH_PEOPLE = 100
SEED = 7_000_002


def embed_cohort(
    model: Recognizer, store: Store, entries: list[Entry], most: int, top_up: bool
) -> dict[Modality, np.ndarray]:
    """One walk each of some training people. With `top_up`, simulated people join those of a small site."""
    kinds = {sensor: rendition_for(model.config, sensor) for sensor in sides_of(model.config)}
    first = {entry.subject: entry for entry in reversed(entries) if all(map(entry.offers, kinds.values()))}
    # Drawn at random, since neighbouring ids are often alike: one family, or one day's recording.
    walks = list(first.values())
    chosen = [walks[row] for row in np.random.default_rng(0).permutation(len(walks))[: min(most, MOST_PEOPLE)]]
    simulated = [_simulated(person) for person in range(top_up * (ENOUGH_PEOPLE - len(chosen)))]

    def rendered(sensor: Modality) -> Iterator[tuple[np.ndarray, Modality, float]]:
        for entry in chosen:
            frames, fps = store.rendered(entry, kinds[sensor])
            if kinds[sensor] is Rendition.OUTLINES:  # few sites know a stature from a camera
                frames[:, -1, STATURE] = 0
            yield frames, sensor, fps
        yield from ((render(pair[sensor], kinds[sensor]), sensor, pair[sensor].fps) for pair in simulated)

    return {sensor: model.embed_rendered(rendered(sensor)) for sensor in kinds if chosen or simulated}


def _simulated(number: int) -> dict[Modality, Walk]:
    person, view = VariedPopulation(SEED).person(FAMILY * number), DIRECTIONS[number % len(DIRECTIONS)]
    pair = simulate_walk(person, "00-nm", view, np.random.default_rng([SEED, number]), Rig(seconds=1.5))
    return {walk.modality: walk for walk in pair}
