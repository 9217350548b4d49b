"""What every network offers, TCFDNet or a user's own."""

from dataclasses import dataclass

import msgspec
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.config import ModelConfig
from tcfdnet.model.measures import stature_code
from tcfdnet.model.mirror import mirror
from tcfdnet.model.own import checked, own_part
from tcfdnet.model.tower import TowerShape
from tcfdnet.walk import Modality


class Blueprint(msgspec.Struct, frozen=True):
    """All that is needed to build a network whose weights are then loaded."""

    config: ModelConfig
    tower: TowerShape | None
    texts: dict[Modality, list[str]]
    text_width: int


@dataclass
class Features:
    """Rows follow the order of the input's sensors. A block that is switched off leaves `None`."""

    embeddings: Tensor  # (batch, parts, part_dim)
    shared: Tensor | None = None  # (batch, dim, height, width), Eq. 23
    specific: Tensor | None = None  # likewise, Eq. 18
    prototypes: Tensor | None = None  # (batch, k, dim), the chosen texts at unit length
    chosen: Tensor | None = None  # (batch, k), their rows in that modality's dictionary
    spatial_weights: Tensor | None = None  # (batch, 1, height, width), Eq. 10


class Network(nn.Module):
    """Its `forward` maps each sensor's (batch, frames, channels, 64, 64), with values 0-255, to `Features`."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, self.config = blueprint, blueprint.config

    def embed(self, clips: Tensor, modality: Modality) -> Tensor:
        """One sensor's clips to (batch, parts, dim), each averaged with its mirror image if the model learned so."""
        if self.config.mirror:
            embeddings = (
                self({modality: torch.cat([clips, mirror(clips)])}).embeddings.unflatten(0, (2, -1)).mean(dim=0)
            )
        else:
            embeddings = self({modality: clips}).embeddings
        if not self.config.stature_weight:
            return embeddings
        weight = self.config.stature_weight**0.5 if modality is Modality.LIDAR else 0.0
        return torch.cat([embeddings, weight * stature_code(clips[:, 0])[:, None]], dim=2)

    def limit_to(self, sensors: str) -> None:
        """Record which sensors it is to learn from, and freeze what only another one would reach."""
        self.config = msgspec.structs.replace(self.config, sensors=sensors)
        self.blueprint = msgspec.structs.replace(self.blueprint, config=self.config)
        for name, weight in self.named_parameters():
            if any(f".{sensor}." in name for sensor in Modality if not self.config.reads(sensor)):
                weight.requires_grad_(False)


class OwnNetwork(Network):
    """The class that `model.network` names, in TCFDNet's place."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.own = own_part(self.config.network, self.config, **self.config.options)

    def forward(self, clips: dict[Modality, Tensor]) -> Features:
        shape = sum(batch.shape[0] for batch in clips.values()), *self.config.learned_shape
        found = self.own({modality: batch / 255 for modality, batch in clips.items()})
        embeddings = checked(found, self.config.network, shape).float()
        return Features(F.normalize(embeddings, dim=2) if self.config.merged_dim else embeddings)


def to_channels_last(network: Network) -> None:
    """The quicker layout for convolutions. A user's own blocks keep theirs, which their code may count on."""
    for name, block in network.named_children():
        if name not in ("own", "encoder"):
            block.to(memory_format=torch.channels_last)
