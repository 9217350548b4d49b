"""Augmentation of whole batches of clips (rows, frames, channels, 64, 64), on whichever device holds them."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tcfdnet.preprocess.rendition import SIZE

PATCH_SIDE = (SIZE // 8, SIZE // 2)
KNOTS = 8  # levels of the body, from crown to sole, at which a new build is drawn
RESHAPED_SHARE = 0.85


def mirror(clips: Tensor) -> Tensor:
    """Flip left to right about column 32, where alignment puts the body's middle."""
    return clips.flip(-1).roll(1, dims=-1)


def mirror_rows(clips: Tensor, rows: Tensor) -> Tensor:
    return clips.index_copy(0, rows, mirror(clips.index_select(0, rows)))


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


def random_builds(rng: np.random.Generator, count: int, spread: float) -> np.ndarray:
    """(count, 2, KNOTS): at each level, by what share to narrow the body, and by what share of stature to raise it."""
    builds = rng.normal(0, spread, (count, 2, KNOTS)) * (rng.random((count, 1, 1)) < RESHAPED_SHARE)
    builds[:, 1] /= 4
    builds[:, 1, [0, -1]] = 0
    return builds.astype(np.float32)


def reshape_bodies(clips: Tensor, builds: Tensor) -> Tensor:
    """Give each row another build. Done alike to all of a person's walks, it makes a person never seen before."""
    narrower, higher = F.interpolate(builds, SIZE, mode="linear", align_corners=True)[..., None].unbind(1)
    places = torch.linspace(-1, 1, SIZE, device=clips.device)
    middle = places[SIZE // 2]
    across, down = middle + (places - middle) * (1 + narrower), places[:, None] + 2 * higher
    grid = torch.stack([across, down.expand_as(across)], dim=3)
    return F.grid_sample(clips.flatten(1, 2).float(), grid, align_corners=True).view(clips.shape)
