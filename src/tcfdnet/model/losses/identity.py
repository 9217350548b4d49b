"""Losses that tell people apart. Embeddings are (batch, parts, dim)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LOGIT_SCALE, LABEL_SMOOTHING = 16, 0.1


def part_distances(anchors: Tensor, others: Tensor) -> Tensor:
    """Euclidean, as (parts, anchors, others)."""
    a, b = anchors.transpose(0, 1), others.transpose(0, 1)
    squared = a.square().sum(2)[:, :, None] + b.square().sum(2)[:, None] - 2 * a @ b.mT
    return squared.clamp(min=1e-12).sqrt()


def triplet_loss(anchors: Tensor, others: Tensor, same: Tensor, margin: float) -> Tensor:
    """For each part, the mean of the non-zero triplet terms. `same` is (anchors, others): one person or not."""
    distances = part_distances(anchors, others)
    valid = same[:, :, None] & ~same[:, None, :]  # (anchor, positive, negative)
    terms = (distances[..., None] - distances[:, :, None] + margin).relu() * valid
    return terms.sum(dim=(1, 2, 3)) / (terms > 0).sum(dim=(1, 2, 3)).clamp(min=1)


def cross_modal_triplet_loss(camera: Tensor, lidar: Tensor, same: Tensor, margin: float) -> Tensor:
    """Anchors from one sensor, positives and negatives from the other, both ways."""
    return (triplet_loss(camera, lidar, same, margin) + triplet_loss(lidar, camera, same.T, margin)).mean() / 2


class BNNeck(nn.Module):
    """Each part's cosine to its own class vectors, after batch normalisation."""

    def __init__(self, parts: int, dim: int, classes: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(parts * dim, track_running_stats=False)
        # Class vectors of unit spread barely turn at the usual learning rates.
        self.weight = nn.Parameter(0.02 * torch.randn(parts, dim, classes))

    def forward(self, embeddings: Tensor) -> Tensor:
        """Logits (batch, parts, classes)."""
        normalised = F.normalize(self.norm(embeddings.flatten(1)).view_as(embeddings), dim=2)
        return (normalised.transpose(0, 1) @ F.normalize(self.weight, dim=1)).transpose(0, 1)


def cross_entropy_loss(logits: Tensor, labels: Tensor) -> Tensor:
    targets = labels.repeat_interleave(logits.shape[1])
    return F.cross_entropy(LOGIT_SCALE * logits.flatten(0, 1), targets, label_smoothing=LABEL_SMOOTHING)


def contrastive_loss(
    camera: Tensor, lidar: Tensor, same: Tensor, temperature: float, ignored: Tensor | None = None
) -> Tensor:
    """InfoNCE on whole embeddings: each true pair, unless it is `ignored`, against its anchor's false ones."""
    logits = F.normalize(camera.flatten(1), dim=1) @ F.normalize(lidar.flatten(1), dim=1).T / temperature
    false = logits.masked_fill(same, -1e4)
    terms = sum(F.softplus(false.logsumexp(dim=axis, keepdim=True) - logits) for axis in (0, 1))
    counted = same if ignored is None else same & ~ignored
    return (terms * counted).sum() / (2 * counted.sum().clamp(min=1))
