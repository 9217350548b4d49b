"""The paper's network without its download: random weights take the same time as trained ones."""

import torch

from tcfdnet.config import ModelConfig
from tcfdnet.model.base import Blueprint, Network
from tcfdnet.model.build import build_network
from tcfdnet.model.network import TCFDNet
from tcfdnet.model.tower import TowerShape
from tcfdnet.text import load_dictionary
from tcfdnet.walk import Modality

CLIP_B16 = TowerShape(
    width=768,
    layers=12,
    heads=12,
    hidden=3072,
    patch=16,
    out=512,
    attention_pooled=False,
    activation="quick_gelu",
    eps=1e-5,
)


def network_to_time(config: ModelConfig) -> Network:
    """The same weights at every call."""
    torch.manual_seed(0)
    if config.network or config.tower != ModelConfig().tower:
        return build_network(config)
    texts = {modality: load_dictionary().texts(modality) for modality in Modality}
    return TCFDNet(Blueprint(config, CLIP_B16 if config.vit else None, texts, CLIP_B16.out))
