"""Learning from a larger model. Not in the paper."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tcfdnet.model.losses.identity import part_distances


def distillation_loss(camera: Tensor, lidar: Tensor, teacher_camera: Tensor, teacher_lidar: Tensor) -> Tensor:
    """How differently the two models rank one sensor's walks for each of the other's, as a KL divergence.

    Only distances are compared, each model's in units of their own spread, so the embeddings' shapes may differ.
    """
    student, teacher = _closeness(camera, lidar), _closeness(teacher_camera, teacher_lidar)
    ways = [F.kl_div(student.log_softmax(axis), teacher.softmax(axis), reduction="batchmean") for axis in (0, 1)]
    return torch.stack(ways).mean()


def _closeness(camera: Tensor, lidar: Tensor) -> Tensor:
    distances = part_distances(camera, lidar).mean(dim=0)
    return -distances / (distances.std() + 1e-12)
