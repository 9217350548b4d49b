"""A LiDAR's portrait: a few seconds of points, gathered in the walker's own frame. Not in the paper.

One sparse scan is a few stripes. With the walker's track subtracted and their heading turned to +x, the scans add up
to a body, whatever the scan pattern and wherever the sensor stood. Neither place nor heading is kept. The pictures
are three from the front (all, fore and aft), three from the side (all, inner and outer), and four stances.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from tcfdnet.preprocess.cadence import find_cadence, stance_weights
from tcfdnet.preprocess.portrait import Measures, portrait, stretches
from tcfdnet.preprocess.rendition import SIZE

FRONT_PICTURES = 3
MIN_POINTS = 3
MOST_POINTS = 1500  # a scan; more add nothing at this size
SLOWEST = 0.3  # m/s; below it the track gives no heading, as on a treadmill or in clouds centred on the walker
TRUSTED_POINTS = 40  # a scan with this many on the trunk is moved half way from the smooth track to their middle
BLUR = 0.7


def gathered_portraits(clouds: Sequence[np.ndarray], times: np.ndarray) -> Iterator[np.ndarray]:
    seen = np.flatnonzero([len(cloud) >= MIN_POINTS for cloud in clouds])
    for part in stretches(times[seen]):
        yield _portrait([clouds[scan] for scan in seen[part]], times[seen[part]])


def _portrait(clouds: list[np.ndarray], times: np.ndarray) -> np.ndarray:
    points, scans, dither = _distinct(clouds)
    forward, left, speed = _in_walkers_frame(points, scans, times)
    near = (np.abs(forward) < 0.8) & (np.abs(left) < 0.55)
    if near.any():
        forward, left, points, scans, dither = (values[near] for values in (forward, left, points, scans, dither))
    up, stature = _above_the_floor(points[:, 2], times[scans], np.hypot(forward, left))
    x, y, z = forward / stature, left / stature, up / stature
    # Dithered, since evenly spaced beams would beat against the rows.
    rows = np.floor(SIZE * (1 - z) + dither - 0.5).astype(np.intp).clip(0, SIZE - 1)
    signals = _limb_signals(x, y, rows, scans, len(times))
    cadence = find_cadence(signals, times)
    stances = stance_weights(signals[:, 0] + signals[:, 1], times, cadence.stride_s)

    def counts(across: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
        columns = np.rint(SIZE * (across + 0.5)).astype(np.intp).clip(0, SIZE - 1)
        cells = np.bincount((group * SIZE + rows) * SIZE + columns, minlength=groups * SIZE * SIZE)
        return cells.astype(np.float32).reshape(groups, SIZE, SIZE)

    front, side = counts(y, np.digitize(x, (-0.035, 0.035)), 3), counts(x, np.digitize(np.abs(y), (0.045, 0.1)), 3)
    by_stance = np.tensordot(len(times) * stances, counts(x, scans, len(times)), 1)
    pictures = [front.sum(axis=0), front[2], front[0], side.sum(axis=0), side[0], side[2], *by_stance]
    measures = Measures(cadence.stride_s, cadence.regularity, times[-1] - times[0], stature, speed)
    return portrait(_shaded(np.stack(pictures)), measures)


def _distinct(clouds: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points without repeats, each one's scan, and a number from 0 to 1 that is as good as random."""
    points, scans = np.concatenate(clouds), np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
    points = points - points.min(axis=0).astype(float)
    keys = (points @ (1234.5678, 345.6789, 4567.8912)) % 1
    _, kept = np.unique(scans + keys, return_index=True)
    kept = kept[keys[kept] * np.bincount(scans[kept])[scans[kept]] < MOST_POINTS]
    return points[kept], scans[kept], 1000 * keys[kept] % 1


def _in_walkers_frame(points: np.ndarray, scans: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each point's metres ahead of the trunk and to its left, and the walker's speed, or 0 if they stay in place."""
    places, z = points[:, 0] + 1j * points[:, 1], points[:, 2]
    low, high = _ends(z, 0.01)
    trunk = z >= low + 0.5 * (high - low)
    clock, degree = times - times.mean(), 1 + (np.ptp(times) > 1.5) + (np.ptp(times) > 2.6)
    powers = np.vander(clock, degree + 1, increasing=True)
    weights, on_trunk, scan = np.ones(trunk.sum()), places[trunk], scans[trunk]
    for _ in range(3):  # points far from the track, such as a neighbour's, lose their weight
        totals = np.bincount(scan, weights, len(times))
        sums = np.bincount(scan, weights * on_trunk.real, len(times)) + 1j * np.bincount(
            scan, weights * on_trunk.imag, len(times)
        )
        middles, trust = sums / totals.clip(1e-9), totals / (totals + TRUSTED_POINTS)
        terms = np.linalg.lstsq(powers * np.sqrt(trust)[:, None], middles * np.sqrt(trust))[0]
        track = powers @ terms
        weights = 1 / (1 + (np.abs(on_trunk - track[scan]) / 0.3) ** 4)
    offsets = places - (track + trust * (middles - track))[scans]
    velocities = powers[:, :-1] @ (terms[1:] * np.arange(1, degree + 1))
    speed = float(np.abs(velocities).mean())
    if speed > SLOWEST:
        own = offsets * np.exp(-1j * np.angle(velocities + 0.3 * velocities.mean()))[scans]
        return own.real, own.imag, speed
    legs = offsets[z <= low + 0.25 * (high - low)]
    own = offsets * np.exp(-0.5j * np.angle(np.sum((legs - legs.mean()) ** 2)))
    # The foot that swings is lifted behind the body, never ahead of it.
    lifted = own.real[(z <= low + 0.25 * (high - low)) & (z >= low + 0.08 * (high - low))]
    own *= -1 if len(lifted) and np.sum((lifted - lifted.mean()) ** 3) > 0 else 1
    return own.real, own.imag, 0


def _above_the_floor(z: np.ndarray, times: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, float]:
    """Heights and the stature. A slope is allowed for as far as both the head and the feet show it."""

    def ends(heights: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        over_the_trunk = heights[chosen & (reach <= max(0.3, reach[chosen].min()))]
        return np.array([_ends(heights[chosen], 0.004)[0], _ends(over_the_trunk, 0.004)[1]])

    late = times > times.mean()
    if late.any() and not late.all():
        rises = ends(z, late) - ends(z, ~late)
        z = z - np.median([*rises, 0]) / (times[late].mean() - times[~late].mean()) * (times - times.mean())
    floor, crown = ends(z, np.ones(len(z), bool))
    return z - floor, max(float(crown - floor), 0.3)


def _ends(values: np.ndarray, share: float) -> np.ndarray:
    """The least and the greatest, after `share` of the values is dropped at each end."""
    trim = int(share * len(values))
    return np.sort(values)[[trim, -1 - trim]]


def _limb_signals(x: np.ndarray, y: np.ndarray, rows: np.ndarray, scans: np.ndarray, count: int) -> np.ndarray:
    """For the shins, knees and hands in each scan: how far they are spread, which side leads, and where they are."""
    bands = np.digitize(rows, (26, 38, 50))
    cells, on_row = 3 * scans + (3 - bands).clip(max=2), np.bincount(rows, minlength=SIZE).clip(1)

    def unusual(values: np.ndarray) -> np.ndarray:
        """Measured against its own row, so that it does not matter which rows a scan happens to strike."""
        return values - (np.bincount(rows, values, SIZE) / on_row)[rows]

    x, y, limbs = unusual(x), unusual(y), bands > 0
    sums = [np.bincount(cells, unusual(v) * limbs, 3 * count) for v in (np.abs(x), x * np.tanh(y / 0.03), 0.5 * x)]
    means = np.array(sums) / (np.bincount(cells, limbs, 3 * count) + 4)
    return means.reshape(3, count, 3).transpose(1, 0, 2).reshape(count, 9)


def _shaded(counts: np.ndarray) -> np.ndarray:
    """Counts as shares of their row's, since scanners differ in how they spread their beams over a body."""
    blurred = cv2.GaussianBlur(np.ascontiguousarray(counts.transpose(1, 2, 0)), (3, 3), BLUR).transpose(2, 0, 1)
    on_row = cv2.GaussianBlur(blurred[0].sum(axis=1, keepdims=True), (1, 7), 1.5)
    return 450 * np.sqrt(blurred / (on_row + 0.3 * on_row.mean()))
