"""Error rates when a threshold, not only a rank, decides (ISO/IEC 19795-1). Rates are in percent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tcfdnet.evaluation.search import Searches

DEFAULT_FPIRS = (0.003, 0.01, 0.1)  # NIST tabulates the first
_CURVE_POINTS = 100


@dataclass(frozen=True)
class OperatingPoint:
    """`fnir` and `threshold` are None where there are too few searches to observe so low a rate."""

    fpir: float
    fnir: float | None
    threshold: float | None  # a person is named when their distance is below it


@dataclass(frozen=True)
class Curve:
    """A detection error trade-off."""

    false_positive: list[float]
    false_negative: list[float]


@dataclass(frozen=True)
class OpenSet:
    """Each probe searches twice: as an enrolled person, and as a stranger with its own person taken out."""

    mated_searches: int
    non_mated_searches: int
    operating_points: list[OperatingPoint]  # at rank 1
    identification_det: Curve  # FNIR against FPIR
    eer: float  # of one-to-one comparisons between walks
    verification_det: Curve  # FNMR against FMR


def open_set_rates(searches: Searches, counted: np.ndarray, fpirs: Sequence[float]) -> OpenSet | None:
    """Rates over the probes that `counted` marks, or None if the gallery offers no stranger or no match."""
    own, other = searches.own.distance[counted], searches.other.distance[counted]
    strangers = np.sort(other[np.isfinite(other)])
    mated = np.sort(np.where(own < other, own, np.inf)[np.isfinite(own)])  # outranked: missed at any threshold
    same, different = searches.same_pairs, searches.different_pairs
    if not (len(strangers) and len(mated) and len(different)):
        return None
    return OpenSet(
        len(mated),
        len(strangers),
        [_operating_point(mated, strangers, fpir) for fpir in fpirs],
        _trade_off(mated, strangers),
        equal_error_rate(same, different),
        _trade_off(same, different),
    )


def _accepted(distances: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The percentage of sorted `distances` below each threshold."""
    return 100 * np.searchsorted(distances, thresholds) / len(distances)


def _operating_point(mated: np.ndarray, strangers: np.ndarray, fpir: float) -> OperatingPoint:
    allowed, percent = math.floor(fpir * len(strangers) + 1e-9), round(100 * fpir, 9)
    if allowed == 0:
        return OperatingPoint(percent, None, None)
    threshold = strangers[min(allowed, len(strangers) - 1)]
    return OperatingPoint(percent, float(100 - _accepted(mated, threshold)), float(threshold))


def _trade_off(genuine: np.ndarray, impostors: np.ndarray) -> Curve:
    picks = np.unique(np.geomspace(1, len(impostors), _CURVE_POINTS).round().astype(int)) - 1
    thresholds = impostors[picks]
    return Curve(_accepted(impostors, thresholds).tolist(), (100 - _accepted(genuine, thresholds)).tolist())


def equal_error_rate(same: np.ndarray, different: np.ndarray) -> float:
    """Where the false match and false non-match rates of sorted distances cross, by linear interpolation."""
    thresholds = np.append(np.union1d(same, different), np.float32(np.inf))
    false_match, false_non_match = _accepted(different, thresholds), 100 - _accepted(same, thresholds)
    return float(np.interp(0, false_match - false_non_match, false_match))
