"""Temporal filters that turn about one stride of frames into one image. Not in the paper.

A maximum over frames discards motion and keeps every frame's noise. Weighted means keep the motion, cancel
the noise, and let the network run once a stride. Outlines are (batch, time, height, width), from 0 to 1.
"""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH = 48
MOTION_GAIN = 3  # what moves is a small part of an outline


def mean_frames(frames: Tensor) -> Tensor:
    """Map (batch, time, 1 or 3, height, width), from 0 to 255, to (batch, 3, height, width), from 0 to 1."""
    # Frame by frame, since a sum along the axis would first convert them all, which overflows a CPU's cache.
    total = reduce(torch.add, (frame.float() for frame in frames.unbind(1)))
    return (total / (255 * frames.shape[1])).expand(-1, 3, -1, -1)


def outlines_of(frames: Tensor) -> Tensor:
    """The brightest channel of each such frame, still from 0 to 255."""
    return frames.amax(dim=2) if frames.shape[2] > 1 else frames[:, :, 0]


def _blend(scores: Tensor, outlines: Tensor) -> Tensor:
    """One mean of the outlines for each row of `scores` (batch, stances, time)."""
    return (scores.softmax(dim=2) @ outlines.flatten(2)).unflatten(2, outlines.shape[2:])


class FixedStances(nn.Module):
    """The outline with the legs apart, with the legs together, and its mean change from frame to frame."""

    count = 3

    def __init__(self, columns: slice) -> None:
        super().__init__()
        self.columns = columns  # of the result

    def forward(self, outlines: Tensor) -> Tensor:
        height, width = outlines.shape[2:]
        legs = outlines[:, :, 2 * height // 3 :].sum(dim=2)
        offsets = (torch.arange(width, device=outlines.device) - width / 2).abs()
        spread = (legs * offsets).sum(dim=2) / legs.sum(dim=2).clamp(min=1 / 255)
        # Half a pixel of slack, so that noise picks no frame in a front view, where the spread hardly changes.
        spread = 2 * (spread - spread.mean(dim=1, keepdim=True)) / (spread.std(dim=1, keepdim=True) + 0.5)
        change = (outlines[:, 1:] - outlines[:, :-1]).abs().mean(dim=1, keepdim=True)
        return torch.cat([_blend(torch.stack([spread, -spread], dim=1), outlines), change], dim=1)[..., self.columns]


class LearnedStances(nn.Module):
    """A small convolution over time chooses each stance's frames, so it can pass over those that are occluded."""

    def __init__(self, count: int, height: int, width: int) -> None:
        super().__init__()
        self.count = count
        self.embed = nn.Linear(2 * (height // 4) * (width // 4), WIDTH, bias=False)
        self.over_time = nn.Sequential(nn.BatchNorm2d(WIDTH), nn.ReLU())
        for _ in range(2):
            convolution = nn.Conv2d(WIDTH, WIDTH, (3, 1), padding=(1, 0), bias=False)
            self.over_time.extend([convolution, nn.BatchNorm2d(WIDTH), nn.ReLU()])
        self.score = nn.Conv2d(WIDTH, count, 1, bias=False)

    def forward(self, outlines: Tensor) -> Tensor:
        coarse = F.avg_pool2d(outlines, 4).flatten(2)
        described = self.embed(torch.cat([coarse, MOTION_GAIN * (coarse - coarse.mean(dim=1, keepdim=True))], dim=2))
        return _blend(self.score(self.over_time(described.mT[..., None]))[..., 0], outlines)
