"""Ranking people by their distances, for the gallery, evaluation and validation alike."""

from typing import NamedTuple

import numpy as np


class Ranks(NamedTuple):
    """Arrays of one shape, with one value for each search. A search with no true match scores zero."""

    first: np.ndarray  # the best match's rank, from 1; infinite without one
    precision: np.ndarray  # average precision
    inverse_penalty: np.ndarray  # matches / the last match's rank
    chance: np.ndarray  # the share of candidates that match: rank-1 of a random order


def nearest_of_each(to_walks: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A person is as near as their nearest walk. Their walks lie together in the last axis, from their `starts`."""
    return np.minimum.reduceat(to_walks, starts, axis=-1)


def rank_matches(distances: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """Map non-negative float32 and bool (probes, candidates) to the fields of `Ranks`, (4, probes).

    Ties count against the match, so a model whose embeddings have collapsed scores nothing, not everything.
    """
    probes, candidates = distances.shape
    # Such floats sort as their bits do. Shifting out the sign makes room for the match flag, so that a plain
    # sort, several times faster than an argsort, carries the flag along.
    keys = distances.view(np.uint32) << 1
    keys |= matches
    keys.sort(axis=1)
    probe, position = np.divmod(np.flatnonzero((keys & 1).astype(bool)), candidates)
    rank = position + 1

    counts = np.bincount(probe, minlength=probes)
    starts, found = np.cumsum(counts) - counts, counts > 0
    nth = np.arange(len(probe)) - starts[probe] + 1
    first, last = np.full((2, probes), np.inf)
    first[found], last[found] = rank[starts[found]], rank[(starts + counts - 1)[found]]
    precision = np.bincount(probe, nth / rank, probes) / counts.clip(1)
    return np.stack([first, precision, counts / last, counts / candidates])
