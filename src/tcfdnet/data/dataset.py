"""A packed set as a PyTorch dataset, for a training loop of your own."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch.utils.data import Dataset

from tcfdnet.config import load_recipe
from tcfdnet.data.clips import covering_clips, random_clip, rendition_for
from tcfdnet.data.frames import Frames
from tcfdnet.data.store import Store
from tcfdnet.errors import TcfdnetError
from tcfdnet.walk import Modality


class ClipDataset(Dataset):
    """One item for each walk: a clip from each sensor, uint8 (frames, channels, 64, 64), and the walk's labels.

    The recipe says what a clip is. Training clips are drawn by PyTorch's generator, and test clips are a walk's middle.
    `sensors` defaults to those that the set holds. A walk that lacks one of them is left out.
    """

    def __init__(
        self,
        data: str | Path,
        part: Literal["train", "test"] = "train",
        recipe: str | Path = "plus",
        settings: Mapping[str, Any] | Iterable[str] = (),
        sensors: Sequence[str] = (),
    ) -> None:
        if part not in ("train", "test") or not set(sensors) <= set(Modality):
            raise TcfdnetError('The part must be "train" or "test", and each sensor "camera" or "lidar".')
        store, self.part, self.config = Store(Path(data)), part, load_recipe(recipe, settings).model
        entries, kinds = store.select(part), {sensor.value: rendition_for(self.config, sensor) for sensor in Modality}
        sensors = sensors or [sensor for sensor, kind in kinds.items() if any(e.offers(kind) for e in entries)]
        self.entries = [entry for entry in entries if all(entry.offers(kinds[sensor]) for sensor in sensors)]
        if not (sensors and self.entries):
            raise TcfdnetError(f"No {part} walk in {data} has the frames that the recipe {recipe} reads.")
        self.subjects = sorted({entry.subject for entry in self.entries})
        self._numbers = {subject: number for number, subject in enumerate(self.subjects)}
        self._frames = {sensor: Frames(store, self.entries, kinds[sensor]) for sensor in sensors}

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, walk: int) -> dict[str, Any]:
        entry, seed = self.entries[walk], int(torch.randint(2**62, ())) if self.part == "train" else None
        clips = {sensor: self._clip(frames, walk, seed) for sensor, frames in self._frames.items()}
        labels = {"subject": entry.subject, "condition": entry.condition, "view": entry.view}
        return clips | labels | {"person": self._numbers[entry.subject]}

    def _clip(self, frames: Frames, walk: int, seed: int | None) -> torch.Tensor:
        if seed is None:
            clips = covering_clips(self.config, *frames.length(walk))
            numbers = clips[len(clips) // 2]
        else:  # one seed for both sensors, so that they show the same moments
            numbers = random_clip(self.config, *frames.length(walk), np.random.default_rng(seed))
        return frames.take(np.array([walk]), numbers[None])[0]
