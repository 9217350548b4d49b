"""Things that are not one whole person walking, made from a walk that is."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from tcfdnet.simulate.sensors import noise_patch
from tcfdnet.walk import Form, Walk

Frames = list[np.ndarray]


def cut_off(walk: Walk, top: float, bottom: float) -> Walk:
    """Only what lies between two shares of the body's height, from the crown (0) to the sole (1)."""
    if walk.form is Form.CLOUDS:
        heights = np.concatenate(walk.frames)[:, 2]
        highest, lowest = heights.max() - np.ptp(heights) * np.array([top, bottom])
        return replace(
            walk, frames=[cloud[(cloud[:, 2] >= lowest) & (cloud[:, 2] <= highest)] for cloud in walk.frames]
        )
    masks = [mask.copy() for mask in walk.frames]
    for mask in masks:
        _, y, _, height = cv2.boundingRect(mask)
        mask[: y + round(top * height)] = mask[y + round(bottom * height) :] = 0
    return replace(walk, frames=masks)


def inverted(walk: Walk) -> Walk:
    turn = (lambda cloud: cloud * np.array([1, -1, -1], np.float32)) if walk.form is Form.CLOUDS else np.flipud
    return replace(walk, frames=[np.ascontiguousarray(turn(frame)) for frame in walk.frames])


def still(walk: Walk, rng: np.random.Generator) -> Walk:
    """One frame over and over: frozen, or with a sensor's noise. A scan may also glide along the walker's path."""
    fullest = sorted(walk.frames, key=lambda frame: -np.count_nonzero(frame))
    frame, noise = fullest[rng.integers(len(walk) // 2)], max(rng.uniform(-0.7, 1), 0)
    if walk.form is Form.MASKS:
        soft = cv2.GaussianBlur(frame, (5, 5), 1.0)
        cuts = (128 + 45 * noise * _noise(1.2, frame.shape, rng).clip(-2.5, 2.5) for _ in walk.frames)
        return replace(walk, frames=[(255 * (soft > cut)).astype(np.uint8) for cut in cuts])
    velocity = rng.normal(0, 0.08, 3) * (1, 1, 0) * (rng.random() < 0.4)
    shaken = (frame + rng.normal(velocity * step, 0.015 * noise, frame.shape) for step in range(len(walk)))
    return replace(walk, frames=[cloud[rng.random(len(cloud)) >= 0.3 * noise].astype("f4") for cloud in shaken])


def abreast(walk: Walk, other: Walk, rng: np.random.Generator) -> Walk:
    """Two walkers whose bodies touch."""
    others = [other.frames[step % len(other)] for step in range(len(walk))]
    if walk.form is Form.CLOUDS:
        start, *_, end = (cloud.mean(axis=0) for cloud in walk.frames if len(cloud))
        aside = np.cross(end - start, (0, 0, 1))
        aside *= rng.uniform(0.4, 0.6) / np.linalg.norm(aside)
        lags = [walk.frames[(step + 4) % len(walk)] for step in range(len(walk))]
        pairs = [(a, b) for a, b in zip(walk.frames, lags, strict=True) if len(a) and len(b)]
        return replace(walk, frames=[np.r_[a, b + (a.mean(0) - b.mean(0)) * (1, 1, 0) + aside] for a, b in pairs])
    masks, apart, size = [], rng.uniform(0.24, 0.42), rng.uniform(0.85, 1.05)
    for own, beside in zip(walk.frames, others, strict=True):
        mask = np.zeros((100, 200), np.uint8)
        for figure, height, middle in (own, 94, 70), (beside, round(94 * size), 70 + round(94 * apart)):
            x, y, width, rows = cv2.boundingRect(figure)
            if rows:
                half = min(max(width * height // rows // 2, 1), 70)
                drawn = cv2.resize(
                    figure[y : y + rows, x : x + width], (2 * half, height), interpolation=cv2.INTER_NEAREST
                )
                mask[100 - height :, middle - half : middle + half] |= drawn.astype(np.uint8)
        masks.append(mask)
    return replace(walk, frames=masks)


def not_a_person(walk: Walk, rng: np.random.Generator) -> Walk:
    """An animal, a vehicle or a box, noise, or fragments of the walker."""
    makers: list[Callable[[Walk, np.random.Generator], Frames]]
    makers = [_solid, _solid, _haze, _pieces] if walk.form is Form.CLOUDS else [_shape, _shape, _blotches, _shreds]
    if rng.random() < 0.2:
        top = rng.uniform(0, 0.7)
        return cut_off(walk, top, top + rng.uniform(0.15, 0.3) + 0.3 * top)
    return replace(walk, frames=makers[rng.integers(len(makers))](walk, rng))


def _noise(grain: float, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return noise_patch(grain, shape, *rng.integers(1024, size=2).tolist())


def _shape(walk: Walk, rng: np.random.Generator) -> Frames:
    """A block or an oval, which may have legs that swing, and a head in front."""
    legs, width = (
        rng.choice([0, rng.uniform(15, 35)]),
        rng.uniform(8, 70) if rng.random() < 0.5 else rng.uniform(35, 70),
    )
    width, oval, rate, breath = (
        max(width, 25 * bool(legs)),
        rng.random() < 0.5,
        rng.uniform(5, 20),
        rng.uniform(0, 0.12),
    )
    head, ragged, masks = rng.uniform((0, -12, 7), (12, 10, 14)), rng.uniform(0, 60), []
    for time in walk.elapsed:
        mask, half, depth = (
            np.zeros((100, 200), np.uint8),
            round(width * (1 + breath * np.sin(rate * time))),
            round(35 - legs / 2),
        )
        if oval:
            cv2.ellipse(mask, (100, 25 + depth), (half, depth), 0, 0, 360, 255, cv2.FILLED)
        else:
            cv2.rectangle(mask, (100 - half, 25), (100 + half, 25 + 2 * depth), 255, cv2.FILLED)
        if legs:
            cv2.circle(mask, (round(100 + half + head[0]), round(28 + head[1])), round(head[2]), 255, cv2.FILLED)
            for hip, phase in (-0.7, 0), (-0.7, 3), (0.7, 1.5), (0.7, 4.5):
                x = 100 + hip * half
                cv2.line(
                    mask, (round(x), 25 + depth), (round(x + 0.5 * legs * np.sin(rate * time + phase)), 93), 255, 5
                )
        soft = cv2.GaussianBlur(mask, (5, 5), 1.0)
        masks.append((255 * (soft > 128 + ragged * _noise(1.2, mask.shape, rng).clip(-2, 2))).astype(np.uint8))
    return masks


def _blotches(walk: Walk, rng: np.random.Generator) -> Frames:
    shape, level, grain = (80, int(rng.uniform(20, 110))), rng.uniform(-0.6, 1.3), float(rng.choice([0.3, 1.2, 3, 6]))
    return [(255 * (_noise(grain, shape, rng) > level)).astype(np.uint8) for _ in walk.frames]


def _shreds(walk: Walk, rng: np.random.Generator) -> Frames:
    level, grain = rng.uniform(0.9, 1.6), float(rng.choice([6, 10]))
    return [mask * (_noise(grain, mask.shape, rng) > level) for mask in walk.frames]


def _solid(walk: Walk, rng: np.random.Generator) -> Frames:
    """Two faces of a box, or the near side of an animal with legs, along the walker's path or in one place."""
    animal, count, rate = rng.random() < 0.5, int(rng.uniform(40, 400)), rng.uniform(5, 20)
    size = rng.uniform((0.5, 0.15, 0.35), (1.3, 0.4, 1)) if animal else rng.uniform((0.3, 0.3, 0.4), (1.3, 0.9, 1.9))
    speed, filled, clouds = rng.uniform(0, 2) * (animal or rng.random() < 0.6), rng.random() < 0.3, []
    for time in walk.elapsed:
        points = rng.random((count, 3))
        if not filled:
            points[np.arange(count), (rng.random(count) < 0.7).astype(int)] = 0
        if animal:
            leg = points[:, 2] < 0.45
            points[leg, 0] = np.rint(points[leg, 0]) + (0.45 - points[leg, 2]) * np.sin(
                rate * time + 3 * rng.integers(2, size=leg.sum())
            )
        clouds.append((points * size + rng.normal((speed * time, 6, -1), 0.015, points.shape)).astype("f4"))
    return clouds


def _haze(walk: Walk, rng: np.random.Generator) -> Frames:
    spread, count, speed = (
        rng.uniform((0.08, 0.08, 0.15), (0.4, 0.4, 0.5)),
        int(rng.uniform(20, 400)),
        rng.uniform(-1, 2),
    )
    return [rng.normal((max(speed, 0) * time, 6, 0), spread, (count, 3)).astype("f4") for time in walk.elapsed]


def _pieces(walk: Walk, rng: np.random.Generator) -> Frames:
    """A different clump in each scan, and never where the last one was."""
    clumps = (cloud[np.linalg.norm(cloud - rng.choice(cloud), axis=1) < 0.3] for cloud in walk.frames if len(cloud))
    return [(clump + rng.normal(0, 0.3, 3)).astype("f4") for clump in clumps]
