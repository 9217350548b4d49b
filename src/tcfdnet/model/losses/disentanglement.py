"""Eqs. 24-26, for one modality. Feature maps are (batch, dim, height, width)."""

import torch.nn.functional as F
from torch import Tensor


def alignment_loss(specific: Tensor, prototypes: Tensor) -> Tensor:
    """Eq. 24: the pooled specific features should point along the mean of their texts (batch, k, dim)."""
    return 1 - F.cosine_similarity(specific.mean(dim=(2, 3)), prototypes.mean(dim=1)).mean()


def orthogonality_loss(shared: Tensor, specific: Tensor, squared: bool) -> Tensor:
    """Eq. 25. As printed it is least at a cosine of -1, which is dependence; `squared` makes it least at 0."""
    axes = (1, 2, 3)
    lengths = shared.square().sum(axes) * specific.square().sum(axes)
    cosines = (shared * specific).sum(axes) / lengths.clamp(min=1e-16).sqrt()
    return (cosines.square() if squared else cosines).mean()


def hsic_loss(shared: Tensor, specific: Tensor, unit_length: bool) -> Tensor:
    """Eq. 26, with linear kernels. Without `unit_length`, its size grows with the feature map's."""

    def centred_gram(maps: Tensor) -> Tensor:
        rows = maps.permute(0, 2, 3, 1).flatten(1)
        gram = rows @ rows.T
        if unit_length:
            lengths = gram.diagonal().clamp(min=1e-16).sqrt()
            gram = gram / (lengths[:, None] * lengths)
        return gram - gram.mean(dim=0) - gram.mean(dim=1, keepdim=True) + gram.mean()

    return (centred_gram(shared) * centred_gram(specific)).sum() / (len(shared) - 1) ** 2
