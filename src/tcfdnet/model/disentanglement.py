"""The Gait Modality Text Features (Sec. 3.3) and Text-guided Feature Disentanglement (Sec. 3.4)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.model.adapter import Adapter
from tcfdnet.walk import Modality


class TextFeatures(nn.Module):
    """Choose the `top_k` descriptions of a walk's own modality that best match it (Eqs. 13-14).

    `features` holds the frozen text tower's output, camera rows first. With `learned`, they are free
    vectors instead, which is our reading of Table 4's row without the dictionary.
    """

    def __init__(self, counts: tuple[int, int], width: int, dim: int, top_k: int, learned: bool) -> None:
        super().__init__()
        self.top_k = top_k
        self.rows = {Modality.CAMERA: slice(0, counts[0]), Modality.LIDAR: slice(counts[0], sum(counts))}
        self.features = nn.Parameter(torch.randn(sum(counts), width), requires_grad=learned)
        self.adapter = Adapter(width, dim)

    def forward(self, queries: Tensor, modality: Modality) -> tuple[Tensor, Tensor]:
        """For `queries` (batch, dim): the chosen features (batch, k, dim), and their rows in that modality."""
        texts = self.adapter(self.features[self.rows[modality]])
        # A choice has no gradient: the adapter learns through Eqs. 15-16 and 24. The query's length
        # does not change the order, and float32 keeps near ties from flipping under lower precision.
        with torch.autocast(queries.device.type, enabled=False):
            similarity = queries.detach().float() @ F.normalize(texts.detach().float(), dim=1).T
        chosen = similarity.topk(self.top_k, dim=1).indices
        return F.embedding(chosen, texts), chosen


class Disentanglement(nn.Module):
    """Rebuild from text what belongs to the sensor (Eqs. 15-18). The caller subtracts it (Eq. 19)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        hidden = max(dim // 4, 1)
        self.to_latent, self.to_visual = nn.Linear(dim, dim), nn.Linear(dim, dim)
        self.gate = nn.Sequential(nn.Linear(dim, hidden), nn.LeakyReLU(), nn.Linear(hidden, dim), nn.Sigmoid())

    def forward(self, maps: Tensor, texts: Tensor) -> tuple[Tensor, Tensor]:
        """The specific part of `maps` (batch, dim, height, width), and the unit `texts` that it came from."""
        prototypes = F.normalize(self.to_latent(texts), dim=2)
        affinity = (F.normalize(maps.flatten(2).mT, dim=2) @ prototypes.mT).softmax(dim=2)  # Eq. 15
        # Eq. 16. Affinities sum to one, so mapping the k prototypes equals mapping every location.
        specific = affinity @ self.to_visual(prototypes)
        gate = self.gate(maps.mean(dim=(2, 3)))  # Eq. 17
        return (gate[:, None] * specific).mT.unflatten(2, maps.shape[2:]), prototypes  # Eq. 18
