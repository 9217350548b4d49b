"""Which frames make up a clip, and what they show."""

import math

import numpy as np

from tcfdnet.config import ModelConfig
from tcfdnet.preprocess.rendition import Rendition
from tcfdnet.walk import Modality

STRIDE_SECONDS = 1.2
STANCE_FPS = 10  # the common rate at which stance windows are cut


def rendition_for(config: ModelConfig, modality: Modality) -> Rendition:
    if config.portraits:
        return Rendition.portrait_for(modality)
    return Rendition.SILHOUETTE if modality is Modality.CAMERA else Rendition(config.lidar_input)


def covering_clips(config: ModelConfig, frames: int, fps: float) -> np.ndarray:
    """Frame numbers (clips, length) that cover a walk about once, each clip spread over a stride or more.

    A maximum over more frames than in training would shift what the later blocks see, so a walk's
    embedding is the mean over such clips.
    """
    length, count = config.frames, math.ceil(frames / config.frames)
    if config.portraits:
        return np.arange(frames)[:, None]
    if config.stance_window:
        return consecutive_clips(config, frames, fps, np.linspace(0, 1, count))
    # Enough clips are interleaved for each to span a stride. Under one clip's worth of frames is repeated.
    interleaved = math.ceil(STRIDE_SECONDS * fps / length)
    slots = (np.arange(count * length) * frames // (count * length)).reshape(count, length)
    stretches = np.array_split(slots, max(count // interleaved, 1))
    return np.concatenate([stretch.reshape(length, -1).T for stretch in stretches])


def consecutive_clips(config: ModelConfig, frames: int, fps: float, places: np.ndarray) -> np.ndarray:
    """Clips at the common rate, placed from the walk's start (0) to its end (1). A shorter walk is stretched."""
    tick = fps / STANCE_FPS
    span = min((config.frames - 1) * tick, frames - 1)
    offsets = np.linspace(0, span, config.frames)
    if config.rhythm:
        # Repeated frames are what marks a stretched clip. In-between frames would pass for a slow walker's.
        offsets = np.minimum(np.rint(offsets / tick) * tick, span)
    starts = np.rint(places[:, None] * (frames - 1 - round(span)))
    return (starts + np.rint(offsets)).astype(int)
