"""A portrait's measures as one more part. Not in the paper."""

import torch
from torch import Tensor, nn

from tcfdnet.preprocess.portrait import LOWEST, Measures

COUNT = len(LOWEST)
GRADED = [Measures._fields.index(name) for name in ("stride_s", "stature_m", "speed_m_s")]
GRADES, HIDDEN = 24, 128


def measures_in(portraits: Tensor) -> Tensor:
    """Map (batch, channels, 64, 64), from 0 to 255, to (batch, measures), from 0 to 1."""
    return portraits[:, -1, :COUNT, 0] / 255


class MeasureEncoder(nn.Module):
    """Stride time, stature and speed each light a few of many grades, so that near values are easy to find alike."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(COUNT + GRADES * len(GRADED), HIDDEN), nn.GELU(), nn.Linear(HIDDEN, dim))

    def forward(self, measures: Tensor) -> Tensor:
        values = measures[:, GRADED, None]
        grades = torch.exp(-0.5 * (values * (GRADES - 1) - torch.arange(GRADES, device=measures.device)) ** 2)
        return self.layers(3 * torch.cat([measures, (grades * (values > 0)).flatten(1)], dim=1))
