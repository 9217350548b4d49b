"""Augmentation of whole batches of clips (rows, frames, channels, 64, 64), on whichever device holds them."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tcfdnet.model.mirror import mirror
from tcfdnet.preprocess.portrait import HIGHEST, LOWEST, Measures
from tcfdnet.preprocess.rendition import SIZE

KNOTS = 7
STRIDE, STATURE, SPEED = map(Measures._fields.index, ("stride_s", "stature_m", "speed_m_s"))
PATCH_SIDE = (SIZE // 8, SIZE // 2)


def mirror_rows(clips: Tensor, chosen: Tensor) -> Tensor:
    return torch.where(chosen[:, None, None, None, None], mirror(clips), clips)


def random_shifts(rng: np.random.Generator, count: int, most: int) -> np.ndarray:
    """Pixels (count, 2) down and to the right. Alignment is surer of a body's height than of its middle."""
    reach = np.array([most // 2, most])
    return rng.integers(-reach, reach, size=(count, 2), endpoint=True)


def shift_rows(clips: Tensor, shifts: np.ndarray, portraits: bool = False) -> Tensor:
    """Roll each clip by its own pixels, so that the network cannot learn a training walk's outline by heart."""
    moved = torch.stack([clip.roll(shift, dims=(-2, -1)) for clip, shift in zip(clips, shifts.tolist(), strict=True)])
    if portraits:
        moved[:, :, -1] = clips[:, :, -1]
    return moved


def random_stretches(rng: np.random.Generator, count: int, amount: float) -> np.ndarray:
    """Logarithms (count, 3, KNOTS) of changes in height and in width, from crown to sole, and of one in stride time."""
    local, overall = rng.standard_normal((count, 3, KNOTS)), rng.standard_normal((count, 3, 1))
    return amount * (local * [[0.8], [0.7], [0.7]] + overall * [[0.4], [0.7], [0]])


def stretch_rows(clips: Tensor, stretches: Tensor, portraits: bool) -> Tensor:
    """Reshape each clip's walker into a new one. A change of width at one height looks the same from every side."""
    tallness, width = F.interpolate(stretches[:, :2].float(), SIZE, mode="linear", align_corners=True).exp().unbind(1)
    steps, middle = 1 / tallness, 1 / SIZE
    rows = 2 * (steps.cumsum(dim=1) - steps / 2) / steps.sum(dim=1, keepdim=True) - 1
    columns = (torch.linspace(middle - 1, 1 - middle, SIZE, device=clips.device) - middle) / width[..., None] + middle
    grid = torch.stack([columns, rows[..., None].expand_as(columns)], dim=3)
    stretched = F.grid_sample(clips.flatten(1, 2).float(), grid, align_corners=False).view(clips.shape)
    if portraits:
        stretched[:, :, -1] = clips[:, :, -1]
        growth, slowness = SIZE / steps.sum(dim=1), stretches[:, 2, 0].float().exp()
        for measure, factor in (STRIDE, slowness), (STATURE, growth), (SPEED, growth / slowness):
            shares, offset = stretched[:, 0, -1, measure], 255 * LOWEST[measure] / (HIGHEST[measure] - LOWEST[measure])
            shares += (shares > 0) * (shares + offset) * (factor[:, None] - 1)
    return stretched


def forget_stature(portraits: Tensor, rows: Tensor) -> Tensor:
    kept = portraits.clone()
    kept[rows, :, -1, STATURE] = 0
    return kept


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
