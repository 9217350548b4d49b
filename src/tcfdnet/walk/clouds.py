"""Clouds as people save them, to one upright person seen from the origin, or to the reason why not."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from tcfdnet.errors import TcfdnetError
from tcfdnet.walk.checks import (
    EARLY_LOOKS,
    WholeSceneError,
    arrays_of,
    refuse_too_many_bytes,
    refuse_too_short,
    spread_sample,
)
from tcfdnet.walk.coordinates import Coordinates, xyz_of

MIN_POINTS = 3
# In metres, and generous: a small child half hidden, and a tall adult with an umbrella and a suitcase.
SHORTEST, TALLEST, WIDEST = 0.3, 3.0, 2.2
FARTHEST = 300.0
SENSOR_AT = "Say where the LiDAR stood, in the clouds' own coordinates, with --sensor-at X Y Z."


def clean_clouds(clouds: Iterable[ArrayLike], coordinates: Coordinates, name: str) -> list[np.ndarray]:
    frames, size = [], 0
    for cloud in arrays_of(clouds, name):
        frames.append(coordinates.standardise(xyz_of(cloud, name)))
        size += frames[-1].nbytes
        refuse_too_many_bytes(size, name)
        if len(frames) in EARLY_LOOKS and all(len(f) > 100 and _extent(f).max() > TALLEST for f in frames[-4:]):
            check_shape(frames[-4:], coordinates, name)
    usable = [frame for frame in frames if len(frame) >= MIN_POINTS]
    sample = spread_sample(usable, 16)
    if sample:
        check_shape(sample, coordinates, name)
    refuse_too_short(len(usable), len(frames), name)
    _check_viewpoint(usable, name)
    return [_without_strays(frame) for frame in frames]


def _extent(points: np.ndarray) -> np.ndarray:
    """Length along each axis, less the outermost 2% of points at each end."""
    ordered, trim = np.sort(points, axis=0), len(points) // 50
    return ordered[-1 - trim] - ordered[trim]


def check_shape(sample: list[np.ndarray], coordinates: Coordinates, name: str) -> None:
    extent = np.median([_extent(frame) for frame in sample], axis=0)
    thinnest, middle, longest = np.sort(extent)
    long_axis = int(extent.argmax())
    measures = "its points span {:.3g} x {:.3g} x {:.3g} m".format(*extent)
    slim = 0.06 * longest < thinnest and middle < 0.65 * longest

    if slim and not SHORTEST <= longest <= TALLEST:
        units = coordinates.units_that_fit(longest, 0.7, 2.6)
        # A street is as slim as a person measured in feet or centimetres, but it lies down.
        if units and (units in ("m", "mm") or long_axis == 2):
            spelt = {"m": "metres", "cm": "centimetres", "mm": "millimetres", "ft": "feet"}[units]
            raise TcfdnetError(f"{name} seems to be in {spelt}: {measures}. If so, pass --units {units}.")
    if slim and long_axis != 2 and 0.8 < longest <= TALLEST and not _holds_several(sample):
        direction = np.eye(3)[long_axis]
        along = [np.roll(frame, 2 - long_axis, axis=1) for frame in sample]
        bottom, top = np.ptp([_widths(frame, (0, 0.15), (0.85, 1)) for frame in along], axis=0)
        option = coordinates.option_for_up(direction if bottom > top else -direction)  # feet open and close
        raise TcfdnetError(
            f"{name}: the person seems to lie down, as {measures}. "
            f"If another axis points up, name it, with its sign: probably {option}."
        )
    if max(extent[:2]) > WIDEST or extent[2] > TALLEST:
        raise WholeSceneError(name, f"{measures}, like a whole scene")
    if _holds_several(sample):
        raise WholeSceneError(name, "it holds several people, like a whole scene")
    if extent[2] < SHORTEST:
        raise TcfdnetError(
            f"{name} shows too little of a person: {measures}. Check --units and --up, or record from nearer."
        )
    if _upside_down(sample):
        option = coordinates.option_for_up(np.array([0, 0, -1.0]))
        raise TcfdnetError(f"{name}: the person seems to be upside down. If so, pass {option}.")


def _holds_several(sample: list[np.ndarray]) -> bool:
    """Whether a quarter of the scans hold two tall bodies with clear space between them."""

    def divided(points: np.ndarray) -> bool:
        axis = points[:, :2].std(axis=0).argmax()
        ordered = points[np.argsort(points[:, axis])]
        gaps = np.diff(ordered[:, axis])
        margin = len(points) // 10 + 1
        cut = margin + int(gaps[margin - 1 : -margin].argmax())
        return gaps[cut - 1] > 0.4 and min(np.ptp(ordered[:cut, 2]), np.ptp(ordered[cut:, 2])) > 1.0

    return sum(divided(frame) for frame in sample if len(frame) >= 20) >= len(sample) / 4


def _widths(points: np.ndarray, *bands: tuple[float, float]) -> list[float]:
    """Across the body in each band, given as shares of its height."""
    share = (points[:, 2] - points[:, 2].min()) / max(np.ptp(points[:, 2]), 1e-6)
    slices = (points[(share >= low) & (share <= high)] for low, high in bands)
    return [float(np.hypot(*_extent(band)[:2])) if len(band) else 0.0 for band in slices]


def _upside_down(sample: list[np.ndarray]) -> bool:
    """Whether the top opens and closes like a stride, while the bottom stays as narrow as a head."""
    widths = [_widths(p, (0, 0.08), (0, 0.3), (0.85, 1)) for p in sample if np.ptp(p[:, 2]) > 1.0]
    counts = [len(points) for points in sample]
    # An obstacle in front of the legs narrows the bottom too, but takes points away as it does.
    if len(widths) < 0.8 * len(sample) or np.quantile(counts, 0.15) < 0.6 * np.quantile(counts, 0.85):
        return False
    bottom, lower_third, top = np.transpose(widths)
    # One sparse scan may strike only one foot, so the lowest points of all the scans are pooled.
    pooled = np.concatenate([points - [*np.median(points[:, :2], axis=0), 0] for points in sample])
    head = max(np.quantile(bottom, 0.9), *_widths(pooled, (0, 0.08))) < 0.4 and np.median(
        lower_third
    ) > 1.3 * np.median(bottom)
    # Feet come together, as an umbrella's rim does not.
    return bool(head and top.min() < 0.45 and 0.5 < top.max() < 1.1 and np.ptp(top) > 0.25)


def _check_viewpoint(frames: list[np.ndarray], name: str) -> None:
    centres = np.array([frame.mean(axis=0) for frame in frames])
    ranges = np.hypot(centres[:, 0], centres[:, 1])
    beside_sensor = np.abs(centres[:, 2]) < 1.3  # as opposed to passing under one on the ceiling
    if np.mean(beside_sensor & (ranges < 0.8)) > 0.5 or np.any(beside_sensor & (ranges < 0.3)):
        raise TcfdnetError(f"{name} seems to be centred on the person, not on the sensor. {SENSOR_AT}")
    distance, height = np.median(ranges), np.median(centres[:, 2])
    if distance > FARTHEST or abs(height) > max(10.0, distance):
        raise TcfdnetError(
            f"{name} seems to be in map coordinates: the person is {np.hypot(distance, height):,.0f} m "
            f"from the origin. {SENSOR_AT}"
        )


def _without_strays(points: np.ndarray) -> np.ndarray:
    """Drop returns far from the body, which would otherwise set the frame's scale."""
    if len(points) == 0 or np.ptp(points.T.copy(), axis=1).max() < WIDEST:
        return points
    return points[(np.abs(points - np.median(points, axis=0)) < [1.5, 1.5, 2.0]).all(axis=1)]
