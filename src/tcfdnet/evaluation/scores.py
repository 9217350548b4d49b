"""Score labelled embeddings under a protocol. Every figure is in percent."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation.averages import Tally, mean_over_cells
from tcfdnet.evaluation.embeddings import Embeddings
from tcfdnet.evaluation.open_set import DEFAULT_FPIRS, OpenSet, open_set_rates
from tcfdnet.evaluation.protocols import OTHER_VIEWS, OVERALL, Protocol, protocol_named
from tcfdnet.evaluation.search import Searches, search
from tcfdnet.scoring.distance import Metric
from tcfdnet.scoring.ranking import Ranks
from tcfdnet.walk import Modality, sensors_of

CROSS_MODAL = ("camera_to_lidar", "lidar_to_camera")
DIRECTIONS = (*CROSS_MODAL, "camera_to_camera", "lidar_to_lidar")
METRICS = ("rank1", "rank5", "rank10", "mAP", "mINP")
CMC_RANKS = 20


@dataclass(frozen=True)
class DirectionScores:
    """One direction's figures, and the searches behind them."""

    conditions: dict[str, dict[str, Any]]  # METRICS, cmc, chance, probes, ...; only conditions with probes
    open_set: OpenSet | None
    probes: Embeddings
    probe_rows: np.ndarray  # the rows of `probes` that `searches` describes
    gallery: Embeddings
    gallery_rows: np.ndarray
    searches: Searches
    overall: np.ndarray  # which searches belong to the condition Overall
    tallies: dict[str, Tally]  # each condition's METRICS, probe by probe


@dataclass(frozen=True)
class Evaluation:
    protocol: str
    rules: Protocol
    metric: Metric
    directions: dict[str, DirectionScores]
    unscored: dict[str, str]  # the directions that the data do not allow, and why

    @property
    def results(self) -> dict[str, dict[str, dict[str, Any]]]:
        """`results[direction][condition]["rank1"]`, and so on."""
        return {name: scores.conditions for name, scores in self.directions.items()}


def score(
    camera: Embeddings | None,
    lidar: Embeddings | None,
    protocol: str = "walks",
    metric: Metric = "euclidean",
    *,
    directions: Sequence[str] = CROSS_MODAL,
    resamples: int = 0,
    fpirs: Sequence[float] = DEFAULT_FPIRS,
    probe_keys: Collection[str] = (),
    gallery_keys: Collection[str] | None = None,
) -> Evaluation:
    """Score each of `directions` that the data allow, and refuse if they allow none.

    `resamples` above zero adds 95% intervals. The freegait protocol needs `probe_keys`, each spelt
    subject-condition-view; its gallery is every other walk, or only `gallery_keys` where they are given.
    """
    rules = protocol_named(protocol, probe_keys, gallery_keys)
    check_options(metric, directions, resamples, fpirs)
    sensors = {name: walks for name, walks in zip(Modality, (camera, lidar), strict=True) if walks}
    unscored, scored = unscorable(sensors, rules, directions), {}
    for direction in dict.fromkeys(directions):
        if direction not in unscored:
            probes, gallery = (sensors[name] for name in sensors_of(direction))
            scored[direction] = _score_direction(probes, gallery, rules, metric, resamples, fpirs)
    return Evaluation(protocol, rules, metric, scored, unscored)


def check_options(metric: str | None, directions: Sequence[str], resamples: int, fpirs: Sequence[float]) -> None:
    if metric not in (None, *get_args(Metric)):
        raise TcfdnetError(f"The metric must be euclidean or cosine, not {metric!r}.")
    if not directions or not set(directions) <= set(DIRECTIONS):
        raise TcfdnetError(f"Directions must be among {', '.join(DIRECTIONS)}, not {list(directions)}.")
    if not 0 <= resamples <= 100_000:
        raise TcfdnetError(f"The number of resamples must be from 0 to 100,000, not {resamples}.")
    if not all(0 < fpir < 1 for fpir in fpirs):
        raise TcfdnetError(f"An FPIR is a share between 0 and 1, such as 0.01, not {list(fpirs)}.")


def unscorable(sensors: Mapping[Modality, Embeddings], rules: Protocol, directions: Sequence[str]) -> dict[str, str]:
    """The directions that cannot be scored, and why. Needs only labels, so it can precede embedding."""
    reasons = {}
    for direction in directions:
        names = sensors_of(direction)
        if absent := [name for name in names if name not in sensors]:
            reasons[direction] = f"There are no {absent[0]} walks."
        elif reason := _obstacle(sensors[names[0]], sensors[names[1]], rules):
            reasons[direction] = reason
    if set(reasons) == set(directions):
        raise TcfdnetError(f"Nothing can be scored. {' '.join(dict.fromkeys(reasons.values()))}")
    return reasons


def _obstacle(probes: Embeddings, gallery: Embeddings, rules: Protocol) -> str | None:
    is_probe, in_gallery = rules.probes(probes)[OVERALL], rules.gallery(gallery)
    if not in_gallery.any():
        return f"The gallery is empty: it takes {rules.gallery_rule}, {_found(gallery)}"
    if not is_probe.any():
        return f"There are no probes: they are {rules.probe_rule}, {_found(probes)}"
    if not np.isin(probes.subject[is_probe], gallery.subject[in_gallery]).any():
        return "No probe's person has a walk in the gallery."
    if rules.cross_view and len({*probes.view[is_probe], *gallery.view[in_gallery]}) == 1:
        return "This protocol compares different views, and there is only one. Try --protocol walks."
    return None


def _found(walks: Embeddings) -> str:
    names = np.unique(walks.condition).tolist()
    return f"and the conditions found are {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."


def _score_direction(
    probes: Embeddings, gallery: Embeddings, rules: Protocol, metric: Metric, resamples: int, fpirs: Sequence[float]
) -> DirectionScores:
    conditions, gallery_rows = rules.probes(probes), np.flatnonzero(rules.gallery(gallery))
    rows = np.flatnonzero(np.any(list(conditions.values()), axis=0))
    searches = search(probes, rows, gallery, gallery_rows, rules, metric)
    viewpoints = rules.viewpoints(probes)[rows]
    stratum = np.unique(viewpoints, return_inverse=True)[1] if rules.cross_view else np.zeros(len(rows), int)
    usual = _values(searches.ranks)
    scored = {name: (mask[rows], searches.ranks, usual) for name, mask in conditions.items()}
    overall = scored[OVERALL][0]
    if searches.in_own_view.any():
        apart = {OTHER_VIEWS: (overall, searches.other_views, _values(searches.other_views))}
        scored = {name: own for name, own in scored.items() if name != OVERALL} | apart | {OVERALL: scored[OVERALL]}

    results, tallies = {}, {}
    for name, (mask, ranks, values) in scored.items():
        counts = rules.searched(viewpoints, searches.views, name) if rules.cross_view else np.isfinite(ranks.first)
        totals, cells = 100 * np.einsum("vpg,pg->pv", values, counts.astype(float)), counts.sum(axis=1)
        kept = mask & (cells > 0)
        if not kept.any():
            continue
        means = mean_over_cells(totals[kept], cells[kept], stratum[kept]).clip(0, 100).round(10).tolist()
        result: dict[str, Any] = dict(zip((*METRICS, "chance"), means, strict=False))
        result |= {"probes": int(kept.sum()), "probes_left_out": int(mask.sum() - kept.sum())}
        if rules.cross_view:
            views = np.union1d(rules.viewpoints(probes), rules.viewpoints(gallery))
            filled = int(cells[kept][np.unique(stratum[kept], return_index=True)[1]].sum())
            result |= {"cells": filled, "empty_cells": int(rules.searched(views, views, name).sum()) - filled}
        tallies[name] = Tally(totals[kept, : len(METRICS)], cells[kept], stratum[kept], probes.subject[rows[kept]])
        if (ends := tallies[name].interval(resamples)) is not None:
            result["ci95"] = dict(zip(METRICS, ends.clip(0, 100).tolist(), strict=True))
        results[name] = result | {"rank3": means[2 - CMC_RANKS], "cmc": means[-CMC_RANKS:]}
    open_set = open_set_rates(searches, overall, fpirs)
    return DirectionScores(results, open_set, probes, rows, gallery, gallery_rows, searches, overall, tallies)


def _values(ranks: Ranks) -> np.ndarray:
    """METRICS, chance and the cumulative match, as shares: (values, probes, galleries)."""
    cmc = [ranks.first <= rank for rank in range(1, CMC_RANKS + 1)]
    return np.array([cmc[0], cmc[4], cmc[9], ranks.precision, ranks.inverse_penalty, ranks.chance, *cmc])
