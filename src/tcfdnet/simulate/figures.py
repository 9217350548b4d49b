"""Unpainted pictures of people, and of things that might be taken for them, to train the segmenter on.

A figure is uint8 (3, SIDE, SIDE): the `Part` at each pixel, and how its surface slopes across and down, about 128.
"""

from enum import IntEnum

import cv2
import numpy as np

from tcfdnet.simulate.people import VariedPopulation, Walker
from tcfdnet.simulate.raster import rasterise
from tcfdnet.simulate.scene import turned
from tcfdnet.simulate.sensors import NOTHING
from tcfdnet.simulate.skeleton import ARMS, FOOT, FOREARM, HEAD, NECK, PELVIS, SHIN, THIGH, UPPER_ARM
from tcfdnet.simulate.wardrobe import hold, with_bag, with_load

SIDE, FILLED = 160, 152
POSES = 8  # of each person


class Part(IntEnum):
    NONE, SHOES, TROUSERS, TOP, FRONT, SLEEVES, SKIN, HAIR, BAG = range(9)


def people_figures(seed: int, index: int) -> np.ndarray:
    """`POSES` figures of one person, each from another side and height."""
    rng, person = np.random.default_rng([seed, index, 1]), VariedPopulation(seed).person(index)
    poses, _ = person.style.perform(rng, rng.uniform(0, 9, POSES))
    poses *= rng.choice([0.15, 0.6, 1, 1, 1.1, 1.3], POSES)[:, None, None]  # from standing to striding
    person.outfit.affect(poses, rng)
    for side in np.flatnonzero(rng.random(2) < 0.35).tolist():
        hold(poses[:2], side, rng.uniform(-20, 70), rng.uniform(0, 150))
    body, parts, luggage = person.dressed, _parts(person, rng), rng.random()
    if luggage < 0.12:
        body = with_bag(body, rng) if luggage < 0.08 else with_load(body, poses, rng)
    parts = np.pad(parts, (0, len(body.surface.vertices) - len(parts)), constant_values=Part.BAG)
    return np.array([_seen(vertices, body.surface.faces, parts, rng) for vertices in body.pose(poses)[0]])


def _parts(person: Walker, rng: np.random.Generator) -> np.ndarray:
    body = person.dressed
    (x, y, z), owners, joints = body.surface.vertices.T, body.surface.segments[:, 0], body.joints
    hem = joints[PELVIS, 2] + (rng.uniform(-0.45, -0.1) if rng.random() < 0.2 else rng.uniform(-0.12, 0.1))
    parts = np.where(z < hem, Part.TROUSERS, Part.TOP)
    parts[(z > hem) & (x > 0) & (np.abs(y) < rng.uniform(-0.1, 0.12))] = Part.FRONT
    parts[np.isin(owners, UPPER_ARM + FOREARM)] = Part.SLEEVES
    cuff = joints[FOREARM[0], 2] + (0.1 if rng.random() < 0.3 else -0.23)
    parts[np.isin(owners, ARMS) & (z < cuff)] = Part.SKIN
    parts[np.isin(owners, THIGH + SHIN) & (z < joints[SHIN[0], 2] * (rng.random() < 0.12))] = Part.SKIN
    parts[np.isin(owners, FOOT)] = Part.SHOES
    head = np.isin(owners, [NECK, HEAD]) & (z > joints[NECK, 2] + rng.uniform(0, 0.04))
    parts[head] = Part.SKIN
    brow = z.max() - rng.uniform(0.03, 0.1)
    parts[head & (z > brow + rng.uniform(0.6, 2.5) * (x - joints[HEAD, 0] - 0.06).clip(max=0))] = Part.HAIR
    return parts


def _seen(vertices: np.ndarray, faces: np.ndarray, parts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    pitch, distance = np.radians(62 * rng.random() ** 2.2 - 4), rng.uniform(2.5, 9)
    x, y, z = (turned(vertices, rng.uniform(0, 2 * np.pi)) - (0, 0, 0.9)).T
    depths = distance + x * np.cos(pitch) - z * np.sin(pitch)
    places = -np.array([y, z * np.cos(pitch) + x * np.sin(pitch)]) / depths
    zoom = FILLED / np.ptp(places, axis=1).max()
    columns, rows = zoom * (places - (places.min(1) + places.max(1))[:, None] / 2) + SIDE / 2
    # The rasteriser keeps depths alone, so each part is read from a nudge too small to change what is in front.
    plain, nudged = np.full((2, SIDE, SIDE), NOTHING)
    rasterise(columns, rows, depths, faces, plain)
    rasterise(columns, rows, depths + 1e-7 * parts, faces, nudged)
    return _figure(np.rint((nudged - plain) * 1e7), plain.clip(max=distance + 1) * zoom / distance)


def _figure(parts: np.ndarray, depths: np.ndarray) -> np.ndarray:
    down, across = np.gradient(depths.astype(np.float32))
    return np.array([parts, *(128 + 127 * np.array([across, down]) / np.sqrt(1 + across**2 + down**2))], np.uint8)


def thing_figure(seed: int, index: int) -> np.ndarray:
    rng, parts = np.random.default_rng([seed, index, 2]), np.zeros((SIDE, SIDE), np.uint8)
    (_turned_thing, _vehicle, _furniture, _animal, _clutter, _arm)[index % 6](parts, rng)
    inside = cv2.distanceTransform(np.pad(parts, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return _figure(parts, -np.sqrt(inside * rng.uniform(0, 30)))


def _some_part(rng: np.random.Generator) -> int:
    return int(rng.integers(1, len(Part)))


def _stroke(parts: np.ndarray, points: object, width: float, part: int) -> None:
    cv2.polylines(parts, [np.array(points).astype(np.int32)], False, part, max(1, round(width)))


def _turned_thing(parts: np.ndarray, rng: np.random.Generator) -> None:
    """A bottle, a bin, a bollard or a cone."""
    heights = np.sort(np.r_[4, rng.uniform(4, 70, 3), rng.uniform(4, SIDE - 4), SIDE - 4])
    radii = rng.uniform(12, 40) * np.r_[np.sort(rng.uniform(0.2, 1.3, 4)).clip(max=1), rng.uniform(0.85, 1.1, 2)]
    rows = np.arange(SIDE)
    bands = rng.integers(1, len(Part), 7)[np.searchsorted(heights, rows) * (rng.random() < 0.7)]
    parts[:] = bands[:, None] * (np.abs(rows - SIDE / 2) < np.interp(rows, heights, radii, 0, 0)[:, None])


def _vehicle(parts: np.ndarray, rng: np.random.Generator) -> None:
    half = rng.uniform(14, 24)
    cv2.rectangle(parts, (80 - int(half), 22), (80 + int(half), 138), Part.TOP, -1)
    cv2.rectangle(parts, (80 - int(half), 22), (80 + int(half), 138), Part.TOP, int(rng.integers(12, 36)))
    for row in rng.integers(20, 130, 3).tolist():
        cv2.rectangle(parts, (77 - int(half), row), (83 + int(half), row + int(rng.integers(6, 24))), Part.HAIR, -1)
    for row in (35, 125) * (rng.random() < 0.5):
        cv2.circle(parts, (92 + int(half), row), 13, Part.SHOES, -1)
    turn = cv2.getRotationMatrix2D((80, 80), rng.choice([0, 180, -90]) + rng.normal(0, 15), 0.95)
    parts[:] = cv2.warpAffine(parts, turn, parts.shape, flags=cv2.INTER_NEAREST)


def _furniture(parts: np.ndarray, rng: np.random.Generator) -> None:
    """A table, a sign, a lamp or a trolley."""
    spread, depth, part = rng.uniform(10, 70), rng.uniform(5, 45), _some_part(rng)
    for side in rng.choice([0, 0.8]) * np.array([-1, 1]):
        _stroke(parts, [(80 + side * spread, depth), (80 + side * spread, 150)], rng.uniform(3, 12), part)
    for _ in range(rng.integers(4)):
        _stroke(parts, [(80, 140), (rng.uniform(45, 115), 153)], 4, part)
    cv2.ellipse(parts, (80, 4 + int(depth)), (int(spread), int(depth)), 0, 0, 360, _some_part(rng), -1)


def _animal(parts: np.ndarray, rng: np.random.Generator) -> None:
    for hip in 35, 42, 105, 112:
        _stroke(parts, np.cumsum([(hip, 75), *rng.normal((0, 25), (9, 2), (2, 2))], axis=0), 9, Part.HAIR)
    _stroke(parts, [(40, 70), (108, 70)], rng.uniform(25, 42), Part.HAIR)
    _stroke(parts, [(112, 65), (130, rng.uniform(35, 60)), (146, rng.uniform(45, 70))], 19, Part.HAIR)
    _stroke(parts, [(30, 62), (6, rng.uniform(35, 90))], 5, Part.HAIR)


def _clutter(parts: np.ndarray, rng: np.random.Generator) -> None:
    """Boxes, doors, leaves or a flag."""
    count, spread = rng.choice([1, 2, 5, 40]), rng.uniform(15, 75)
    for _ in range(count):
        reach = np.array([spread, 76]) / count**0.4
        corners = 80 + rng.uniform(-1, 1, 2) * ((spread, 76) - reach) + reach * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        cv2.fillPoly(parts, [(corners + rng.normal(0, rng.uniform(0, 12), (4, 2))).astype(np.int32)], _some_part(rng))


def _arm(parts: np.ndarray, rng: np.random.Generator) -> None:
    """A hand that reaches into the picture is not someone passing."""
    start, wrist = np.array([rng.uniform(0, SIDE), 0]), rng.uniform(60, 95, 2)
    _stroke(parts, [start, wrist], rng.uniform(25, 45), Part.SKIN)
    _stroke(parts, [start, start + rng.uniform(0, 0.7) * (wrist - start)], rng.uniform(35, 60), Part.SLEEVES)
    for _ in range(5):
        _stroke(parts, np.cumsum([wrist, *rng.normal((0, 27), (16, 4), (2, 2))], axis=0), 11, Part.SKIN)
