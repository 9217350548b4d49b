"""Two attempts to rid the shared features of the sensor, as losses of one's own for text_trial.py.

Eqs. 24-26 each look at one sensor's rows, so none can see a difference between the sensors. These look at both.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.config import ModelConfig
from tcfdnet.model.base import Features
from tcfdnet.model.losses.disentanglement import hsic_loss
from tcfdnet.model.parts import horizontal_pyramid_pooling


class JointHsic(nn.Module):
    """Eq. 26 on both sensors' rows together."""

    def __init__(self, config: ModelConfig, people: int) -> None:
        super().__init__()

    def forward(self, camera: Tensor, lidar: Tensor, people: Tensor, features: Features) -> Tensor:
        return hsic_loss(features.shared.float(), features.specific.float(), unit_length=True)


class Adversary(nn.Module):
    """A classifier learns the sensor from the shared features, which learn to leave it guessing."""

    def __init__(self, config: ModelConfig, people: int) -> None:
        super().__init__()
        self.parts, self.linear = config.parts, nn.Linear(config.parts * config.dim, 1)

    def forward(self, camera: Tensor, lidar: Tensor, people: Tensor, features: Features) -> Tensor:
        strips = horizontal_pyramid_pooling(features.shared.float(), self.parts).flatten(1)
        rows = F.batch_norm(strips, None, None, training=True)  # so that shrinking a telling feature hides nothing
        sensors = torch.cat([rows.new_zeros(len(camera), 1), rows.new_ones(len(lidar), 1)])
        reading = F.binary_cross_entropy_with_logits(self.linear(rows.detach()), sensors)
        guesses = F.linear(rows, self.linear.weight.detach(), self.linear.bias.detach())
        return reading + F.binary_cross_entropy_with_logits(guesses, torch.full_like(sensors, 0.5))
