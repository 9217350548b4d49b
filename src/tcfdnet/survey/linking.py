"""Finding how two sensors' clocks and floors are related, from their passes' times and paths alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.survey.paths import FURTHEST, Link, Path, concurrent, pair

LEAST_PAIRS, LEAST_SHARE = 5, 0.25
OFFSETS_TRIED, OFFSET_WINDOW_S = 8, 1.5
TRIALS, MOST_CANDIDATES = 150, 200
MOST_AT_ONCE = 15  # in view together, on average; more are walks whose clocks each start at zero
RIVAL_SHARE = 0.75  # another offset that pairs this share as many leaves the answer in doubt
SCALES = 0.55, 1.8  # a camera's metres are wrong on a site of children
# Where all walk one way at one pace, a delay looks like a shift, and nothing but this holds it. Metres a second.
STIFFNESS = 0.05


class Linked(NamedTuple):
    link: Link
    pairs: dict[tuple[int, int], float]


class _Samples(NamedTuple):
    """Each (candidates, samples): a first sensor's places, and the second's places and velocities at those times."""

    ours: np.ndarray
    theirs: np.ndarray
    velocities: np.ndarray


def find_link(firsts: Sequence[Path], seconds: Sequence[Path]) -> Linked:
    """Refuses unless one relation explains many passes, and no other does."""
    fewer = min(len(firsts), len(seconds))
    needed = max(LEAST_PAIRS, round(LEAST_SHARE * fewer))
    offsets = _likely_offsets(firsts, seconds) if fewer >= LEAST_PAIRS else []
    tried = (_near(firsts, seconds, offset) for offset in offsets)
    found = sorted(filter(None, tried), key=lambda each: (-len(each.pairs), sum(each.pairs.values())))
    if not found or len(found[0].pairs) < needed:
        raise TcfdnetError(
            f"Of their {len(firsts)} and {len(seconds)} passes, too few agree in time and path: {needed} are needed. "
            "The sensors must see the same floor at the same time."
        )
    best = found[0]
    if any(len(other.pairs.keys() - best.pairs.keys()) > RIVAL_SHARE * len(best.pairs) for other in found):
        raise TcfdnetError("Their passes are so regular that several clock offsets fit. Record for longer.")
    return best


def _likely_offsets(firsts: Sequence[Path], seconds: Sequence[Path]) -> list[float]:
    """Each pair of passes votes for the time between them."""
    ours, theirs = (np.array([path.times.mean() for path in paths]) for paths in (firsts, seconds))
    votes = np.sort(theirs - ours[:, None], axis=None)
    starts, ends = np.searchsorted(votes, [votes - OFFSET_WINDOW_S / 2, votes + OFFSET_WINDOW_S / 2])
    counts, offsets = ends - starts, list[float]()
    while len(offsets) < OFFSETS_TRIED and counts[best := counts.argmax()] >= LEAST_PAIRS / 2:
        offsets.append(float(np.median(votes[starts[best] : ends[best]])))
        counts[np.abs(votes - votes[best]) < OFFSET_WINDOW_S] = 0
    return offsets


def _near(firsts: Sequence[Path], seconds: Sequence[Path], offset: float) -> Linked | None:
    """The best link at about this offset: RANSAC on two passes at a time, and then least squares on all that agree."""
    rng, candidates = np.random.default_rng(0), concurrent(firsts, seconds, offset)
    if not LEAST_PAIRS <= len(candidates) <= MOST_AT_ONCE * len(firsts):
        return None
    samples = _sampled(firsts, seconds, rng.permutation(candidates)[:MOST_CANDIDATES].tolist(), offset)
    trials = [_fit(samples, rng.choice(len(samples.ours), 2, replace=False)) for _ in range(TRIALS)]
    link = _link(min(trials, key=lambda trial: _cost(samples, *trial)), offset)
    for _ in range(4):
        if len(pairs := pair(firsts, seconds, link)) < 2 or not SCALES[0] < link.scale < SCALES[1]:
            return None
        link = _link(_fit(_sampled(firsts, seconds, list(pairs), link.offset), slice(None)), link.offset)
    return Linked(link, pair(firsts, seconds, link))


def _sampled(
    firsts: Sequence[Path], seconds: Sequence[Path], pairs: Sequence[Sequence[int]], offset: float
) -> _Samples:
    rows = []
    for first, second in pairs:
        if (times := firsts[first].shared(seconds[second], offset)) is not None:
            theirs = seconds[second].at(times + offset)
            rows.append((firsts[first].at(times), theirs, np.gradient(theirs, times[1] - times[0])))
    return _Samples(*np.reshape(rows, (len(rows), 3, -1)).swapaxes(0, 1))


def _fit(samples: _Samples, chosen: np.ndarray | slice) -> tuple[complex, complex, float]:
    """The turn with its scale, the shift and the further delay for which turn * ours + shift = theirs, delayed."""
    ours, theirs, velocities = (values[chosen].ravel() for values in samples)
    terms = np.c_[ours, 1j * ours, np.ones_like(ours), np.full_like(ours, 1j), -velocities]
    rows = np.r_[terms.real, terms.imag, [[0, 0, 0, 0, STIFFNESS]]]
    a, b, x, y, delay = np.linalg.lstsq(rows, np.r_[theirs.real, theirs.imag, 0])[0].tolist()
    return complex(a, b), complex(x, y), delay


def _cost(samples: _Samples, turn: complex, shift: complex, delay: float) -> float:
    if not SCALES[0] < abs(turn) < SCALES[1] or abs(delay) > OFFSET_WINDOW_S:
        return np.inf
    misses = np.abs(turn * samples.ours + shift - samples.theirs - delay * samples.velocities)
    return float(np.minimum(np.mean(misses**2, axis=1), FURTHEST**2).sum())


def _link(fitted: tuple[complex, complex, float], offset: float) -> Link:
    turn, shift, delay = fitted
    return Link(offset + delay, float(np.angle(turn)), abs(turn), (shift.real, shift.imag))
