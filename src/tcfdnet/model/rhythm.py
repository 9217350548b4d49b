"""Cadence, which outlasts a change of clothes or view and which no mean over frames holds. Not in the paper."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

BANDS = 4
HIDDEN = 128
STILL = 0.05  # motion weaker than this is noise, and is not scaled up


def recurrence(outlines: Tensor) -> Tensor:
    """Map (batch, time, height, width) to (batch, 2, bands, lags): how alike a band's motion is, a lag later.

    From the side an outline recurs after one step, but from the front its mirror image does. The first row
    compares outlines, and the second compares them with mirror images. The two longest lags have too few pairs.
    """
    coarse = F.avg_pool2d(outlines, 2)
    motion = coarse - coarse.mean(dim=1, keepdim=True)
    plain, mirrored = (maps.flatten(2).unflatten(2, (BANDS, -1)).transpose(1, 2) for maps in (motion, motion.flip(3)))
    products = torch.stack([plain @ plain.mT, plain @ mirrored.mT], dim=1)
    times = torch.arange(outlines.shape[1], device=outlines.device)
    pairs = (times - times[:, None]).flatten()[:, None] == times[:-2]
    means = products.flatten(3) @ (pairs / pairs.sum(dim=0)).to(products.dtype)
    return means / (means[:, :1, :, :1] + STILL)


class Rhythm(nn.Module):
    """One more part for the separate FCs: (batch, time, height, width) to (batch, dim)."""

    def __init__(self, window: int, dim: int) -> None:
        super().__init__()
        inputs = 2 * BANDS * (window - 2)
        self.layers = nn.Sequential(
            nn.BatchNorm1d(inputs), nn.Linear(inputs, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, dim)
        )

    def forward(self, outlines: Tensor) -> Tensor:
        return self.layers(recurrence(outlines).flatten(1))
