"""A new network, with its frozen parts filled in."""

from pathlib import Path

import torch

from tcfdnet.config import ModelConfig
from tcfdnet.errors import TcfdnetError
from tcfdnet.model.base import Blueprint, Network, OwnNetwork
from tcfdnet.model.network import TCFDNet
from tcfdnet.model.pretrained import encode_texts, load_vision_tower
from tcfdnet.model.tower import VisionTower
from tcfdnet.text import load_dictionary
from tcfdnet.walk import Modality


def build_network(config: ModelConfig, tower: VisionTower | None = None) -> Network:
    """`tower` stands in for the vision tower that `config` names."""
    if config.network:
        return OwnNetwork(Blueprint(config, None, {}, 0))
    texts: dict[Modality, list[str]] = {}
    features = torch.empty(0, 0)
    if config.tfd:
        dictionary = load_dictionary(Path(config.dictionary) if config.dictionary else None)
        texts = {modality: dictionary.texts(modality) for modality in Modality}
        if config.top_k > (fewest := min(map(len, texts.values()))):
            raise TcfdnetError(f"model.top_k is {config.top_k}, but one modality has only {fewest} descriptions.")
        camera, lidar = texts.values()
        features = encode_texts(config.tower, camera + lidar)
        if config.text == "swapped":
            texts, features = ({Modality.CAMERA: lidar, Modality.LIDAR: camera}, features.roll(len(lidar), dims=0))
    tower = (tower or load_vision_tower(config.tower)) if config.vit else None
    network = TCFDNet(Blueprint(config, tower.shape if tower else None, texts, features.shape[1]))
    if tower:
        network.tower.load_state_dict(tower.state_dict())
    if config.tfd and config.text in ("dictionary", "swapped"):
        network.texts.features.data.copy_(features)
    return network
