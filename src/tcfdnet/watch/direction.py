"""Which way someone went, as the sensor saw it."""

import math

import numpy as np

from tcfdnet.extract.found import Found, Missed
from tcfdnet.walk import Modality

OPPOSITE = {"left": "right", "right": "left", "toward": "away", "away": "toward"}
LEAST_METRES, LEAST_STATURES, LEAST_PIXELS = 0.5, 0.3, 20
USUAL_DISTANCE = 4  # statures from a camera, which turns a change of size into a distance


def direction_of(passed: Found | Missed, entering: str | None) -> str | None:
    """None for someone who ended where they began."""
    if passed.course is None:
        return None
    (x, y), (end_x, end_y) = passed.course
    if passed.modality is Modality.LIDAR if isinstance(passed, Missed) else passed.walk.modality is Modality.LIDAR:
        before, after = math.hypot(x, y), math.hypot(end_x, end_y)
        turn = math.atan2(x * end_y - y * end_x, x * end_x + y * end_y)
        right, nearer, least = -turn * (before + after) / 2, before - after, LEAST_METRES
    elif isinstance(passed, Found) and (boxes := passed.walk.boxes) is not None:
        first, _, last = map(np.median, np.array_split(boxes[:, 3] - boxes[:, 1], 3))
        usable = passed.usable_s[1] - passed.usable_s[0]
        # The thirds' middles span two thirds of the usable part.
        growth = 1.5 * math.log(last / first) * min((passed.end_s - passed.start_s) / usable, 2)
        stature = (first + last) / 2
        right, nearer, least = (end_x - x) / stature, USUAL_DISTANCE * growth + (end_y - y) / stature, LEAST_STATURES
    else:  # a camera is mounted high, so that nearer is lower
        right, nearer, least = end_x - x, 2 * (end_y - y), LEAST_PIXELS
    if math.hypot(right, nearer) < least:
        return None
    ways = {"right" if right > 0 else "left": abs(right), "toward" if nearer > 0 else "away": abs(nearer)}
    for way, distance in ways.items():
        if entering in (way, OPPOSITE[way]) and distance > 0.4 * max(ways.values()):
            return "in" if way == entering else "out"
    return max(ways, key=ways.__getitem__)
