"""Which of a track's frames show one whole person walking."""

import numpy as np

from tcfdnet.extract.detection import Detection, Flaw

TICK_S = 0.002  # by which times are rounded
PATIENCE_S = 1.2  # out of sight, and so the longest that a pass waits to be reported
NEARBY_S = 0.5
PAIR_S = 0.7
SLOWEST = 0.13  # statures a second, about 0.2 m/s
LEAST_GROWTH = 0.04  # a second, as of someone who walks toward a camera 30 m off
MOST_DOUBT = 1.5  # of a mask, against that of the walk's clearer ones
LEAST_LEG_CHANGE = 0.035


def flaws_of(detections: list[Detection]) -> list[Flaw | None]:
    flaws = [detection.flaw for detection in detections]
    for judge in _outliers, _unclear, _standing:
        if whole := [index for index, flaw in enumerate(flaws) if flaw is None]:
            for index, flaw in zip(whole, judge([detections[i] for i in whole]), strict=True):
                flaws[index] = flaw
    return flaws


def _unclear(detections: list[Detection]) -> list[Flaw | None]:
    most = MOST_DOUBT * np.quantile([seen.doubt for seen in detections], 0.3)
    return [Flaw.UNCLEAR if seen.doubt > most else None for seen in detections]


def _standing(detections: list[Detection]) -> list[Flaw | None]:
    return [None if moving else Flaw.STILL for moving in _moving(detections)]


def _median(rows: np.ndarray) -> np.ndarray:
    """Of each column. On a few rows, `np.median` spends most of its time on its own checks."""
    ordered = np.sort(rows, axis=0)
    return (ordered[len(rows) // 2] + ordered[(len(rows) - 1) // 2]) / 2


def _windows(detections: list[Detection], seconds_each_way: float) -> list[slice]:
    """Around each detection, and at least to the frames beside it."""
    times = np.array([detection.time for detection in detections])
    reach = np.maximum(seconds_each_way, np.diff(times).min(initial=PATIENCE_S)) + TICK_S
    return list(map(slice, np.searchsorted(times, times - reach), np.searchsorted(times, times + reach)))


def _outliers(detections: list[Detection]) -> list[Flaw | None]:
    """A sudden loss of height or bulk is something in front; a sudden gain is something joined on."""
    sizes = np.array([[detection.height, detection.bulk] for detection in detections])
    plural = np.array([detection.plural for detection in detections])
    # A track that shows two heads for long, with no other track to have merged with, was a pair all along.
    if sum(seen.lasts for seen in detections if seen.plural) > PAIR_S + TICK_S and plural.mean() > 0.15:
        return [Flaw.OVERLAPPED] * len(detections)
    flaws: list[Flaw | None] = []
    for seen, size, nearby in zip(detections, sizes, _windows(detections, 2 * NEARBY_S), strict=True):
        usual = _median(sizes[nearby])
        height, bulk = size / usual
        # A sparse LiDAR's heights jump by a beam at a time, so the tolerance follows their usual spread.
        tolerance = min(max(5 * float(_median(np.abs(sizes[nearby, 0] / usual[0] - 1))), seen.height_error), 0.2)
        usual_size = abs(height - 1) < tolerance and 0.65 < bulk < 1.45
        # A pair in step keeps a steady size, and shows itself only now and then.
        if plural[nearby].mean() >= 0.2:
            flaws.append(Flaw.OVERLAPPED)
        else:
            flaws.append(None if usual_size else Flaw.HIDDEN if bulk * height**2 < 1 else Flaw.OVERLAPPED)
    return flaws


def _moving(detections: list[Detection]) -> list[bool]:
    windows = _windows(detections, NEARBY_S)
    if detections and detections[0].pose is not None:
        poses = np.array([detection.pose for detection in detections])
        return [np.abs(poses[w] - poses[w].mean(axis=0)).mean() > LEAST_LEG_CHANGE for w in windows]
    places = np.array([[*seen.centre, seen.time] for seen in detections])
    sizes = np.array([[np.log(seen.stature), seen.time] for seen in detections])
    return [
        _shifts(places[window], seen.stature) or _grows(sizes[wider])
        for seen, window, wider in zip(detections, windows, _windows(detections, 2.5 * NEARBY_S), strict=True)
    ]


def _shifts(places: np.ndarray, stature: float) -> bool:
    half = max(len(places) // 2, 1)
    x, y, seconds = _median(places[-half:]) - _median(places[:half])
    return bool(np.hypot(x, y) > SLOWEST * stature * seconds)


def _grows(sizes: np.ndarray) -> bool:
    """Walking toward a camera shows only as a change of size: a steady one, unlike a ragged mask's."""
    if len(sizes) < 3:
        return False
    growth, seconds = np.diff([_median(third) for third in np.array_split(sizes, 3)], axis=0).T
    return bool(np.all(growth > LEAST_GROWTH * seconds) or np.all(growth < -LEAST_GROWTH * seconds))
