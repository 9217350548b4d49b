"""Training batches. Each depends on the seed and step alone, so resuming and sharding are exact."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tcfdnet.config import ModelConfig, Recipe
from tcfdnet.data.augment import (
    forget_stature,
    mirror_rows,
    patch_exchange,
    random_patches,
    random_shifts,
    random_stretches,
    shift_rows,
    stretch_rows,
)
from tcfdnet.data.clips import cut_short, random_clip, rendition_for
from tcfdnet.data.frames import frames_for
from tcfdnet.data.store import Entry, Store
from tcfdnet.errors import TcfdnetError
from tcfdnet.parallel import on_threads
from tcfdnet.walk import Modality

READERS = 4
CPU = torch.device("cpu")


@dataclass
class Batch:
    """Two sides that are matched with each other: the camera and the LiDAR, or one sensor twice.

    The labels hold every process's rows, and the rest only this one's.
    """

    clips: list[Tensor]  # for each side, uint8 (rows, frames, channels, 64, 64)
    people: Tensor  # (2, all rows): class numbers
    walks: Tensor  # likewise, numbers of the walks
    flips: list[Tensor]  # for each side, whether to mirror each row
    patches: Tensor  # (rows, 4): top, bottom, left, right; empty where nothing is exchanged
    shifts: np.ndarray  # (2, rows, 2); not a tensor, so that it stays on the host
    stretches: Tensor  # (rows, 3, knots), the same for all of one person's rows
    unmeasured: Tensor  # the rows of a camera that lose their stature

    def augmented(self, recipe: Recipe) -> dict[Modality, Tensor]:
        """Each sensor's clips. Read in order, they are the first side and then the second."""
        model, train, sides, sensors = recipe.model, recipe.train, self.clips, sides_of(recipe.model)
        if model.mirror:
            sides = [mirror_rows(clips, rows) for clips, rows in zip(sides, self.flips, strict=True)]
        if train.patch_exchange and model.sensors == "both" and not model.portraits:  # it needs like frames
            sides = list(patch_exchange(sides[0], sides[1], self.patches))
        if train.stretch:
            sides = [stretch_rows(clips, self.stretches, model.portraits) for clips in sides]
        if train.shift:
            sides = [shift_rows(clips, own, model.portraits) for clips, own in zip(sides, self.shifts, strict=True)]
        if model.portraits:
            sides = [
                forget_stature(clips, self.unmeasured) if sensor is Modality.CAMERA else clips
                for clips, sensor in zip(sides, sensors, strict=True)
            ]
        return dict(zip(sensors, sides, strict=True)) if model.sensors == "both" else {sensors[0]: torch.cat(sides)}


def sides_of(config: ModelConfig) -> list[Modality]:
    return list(Modality) if config.sensors == "both" else [Modality(config.sensors)] * 2


class Sampler:
    """Draws people, then walks, then frames. Index it by step."""

    def __init__(
        self,
        store: Store,
        entries: list[Entry],
        recipe: Recipe,
        rank: int = 0,
        processes: int = 1,
        device: torch.device = CPU,
    ) -> None:
        self.store, self.entries, self.recipe = store, entries, recipe
        self.subjects = sorted({entry.subject for entry in entries})
        classes = {subject: number for number, subject in enumerate(self.subjects)}
        self.labels = np.array([classes[entry.subject] for entry in entries], int)
        self.renditions = [rendition_for(recipe.model, modality) for modality in sides_of(recipe.model)]
        self.has = np.array([[entry.offers(kind) for entry in entries] for kind in self.renditions])
        self.walks_of = defaultdict(list)
        for walk, label in enumerate(self.labels.tolist()):
            self.walks_of[label].append(walk)

        people, rows = recipe.train.people, recipe.train.people * recipe.train.walks
        if len(self.subjects) < 2:
            raise TcfdnetError(f"Training needs at least two people; {store.folder} offers {len(self.subjects)}.")
        for kind, present in zip(self.renditions, self.has, strict=True):
            if not present.any():
                raise TcfdnetError(f"No training walk in {store.folder} has {kind} frames, which this recipe needs.")
        if rows % processes:
            raise TcfdnetError(
                f"A batch of {people} people x {recipe.train.walks} walks cannot be shared equally by {processes} "
                "processes. Change train.people or train.walks."
            )
        self.own_rows = slice(rank * rows // processes, (rank + 1) * rows // processes)
        held = {kind: frames_for(store, entries, kind, device) for kind in self.renditions}
        self.frames = [held[kind] for kind in self.renditions]

    def __getitem__(self, step: int) -> Batch:
        train = self.recipe.train
        rng = np.random.default_rng([train.seed, step])
        # A site with fewer people than a batch asks for repeats them.
        runs = -(-len(self.subjects) // train.neighbours)
        chosen = rng.choice(runs, min(runs, -(-train.people // train.neighbours)), replace=False)
        people = np.resize(
            (chosen[:, None] * train.neighbours + np.arange(train.neighbours)) % len(self.subjects), train.people
        )
        walks = np.concatenate([self._walks(person, rng) for person in people], axis=1)
        paired = walks[0] == walks[1]
        # Paired rows share a seed, and so their frames and their mirroring.
        seeds = rng.integers(2**62, size=walks.shape)
        seeds[1, paired] = seeds[0, paired]
        exchanged = paired & (rng.random(len(paired)) < train.patch_exchange)
        patches = random_patches(rng, len(paired)) * exchanged[:, None]
        own, alike = self.own_rows, np.unique(people, return_inverse=True)[1]
        return Batch(
            [self._read(side, walks[side, own], seeds[side, own]) for side in (0, 1)],
            torch.from_numpy(self.labels[walks]),
            torch.from_numpy(walks),
            [torch.from_numpy(seeds[side, own] % 2 == 1) for side in (0, 1)],
            torch.from_numpy(patches[own]),
            np.stack([random_shifts(rng, len(paired), train.shift)[own] for _ in (0, 1)]),
            torch.from_numpy(random_stretches(rng, len(people), train.stretch)[np.repeat(alike, train.walks)[own]]),
            torch.from_numpy(np.flatnonzero(rng.random(len(paired))[own] >= train.known_stature)),
        )

    def read_ahead(self, steps: range) -> Iterator[Batch]:
        """The batches of `steps`, drawn by threads so that training never waits for them."""
        return on_threads(self.__getitem__, zip(steps), READERS)

    def _walks(self, person: int, rng: np.random.Generator) -> np.ndarray:
        """Walk numbers (2, walks) for the camera and the LiDAR."""
        count, own = self.recipe.train.walks, rng.permutation(self.walks_of[person])
        if self.recipe.model.sensors != "both":
            # One view after another, since walks that one view saw may be the same seconds.
            views = [self.entries[walk].view for walk in own]
            turns = [views[:place].count(view) for place, view in enumerate(views)]
            return np.resize(own[np.argsort(turns, kind="stable")], (count, 2)).T
        chosen = np.resize(own, count)
        sides = np.stack([chosen, chosen if self.recipe.train.paired else np.resize(own[::-1], count)])
        for side, present in zip(sides, self.has, strict=True):
            # Where a sensor missed the walk, another of that person's stands in, or else anyone's.
            if (missing := ~present[side]).any():
                stand_ins = own[present[own]] if present[own].any() else np.flatnonzero(present)
                side[missing] = rng.choice(stand_ins, missing.sum())
        return sides

    def _read(self, side: int, walks: np.ndarray, seeds: np.ndarray) -> Tensor:
        numbers = []
        for walk, rng in zip(walks, map(np.random.default_rng, seeds), strict=True):
            clip = random_clip(self.recipe.model, *self.frames[side].length(walk), rng)
            numbers.append(cut_short(clip, rng) if rng.random() < self.recipe.train.short_clips else clip)
        return self.frames[side].take(walks, np.array(numbers))
