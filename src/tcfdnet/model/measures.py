"""A portrait's measures as one more part. Not in the paper."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.config import STATURE_GRADES
from tcfdnet.preprocess.portrait import HIGHEST, LOWEST, Measures

COUNT = len(LOWEST)
GRADED = [Measures._fields.index(name) for name in ("stride_s", "stature_m", "speed_m_s")]
GRADES, HIDDEN = 24, 128
GRADE_M = 0.02


def measures_in(portraits: Tensor) -> Tensor:
    """Map (batch, channels, 64, 64), from 0 to 255, to (batch, measures), from 0 to 1."""
    return portraits[:, -1, :COUNT, 0] / 255


def stature_code(portraits: Tensor) -> Tensor:
    """Unit vectors (batch, grades) that are alike for statures within about 3 cm. The grades wrap around.

    Training's statures are as unsteady as its scanners, so the network trusts them less than one site's deserve.
    """
    metres = measures_in(portraits)[:, GRADED[1], None] * (HIGHEST.stature_m - LOWEST.stature_m)
    turns = metres / (STATURE_GRADES * GRADE_M) - torch.arange(STATURE_GRADES, device=portraits.device) / STATURE_GRADES
    return F.normalize(torch.exp((STATURE_GRADES / math.tau) ** 2 * (torch.cos(math.tau * turns) - 1)), dim=1)


class MeasureEncoder(nn.Module):
    """Stride time, stature and speed each light a few of many grades, so that near values are easy to find alike."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(COUNT + GRADES * len(GRADED), HIDDEN), nn.GELU(), nn.Linear(HIDDEN, dim))

    def forward(self, measures: Tensor) -> Tensor:
        values = measures[:, GRADED, None]
        grades = torch.exp(-0.5 * (values * (GRADES - 1) - torch.arange(GRADES, device=measures.device)) ** 2)
        return self.layers(3 * torch.cat([measures, (grades * (values > 0)).flatten(1)], dim=1))
