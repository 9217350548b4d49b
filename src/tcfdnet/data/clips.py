"""Which frames make up a clip, in training and when a walk is embedded."""

import math

import numpy as np

from tcfdnet.config import ModelConfig
from tcfdnet.preprocess.rendition import Rendition
from tcfdnet.walk import Modality

STRIDE_SECONDS = 1.2
STANCE_FPS = 10  # the common rate at which stance windows are cut


def rendition_for(config: ModelConfig, modality: Modality) -> Rendition:
    return Rendition.SILHOUETTE if modality is Modality.CAMERA else Rendition(config.lidar_input)


def random_clip(config: ModelConfig, frames: int, fps: float, rng: np.random.Generator) -> np.ndarray:
    if config.stance_window:
        return _consecutive(config, frames, fps, rng.random(1))[0]
    return rng.choice(frames, config.frames, replace=frames < config.frames)


def covering_clips(config: ModelConfig, frames: int, fps: float) -> np.ndarray:
    """Frame numbers (clips, length) that cover a walk about once, each clip spread over a stride or more.

    A maximum over more frames than in training would shift what the later blocks see, so a walk's
    embedding is the mean over such clips.
    """
    length = config.frames
    if config.stance_window:
        count = math.ceil(frames / length)
        return _consecutive(config, frames, fps, np.linspace(0, 1, count))
    clips = []
    for stretch in np.array_split(np.arange(frames), max(frames // max(length, round(STRIDE_SECONDS * fps)), 1)):
        slots = math.ceil(len(stretch) / length) * length
        clips.append(stretch[np.arange(slots) * len(stretch) // slots].reshape(length, -1).T)
    return np.concatenate(clips)


def _consecutive(config: ModelConfig, frames: int, fps: float, places: np.ndarray) -> np.ndarray:
    """Clips at the common rate, placed from the walk's start (0) to its end (1). A shorter walk is stretched."""
    span = min((config.frames - 1) * fps / STANCE_FPS, frames - 1)
    starts = np.rint(places[:, None] * (frames - 1 - round(span)))
    return (starts + np.rint(np.linspace(0, span, config.frames))).astype(int)
