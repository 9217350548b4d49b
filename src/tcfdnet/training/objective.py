"""The network with the heads that only training needs, and the loss of Eq. 27."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.config import LossConfig
from tcfdnet.model.base import Features, Network
from tcfdnet.model.losses.disentanglement import alignment_loss, hsic_loss, orthogonality_loss
from tcfdnet.model.losses.distillation import distillation_loss
from tcfdnet.model.losses.identity import BNNeck, contrastive_loss, cross_entropy_loss, cross_modal_triplet_loss
from tcfdnet.model.losses.proxies import TraitProxies
from tcfdnet.model.own import checked, own_part
from tcfdnet.training.distributed import gather
from tcfdnet.walk import Modality


class Objective(nn.Module):
    traits: Tensor

    def __init__(self, network: Network, config: LossConfig, traits: Tensor, taught: Tensor | None = None) -> None:
        """`traits` has a row for each training person: their true build, or nothing if it is unknown.

        `taught` holds a teacher's embeddings of the training walks, on the device that trains.
        """
        super().__init__()
        self.network, self.config = network, config
        self.taught = taught  # not a buffer, which would be sent between processes at every step
        parts, dim = network.config.learned_shape
        if config.cross_entropy:
            self.classifier = BNNeck(parts, dim, len(traits))
        if config.traits or config.proxies:
            self.register_buffer("traits", (traits - traits.mean(0)) / (traits.std(0) + 1e-3), persistent=False)
        if config.traits:
            self.tape_measure = nn.Linear(parts * dim, traits.shape[1])
        if config.own:
            self.own_loss = own_part(config.own, network.config, len(traits), **config.options)
        if config.proxies:
            self.proxies = TraitProxies(traits.shape[1], parts * dim)

    def forward(self, clips: dict[Modality, Tensor], people: Tensor, walks: Tensor) -> dict[str, Tensor]:
        """Each term, their weighted sum `loss`, and the embeddings' `spread`, all on the global batch."""
        features = self.network(clips)
        with torch.autocast(people.device.type, enabled=False):
            camera, lidar = map(gather, features.embeddings.chunk(2))
            terms = self._identity_terms(camera, lidar, people, walks) | self._text_terms(features)
            if self.config.own:
                terms["own"] = checked(self.own_loss(camera, lidar, people, features), self.config.own, ())
            loss = torch.stack([self.config.weight_of(name) * term for name, term in terms.items()]).sum()
            directions = F.normalize(torch.stack([camera, lidar]).detach().flatten(2), dim=2)
            return terms | {"loss": loss, "spread": directions.var(dim=1).sum(dim=1).sqrt().min()}

    def _identity_terms(self, camera: Tensor, lidar: Tensor, people: Tensor, walks: Tensor) -> dict[str, Tensor]:
        config, terms = self.config, {}
        same_person, both = people[0, :, None] == people[1], torch.cat([camera, lidar])
        if config.triplet:
            terms["triplet"] = cross_modal_triplet_loss(camera, lidar, same_person, config.margin)
        if config.cross_entropy:
            terms["cross_entropy"] = cross_entropy_loss(self.classifier(both), people.flatten())
        if config.contrastive:
            same = same_person if config.contrast_between == "people" else walks[0, :, None] == walks[1]
            terms["contrastive"] = contrastive_loss(camera, lidar, same, config.temperature)
        if config.within:
            first, second = (
                contrastive_loss(side, side, labels[:, None] == labels, config.temperature, numbers[:, None] == numbers)
                for side, labels, numbers in zip((camera, lidar), people, walks, strict=True)
            )
            terms["within"] = (first + second) / 2
        if config.traits:
            scaled = both.flatten(1) * both.shape[2] ** 0.5
            terms["traits"] = F.mse_loss(self.tape_measure(scaled), self.traits[people.flatten()])
        if config.proxies:
            terms["proxies"] = self.proxies(both, people.flatten(), self.traits, config.temperature)
        if self.taught is not None:
            terms["distillation"] = distillation_loss(camera, lidar, self.taught[0][walks[0]], self.taught[1][walks[1]])
        return terms

    def _text_terms(self, features: Features) -> dict[str, Tensor]:
        """Eqs. 24-26 for each modality, then the mean of the two."""
        if features.shared is None or features.specific is None or features.prototypes is None:
            return {}
        halves = (rows.chunk(2) for rows in (features.shared, features.specific, features.prototypes))
        by_modality = []
        for own_rows in zip(*halves, strict=True):
            shared, specific, prototypes = (gather(rows).float() for rows in own_rows)
            by_modality.append(
                {
                    "align": alignment_loss(specific, prototypes),
                    "ortho": orthogonality_loss(shared, specific, self.config.ortho_squared),
                    "hsic": hsic_loss(shared, specific, self.config.hsic_unit_length),
                }
            )
        camera, lidar = by_modality
        return {name: (camera[name] + lidar[name]) / 2 for name in camera}
