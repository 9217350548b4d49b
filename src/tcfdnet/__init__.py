"""LiDAR-camera gait recognition: enrol a person with one sensor, identify them with the other."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tcfdnet.errors import TcfdnetError, needs_research_half
from tcfdnet.kernel_cache import ensure_kernel_cache

if TYPE_CHECKING:
    from tcfdnet.data.prepare import prepare
    from tcfdnet.evaluation.compare import compare
    from tcfdnet.evaluation.evaluate import evaluate
    from tcfdnet.gallery import Gallery
    from tcfdnet.inference import Recognizer, load
    from tcfdnet.io import read_walk
    from tcfdnet.training.train import train
    from tcfdnet.walk import Modality, Walk

__all__ = [
    "Gallery",
    "Modality",
    "Recognizer",
    "TcfdnetError",
    "Walk",
    "compare",
    "evaluate",
    "load",
    "prepare",
    "read_walk",
    "train",
]

# Resolved on first use, so that importing the package costs neither NumPy nor PyTorch.
_HOMES = {
    "Gallery": "gallery",
    "Modality": "walk",
    "Recognizer": "inference",
    "Walk": "walk",
    "compare": "evaluation.compare",
    "evaluate": "evaluation.evaluate",
    "load": "inference",
    "prepare": "data.prepare",
    "read_walk": "io",
    "train": "training.train",
}

ensure_kernel_cache()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        with needs_research_half(f"tcfdnet.{name}"):
            return getattr(import_module(f"tcfdnet.{_HOMES[name]}"), name)
    if name in ("io", "preprocess"):
        return import_module(f"tcfdnet.{name}")
    raise AttributeError(f"module 'tcfdnet' has no attribute {name!r}")
