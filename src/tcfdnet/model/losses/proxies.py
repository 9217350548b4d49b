"""Telling a walk's person from thousands of others, through their true builds and gaits. Not in the paper."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

HIDDEN, RIVALS = 256, 3072


class TraitProxies(nn.Module):
    """Cross-entropy over class vectors that are made from each person's traits, not learned one by one."""

    def __init__(self, traits: int, dim: int) -> None:
        super().__init__()
        self.linear = nn.Linear(traits, dim)
        self.rest = nn.Sequential(nn.Linear(traits, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, dim))

    def forward(self, embeddings: Tensor, people: Tensor, traits: Tensor, temperature: float) -> Tensor:
        """`people` are the rows of `traits` that `embeddings` (batch, parts, dim) belong to."""
        # The rivals follow from the batch, so that a run resumes exactly and every process has the same ones.
        rivals = (people.sum() * RIVALS + torch.arange(min(RIVALS, len(traits)), device=people.device)) % len(traits)
        known = traits[torch.cat([people, rivals])]
        own, others = F.normalize(self.linear(known) + self.rest(known), dim=1).split([len(people), len(rivals)])
        directions = F.normalize(embeddings.flatten(1), dim=1)
        false = (directions @ others.T / temperature).masked_fill(people[:, None] == rivals, -1e4)
        return F.softplus(false.logsumexp(dim=1) - (directions * own).sum(dim=1) / temperature).mean()
