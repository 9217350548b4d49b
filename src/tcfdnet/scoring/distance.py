"""The one distance between embeddings, used by evaluation, validation and the gallery."""

from typing import Literal

import numpy as np

from tcfdnet.errors import TcfdnetError

Metric = Literal["euclidean", "cosine"]


def distance(probes: np.ndarray, gallery: np.ndarray, metric: Metric = "euclidean") -> np.ndarray:
    """Map (P, parts, dim) and (G, parts, dim) to float32 (P, G): the mean of the parts' distances."""
    if probes.ndim != 3 or probes.shape[1:] != gallery.shape[1:]:
        raise TcfdnetError(
            f"Embeddings must share one (walks, parts, dim) shape, not {probes.shape} and {gallery.shape}."
        )
    total = np.zeros((len(probes), len(gallery)), np.float32)
    for a, b in zip(probes.swapaxes(0, 1), gallery.swapaxes(0, 1), strict=True):
        a_squared, b_squared = (a * a).sum(1)[:, None], (b * b).sum(1)
        if metric == "cosine":
            total += 1 - a @ b.T / np.sqrt(a_squared * b_squared).clip(1e-12)
        else:
            total += np.sqrt((a_squared + b_squared - 2 * a @ b.T).clip(0))
    return total / probes.shape[1]
