"""Which frames make up a clip in training."""

import numpy as np

from tcfdnet.config import ModelConfig
from tcfdnet.preprocess.clips import consecutive_clips, covering_clips, rendition_for

__all__ = ["covering_clips", "cut_short", "random_clip", "rendition_for"]


def random_clip(config: ModelConfig, frames: int, fps: float, rng: np.random.Generator) -> np.ndarray:
    if config.stance_window:
        return consecutive_clips(config, frames, fps, rng.random(1))[0]
    return rng.choice(frames, config.frames, replace=frames < config.frames)


def cut_short(clip: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of the clip or more, stretched over its length as a short walk is."""
    last = rng.integers((len(clip) - 1) // 2, len(clip))
    return clip[np.rint(np.linspace(0, last, len(clip))).astype(int)]
