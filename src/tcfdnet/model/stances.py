"""Fixed temporal filters that turn about one stride of frames into one image. Not in the paper.

A maximum over frames discards motion and keeps every frame's noise. These means keep the motion, cancel
the noise, and let the network run once a stride.
"""

import torch
from torch import Tensor

STANCE_CHANNELS = 6


def summarise_stances(frames: Tensor) -> Tensor:
    """Map (batch, time, 1 or 3, height, width) to (batch, 6, height, width).

    The channels are the mean frame (three), the outline with the legs apart, the outline with the legs
    together, and the mean change of the outline from frame to frame.
    """
    outlines = (frames.amax(dim=2) if frames.shape[2] > 1 else frames[:, :, 0]).float()
    height, width = outlines.shape[2:]
    legs = outlines[:, :, 2 * height // 3 :].sum(dim=2)
    offsets = (torch.arange(width, device=frames.device) - width / 2).abs()
    spread = (legs * offsets).sum(dim=2) / legs.sum(dim=2).clamp(min=1)
    # Half a pixel of slack, so that noise picks no frame in a front view, where the spread hardly changes.
    spread = 2 * (spread - spread.mean(dim=1, keepdim=True)) / (spread.std(dim=1, keepdim=True) + 0.5)
    weights = torch.stack([spread, -spread], dim=1).softmax(dim=2)
    stances = (weights @ outlines.flatten(2)).unflatten(2, (height, width))
    change = (outlines[:, 1:] - outlines[:, :-1]).abs().mean(dim=1, keepdim=True)
    return torch.cat([frames.mean(dim=1, dtype=torch.float32).expand(-1, 3, -1, -1), stances.float(), change], dim=1)
