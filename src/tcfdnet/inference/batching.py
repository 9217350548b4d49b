"""What every engine shares."""

from typing import Protocol

import numpy as np

from tcfdnet.config import ModelConfig
from tcfdnet.walk import Modality

IMAGES_PER_BATCH = {"cpu": 64, "cuda": 2048}
WIDE = 256  # from this width a network spends its time in products, which PyTorch can run in 8 bits


class Engine(Protocol):
    clips_per_batch: int

    def __call__(self, clips: np.ndarray, modality: Modality) -> np.ndarray:
        """Map uint8 (clips, frames, channels, 64, 64) to float32 (clips, parts, dim)."""


def clips_per_batch(config: ModelConfig, device_type: str) -> int:
    return max(IMAGES_PER_BATCH[device_type] // (config.images_per_clip * (1 + config.mirror)), 1)
