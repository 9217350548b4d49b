"""Augmentation of whole batches of clips (rows, frames, channels, 64, 64), on whichever device holds them."""

import numpy as np
import torch
from torch import Tensor

from tcfdnet.model.mirror import mirror
from tcfdnet.preprocess.rendition import SIZE

PATCH_SIDE = (SIZE // 8, SIZE // 2)


def mirror_rows(clips: Tensor, rows: Tensor) -> Tensor:
    return clips.index_copy(0, rows, mirror(clips.index_select(0, rows)))


def random_shifts(rng: np.random.Generator, count: int, most: int) -> np.ndarray:
    """Pixels (count, 2) down and to the right. Alignment is surer of a body's height than of its middle."""
    reach = np.array([most // 2, most])
    return rng.integers(-reach, reach, size=(count, 2), endpoint=True)


def shift_rows(clips: Tensor, shifts: np.ndarray) -> Tensor:
    """Roll each clip by its own pixels, so that the network cannot learn a training walk's outline by heart."""
    return torch.stack([clip.roll(shift, dims=(-2, -1)) for clip, shift in zip(clips, shifts.tolist(), strict=True)])


def random_patches(rng: np.random.Generator, count: int) -> np.ndarray:
    """Rectangles (count, 4) as top, bottom, left, right, centred on the middle half, where the body is."""
    height, width = rng.integers(*PATCH_SIDE, size=(2, count), endpoint=True)
    top, left = rng.integers(SIZE - height + 1), rng.integers(SIZE // 4, 3 * SIZE // 4, count) - width // 2
    return np.stack([top, top + height, left, left + width], axis=1)


def patch_exchange(camera: Tensor, lidar: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
    """Swap one rectangle between a walk's silhouettes and its LiDAR images, in the same place in every frame.

    The paper describes this in one sentence (Sec. 3.1); the sizes and the placing are our reading.
    """
    top, bottom, left, right = patches.T[:, :, None, None, None, None]
    columns = torch.arange(SIZE, device=patches.device)
    rows = columns[:, None]
    inside = (top <= rows) & (rows < bottom) & (left <= columns) & (columns < right)
    return torch.where(inside, lidar, camera), torch.where(inside, camera, lidar)
