"""What identifies a model: its weights, its settings, and how its input is made.

Settings are hashed as they were stored, never as today's `ModelConfig` would write them, so a later release's
new settings change no fingerprint.
"""

import hashlib
from collections.abc import Iterable, Mapping

import msgspec
import numpy as np

from tcfdnet.config import ModelConfig
from tcfdnet.preprocess.clips import rendition_for
from tcfdnet.walk import Modality

# The renditions that are past their version 1. A new version makes every model that learned from the old one refuse
# to load, which strands its galleries, so a change that is worth making should be a new rendition instead.
RENDITION_VERSIONS: dict[str, int] = {}

# Format 1 hashed the tensors in the order that its network built them, which its files do not record.
_BUILD_ORDER = """
    tower features adapter stances resnet rhythm mf sw texts tfd fse prototypes fcs merge
    positions pixel_mean pixel_std patches layers post_norm pool pre_norm update_local update_global norm projection
    query key value qkv kv out mlp fc1 fc2 centres embed over_time hidden score stems shared both camera lidar
    first second shortcut to_latent to_visual gate spatial bottleneck across_channels queries
    weight bias running_mean running_var num_batches_tracked
"""


def rendition_versions(config: ModelConfig) -> dict[str, int]:
    renditions = (rendition_for(config, modality).value for modality in Modality if config.reads(modality))
    return {rendition: RENDITION_VERSIONS.get(rendition, 1) for rendition in renditions}


def digest(facts: object, tensors: Mapping[str, np.ndarray]) -> str:
    """Of JSON values and named arrays."""
    names = sorted(tensors)
    layout = [(name, tensors[name].dtype.str, tensors[name].shape) for name in names]
    return _hashed(msgspec.json.encode([facts, layout]), (tensors[name] for name in names))


def format_1_fingerprint(blueprint: msgspec.Raw, weights: Mapping[str, np.ndarray]) -> str:
    ranks = {word: rank for rank, word in enumerate(_BUILD_ORDER.split())}
    names = sorted(weights, key=lambda name: [int(w) if w.isdecimal() else ranks.get(w, -1) for w in name.split(".")])
    return _hashed(bytes(blueprint), (weights[name] for name in names))


def _hashed(json: bytes, arrays: Iterable[np.ndarray]) -> str:
    hashed = hashlib.sha256(msgspec.json.format(json, indent=-1))  # white space changes nothing
    for array in arrays:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:16]
