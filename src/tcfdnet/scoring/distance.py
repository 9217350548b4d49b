"""The one distance between embeddings, used by evaluation, validation and the gallery."""

from typing import Literal

import numpy as np

from tcfdnet.errors import TcfdnetError

Metric = Literal["euclidean", "cosine"]

# Tiles large enough for an efficient matrix product, and small enough for the rest to run in cache.
_TILE_ROWS, _TILE_COLUMNS = 512, 1024
# Below this share of the squared lengths, float32 cancellation leaves a squared distance under three digits.
_CANCELLATION = 1e-4


def distance(probes: np.ndarray, gallery: np.ndarray, metric: Metric = "euclidean") -> np.ndarray:
    """Map (P, parts, dim) and (G, parts, dim) to float32 (P, G): the mean of the parts' distances."""
    if probes.ndim != 3 or probes.shape[1:] != gallery.shape[1:]:
        raise TcfdnetError(
            f"Embeddings must share one (walks, parts, dim) shape, not {probes.shape} and {gallery.shape}."
        )
    if metric not in _PART_DISTANCES:
        raise TcfdnetError(f"The metric must be euclidean or cosine, not {metric!r}.")
    result = np.empty((len(probes), len(gallery)), np.float32)
    width = _TILE_COLUMNS * (1 if len(probes) > 16 else 4)
    for row in range(0, len(probes), _TILE_ROWS):
        rows = slice(row, row + _TILE_ROWS)
        for column in range(0, len(gallery), width):
            columns = slice(column, column + width)
            parts = zip(_by_part(probes[rows]), _by_part(gallery[columns]), strict=True)
            total = _PART_DISTANCES[metric](*next(parts))
            for a, b in parts:
                total += _PART_DISTANCES[metric](a, b)
            np.divide(total, probes.shape[1], out=result[rows, columns])
    return result


def _by_part(embeddings: np.ndarray) -> np.ndarray:
    return embeddings.astype(np.float32, copy=False).swapaxes(0, 1)


def _euclidean(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a_squared, b_squared = np.vecdot(a, a), np.vecdot(b, b)
    squared = (-2 * a) @ b.T
    squared += a_squared[:, None]
    squared += b_squared
    if a.dtype == np.float64:
        np.maximum(squared, 0, out=squared)
    elif squared.min() <= _CANCELLATION * a_squared.max():
        return _euclidean(a.astype(np.float64), b.astype(np.float64)).astype(np.float32)
    return np.sqrt(squared, out=squared)


def _cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a_length, b_length = (np.sqrt(np.vecdot(x, x)).clip(1e-12) for x in (a, b))
    result = (a / -a_length[:, None]) @ b.T
    result /= b_length
    result += 1
    return np.abs(result, out=result)  # rounding can leave a walk a little under zero from itself


_PART_DISTANCES = {"euclidean": _euclidean, "cosine": _cosine}
