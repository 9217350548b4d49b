import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcfdnet import TcfdnetError
from tcfdnet.survey.linking import find_link
from tcfdnet.survey.paths import Link, Path, pair

SAME = Link(0, 0, 1, (0, 0))


def walkers(rng, count=24, abreast=0.6, one_way=False, every=None):
    """They come two by two, side by side."""
    paths, start = [], 0
    for _ in range(count // 2):
        start += every or rng.exponential(6) + 1.5
        way = 1 if one_way else np.exp(1j * rng.uniform(0, 2 * np.pi))
        middle, pace = (7, 1.3) if every else (7 + complex(*rng.uniform(-1.5, 1.5, 2)), rng.uniform(1, 1.6))
        seconds = np.arange(25) / 10
        paths += [Path(start + seconds, middle + way * (pace * (seconds - 1.2) + side)) for side in (0, 1j * abreast)]
    return paths


def roughly(paths, link, rng):
    """Most of them, each in part and a little off, by their numbers."""
    seen = {}
    for number in rng.permutation(len(paths))[: round(0.85 * len(paths))].tolist():
        part = slice(rng.integers(6), 25 - rng.integers(6))
        times, places = (values[part] for values in link.carried(paths[number]))
        seen[number] = Path(times, places + complex(*rng.normal(0, 0.05, 2)))
    return seen


@settings(max_examples=8)
@given(st.integers(0, 999), st.floats(-3600, 3600), st.floats(-3, 3), st.floats(0.7, 1.4), st.booleans())
def test_passes_are_paired_and_people_abreast_are_never_swapped(seed, offset, turn, scale, one_way):
    rng = np.random.default_rng(seed)
    paths = walkers(rng, one_way=one_way)
    ours, theirs = (
        roughly(paths, Link(0, 0, 1 / scale, (0, 0)), rng),
        roughly(paths, Link(offset, turn, 1, (3, -2)), rng),
    )
    link, pairs = find_link([*ours.values()], [*theirs.values()])
    assert all([*ours][first] == [*theirs][second] for first, second in pairs)
    assert len(pairs) >= 0.9 * len(ours.keys() & theirs.keys())
    assert link.offset == pytest.approx(offset, abs=0.35 if one_way else 0.1)
    assert (link.turn, link.scale) == pytest.approx((turn, scale), abs=0.06)


def test_a_pass_between_two_people_is_left_unpaired():
    left, right = walkers(np.random.default_rng(0), 2, abreast=0.5)
    assert pair([Path(left.times, (left.places + right.places) / 2)], [left, right], SAME) == {}
    assert pair([left], [right], SAME) == {}
    assert pair([left], [right, left], SAME).keys() == {(0, 1)}


def test_sensors_that_saw_different_people_are_not_linked():
    with pytest.raises(TcfdnetError, match="too few agree"):
        find_link(*(walkers(np.random.default_rng(seed), 40) for seed in (1, 2)))


def test_a_parade_leaves_the_clocks_in_doubt():
    paths = walkers(np.random.default_rng(0), one_way=True, every=5)
    with pytest.raises(TcfdnetError, match="so regular"):
        find_link(paths, paths)
