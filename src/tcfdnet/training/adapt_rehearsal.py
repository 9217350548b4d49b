"""Keeping a model's breadth while it adapts: simulated people must stay where the first model put them."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tcfdnet.config import LossConfig, ModelConfig
from tcfdnet.data.augment import mirror_rows, random_stretches, stretch_rows
from tcfdnet.inference import Recognizer
from tcfdnet.model.base import Network
from tcfdnet.preprocess import render
from tcfdnet.preprocess.clips import covering_clips, rendition_for
from tcfdnet.progress import with_progress
from tcfdnet.simulate import DIRECTIONS
from tcfdnet.simulate.people import FAMILY
from tcfdnet.simulate.presets import PRESETS
from tcfdnet.training.objective import Objective
from tcfdnet.walk import Modality

SEED = 7_000_003
ROWS, STRETCH, WEIGHT = 8, 0.06, 4.0  # of each sensor in a step; as `train.stretch`; of the loss

Clips = dict[Modality, np.ndarray]  # (people, frames, channels, 64, 64)


def simulated_clips(config: ModelConfig, people: range, take: int = 0) -> Clips:
    """One walk each, past sensors of every kind."""
    preset, sensors = PRESETS["varied"], [modality for modality in Modality if config.reads(modality)]
    clips: dict[Modality, list[np.ndarray]] = {modality: [] for modality in sensors}
    for number in with_progress(people, "Simulating"):
        rng, person = np.random.default_rng([SEED, number, take]), preset.population(SEED).person(FAMILY * number)
        for walk in preset.walk(person, "00-nm", rng.choice(DIRECTIONS), rng, preset.rig):
            if walk.modality in clips:
                frames = render(replace(walk, stature=None), rendition_for(config, walk.modality))
                clips[walk.modality].append(frames[covering_clips(config, len(frames), walk.fps)[0]])
    return {modality: np.stack(own) for modality, own in clips.items()}


def breadth(model: Recognizer, first: Clips, second: Clips) -> float:
    """Rank-1 in percent between two walks of each person, over every pair of sensors."""
    ours, theirs = (
        [model.embed_rendered((clip, modality, 10) for clip in own) for modality, own in clips.items()]
        for clips in (first, second)
    )
    hits = [
        model.distance(probes, gallery).argmin(axis=1) == range(len(probes)) for probes in ours for gallery in theirs
    ]
    return 100 * float(np.mean(hits))


class Rehearsing(Objective):
    def __init__(self, network: Network, config: LossConfig, people: int, clips: Clips) -> None:
        super().__init__(network, config, torch.zeros(people, 0))
        self.first, self.clips = deepcopy(network).requires_grad_(False), clips
        self.rng = np.random.default_rng(SEED)

    def forward(self, clips: dict[Modality, Tensor], people: Tensor, walks: Tensor) -> dict[str, Tensor]:
        terms = super().forward(clips, people, walks)
        rehearsed = {modality: self._drawn(own, people.device) for modality, own in self.clips.items()}
        # With the running statistics, which the site's passes are moving, since those are what will be used.
        now, before = (network.eval()(rehearsed).embeddings.flatten(1) for network in (self.network, self.first))
        self.network.train()
        strayed = 1 - F.cosine_similarity(now.float(), before.float()).mean()
        return terms | {"strayed": strayed, "loss": terms["loss"] + WEIGHT * strayed}

    def _drawn(self, clips: np.ndarray, device: torch.device) -> Tensor:
        rows = torch.from_numpy(clips[self.rng.integers(len(clips), size=ROWS)]).to(device)
        stretches = torch.from_numpy(random_stretches(self.rng, ROWS, STRETCH)).to(device)
        mirrored = mirror_rows(rows, torch.arange(ROWS, device=device) % 2 == 0)
        return stretch_rows(mirrored, stretches, self.network.config.portraits)
