"""Search the gallery with every probe, a block at a time, keeping only what the metrics need."""

from dataclasses import dataclass

import numpy as np

from tcfdnet.evaluation.embeddings import Embeddings
from tcfdnet.evaluation.protocols import OVERALL, Protocol
from tcfdnet.scoring.distance import Metric, distance
from tcfdnet.scoring.ranking import Ranks, nearest_of_each, rank_matches

BLOCK = 512
MAX_VIEWS = 24  # more than a view-by-view figure can show; free-text view names can be countless
MAX_DIFFERENT_PAIRS = 1_000_000


@dataclass(frozen=True)
class Nearest:
    """For each probe, one gallery walk: its row, and its distance, which is infinite if there is none."""

    row: np.ndarray
    distance: np.ndarray


@dataclass(frozen=True)
class Searches:
    ranks: Ranks  # (probes, galleries): one gallery for each view under a cross-view protocol, else one in all
    other_views: Ranks  # (probes, 1): where people are ranked, the same without the walks from the probe's own view
    in_own_view: np.ndarray  # (probes,): there, whether the probe's person has a gallery walk in its view
    views: np.ndarray  # the gallery's; empty if they are too many
    first_by_view: np.ndarray  # (probes, views)
    own: Nearest  # among the probe's own person's walks
    other: Nearest  # among everyone else's
    same_pairs: np.ndarray  # distances between two walks of one person
    different_pairs: np.ndarray  # and of two people: all, or a seeded sample of about MAX_DIFFERENT_PAIRS


def search(
    probes: Embeddings,
    probe_rows: np.ndarray,
    gallery: Embeddings,
    gallery_rows: np.ndarray,
    protocol: Protocol,
    metric: Metric,
) -> Searches:
    # Sorted, so that each view, or each person, is a run of columns.
    runs = protocol.viewpoints(gallery) if protocol.cross_view else gallery.subject
    gallery_rows = gallery_rows[np.argsort(runs[gallery_rows], kind="stable")]
    run_starts = np.unique(runs[gallery_rows], return_index=True)[1]
    vectors = gallery.vectors[gallery_rows].astype(np.float32, copy=False)
    probe_person, person = _numbered(probes.subject[probe_rows], gallery.subject[gallery_rows])
    views, view = np.unique(protocol.viewpoints(gallery)[gallery_rows], return_inverse=True)
    view_columns: list[slice | np.ndarray]
    if protocol.cross_view:
        view_columns = [slice(*ends) for ends in zip(run_starts, [*run_starts[1:], None], strict=True)]
    else:
        views = views[: 0 if len(views) > MAX_VIEWS else None]
        view_columns = [np.flatnonzero(view == index) for index in range(len(views))]

    count, rng = len(probe_rows), np.random.default_rng(0)
    by_view, whole = np.empty((4, count, len(views))), np.empty((4, count, 1))
    other_views, in_own_view = np.zeros((4, count, 1)), np.zeros(count, bool)
    probe_view, gallery_view = _numbered(probes.view[probe_rows], gallery.view[gallery_rows])
    own, other = (Nearest(np.empty(count, int), np.empty(count, np.float32)) for _ in range(2))
    same_pairs, different_pairs = [], []
    sampled_share = MAX_DIFFERENT_PAIRS / (count * len(gallery_rows))
    for start in range(0, count, BLOCK):
        block = slice(start, start + BLOCK)
        distances = distance(probes.vectors[probe_rows[block]], vectors, metric)
        matches = probe_person[block, None] == person
        for index, columns in enumerate(view_columns):
            by_view[:, block, index] = rank_matches(distances[:, columns], matches[:, columns])
        if protocol.cross_view:
            searched = protocol.searched(protocol.viewpoints(probes)[probe_rows[block]], views, OVERALL)
            for counts, columns in zip(searched.T, view_columns, strict=True):
                distances[~counts, columns] = np.inf
        elif protocol.ranks_people:
            people = nearest_of_each(distances, run_starts)
            whole[:, block, 0] = rank_matches(people, matches[:, run_starts])
            same_view = probe_view[block, None] == gallery_view
            in_own_view[block] = (same_view & matches).any(axis=1)
            people = nearest_of_each(np.where(same_view, np.inf, distances), run_starts)
            other_views[:, block, 0] = _ranked_among_finite(people, matches[:, run_starts])
        else:
            whole[:, block, 0] = rank_matches(distances, matches)

        same_pairs.append(distances[matches])
        _keep_nearest(own, block, np.where(matches, distances, np.inf), gallery_rows)
        distances[matches] = np.inf
        _keep_nearest(other, block, distances, gallery_rows)
        different_pairs.append(_sample(distances.ravel(), sampled_share, rng))

    ranks = Ranks(*(by_view if protocol.cross_view else whole))
    pairs = _finite(same_pairs), _finite(different_pairs)
    return Searches(ranks, Ranks(*other_views), in_own_view, views, by_view[0], own, other, *pairs)


def _ranked_among_finite(distances: np.ndarray, matches: np.ndarray) -> Ranks:
    present = np.isfinite(distances)
    ranks = Ranks(*rank_matches(distances, matches & present))
    return ranks._replace(chance=ranks.chance * distances.shape[1] / present.sum(axis=1).clip(1))


def _numbered(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    numbers = np.unique(np.concatenate([first, second]), return_inverse=True)[1]
    return np.split(numbers.astype(np.int32), [len(first)])


def _keep_nearest(nearest: Nearest, block: slice, distances: np.ndarray, gallery_rows: np.ndarray) -> None:
    columns = distances.argmin(axis=1)
    nearest.row[block] = gallery_rows[columns]
    nearest.distance[block] = distances[np.arange(len(columns)), columns]


def _sample(values: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return values if share >= 1 else values[rng.integers(len(values), size=round(share * len(values)))]


def _finite(blocks: list[np.ndarray]) -> np.ndarray:
    values = np.concatenate(blocks)
    return np.sort(values[np.isfinite(values)])
