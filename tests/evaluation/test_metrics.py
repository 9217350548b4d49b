"""The distance and the metrics, against slow and obvious versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcfdnet import TcfdnetError
from tcfdnet.evaluation import DIRECTIONS, Embeddings, score, search
from tcfdnet.evaluation.averages import bootstrap_interval
from tcfdnet.evaluation.open_set import equal_error_rate
from tcfdnet.scoring.distance import distance
from tcfdnet.scoring.ranking import rank_matches

seeds = st.integers(0, 2**16)


def sensors(seed, people=12, keep=0.8):
    """Two sensors that each miss some walks."""
    rng = np.random.default_rng(seed)
    walks = [(p, c, v) for p in range(people) for c in ("00-nm", "01-nm", "02-bg") for v in ("a", "b", "c")]
    centres = rng.normal(size=(people, 2, 4))[[person for person, _, _ in walks]]
    whole = (Embeddings(centres + rng.normal(size=centres.shape), *zip(*walks, strict=True)) for _ in range(2))
    return [sensor.take(rng.random(len(walks)) < keep) for sensor in whole]


def apart(a, b):
    return np.linalg.norm(a - b, axis=-1).mean(axis=-1)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 4100), (520, 1030)])
def test_distances_match_their_definitions_across_tiles(shape):
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(count, 2, 3)).astype(np.float32) for count in shape)
    np.testing.assert_allclose(distance(a, b), apart(a[:, None], b), atol=1e-4)
    units = [x / np.linalg.norm(x, axis=2, keepdims=True) for x in (a, b)]
    np.testing.assert_allclose(distance(a, b, "cosine"), 1 - np.einsum("apd,bpd->ab", *units) / 2, atol=1e-5)


def test_close_embeddings_far_from_the_origin_keep_their_distances():
    vectors = (100 + 0.01 * np.random.default_rng(0).normal(size=(5, 2, 64))).astype(np.float32)
    np.testing.assert_allclose(distance(vectors, vectors), apart(vectors[:, None], vectors), atol=1e-4)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=12))
def test_ranks_match_a_sort_in_which_ties_count_against_the_match(candidates):
    ranks = [rank for rank, (_, match) in enumerate(sorted(candidates), 1) if match]
    expected = [np.inf, 0, 0, 0]
    if ranks:
        precision = np.mean([nth / rank for nth, rank in enumerate(ranks, 1)])
        expected = [ranks[0], precision, len(ranks) / ranks[-1], len(ranks) / len(candidates)]
    distances, matches = zip(*candidates, strict=True)
    assert rank_matches(np.array([distances], np.float32), np.array([matches]))[:, 0] == pytest.approx(expected)


@given(seeds)
def test_walks_ranks_people_by_their_nearest_walk(seed):
    camera, lidar = sensors(seed, keep=0.6)
    ranks, own, other, left_out = [], [], [], 0
    for vector, subject in zip(
        *(x[camera.condition != "00-nm"] for x in (camera.vectors, camera.subject)), strict=True
    ):
        nearest = {}
        for row in np.flatnonzero(lidar.condition == "00-nm"):
            person = lidar.subject[row]
            nearest[person] = min(nearest.get(person, np.inf), apart(vector, lidar.vectors[row]))
        other.append(min(value for person, value in nearest.items() if person != subject))
        if subject in nearest:
            ranks.append(sorted(nearest, key=nearest.get).index(subject) + 1)
            own.append(nearest[subject])
        else:
            left_out += 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "BLOCK", 7)
        scores = score(camera, lidar, "walks", fpirs=[0.001, 0.2]).directions["camera_to_lidar"]
    ranks, result = np.array(ranks), scores.conditions["Overall"]
    assert result["cmc"] == pytest.approx([100 * np.mean(ranks <= rank) for rank in range(1, 21)])
    assert (result["rank5"], result["probes_left_out"]) == (result["cmc"][4], left_out)
    assert (result["mAP"], result["chance"]) == pytest.approx((100 * np.mean(1 / ranks), 100 / len(nearest)))

    too_rare, point = scores.open_set.operating_points
    threshold = max(value for value in other if np.mean(np.array(other) < value) <= 0.2)
    assert (too_rare.fnir, point.fpir) == (None, 20)
    assert point.threshold == pytest.approx(threshold, abs=1e-4)
    assert point.fnir == pytest.approx(100 * np.mean((ranks > 1) | (np.array(own) >= threshold)))


@given(seeds, st.sampled_from(DIRECTIONS))
def test_sustech1k_is_the_mean_over_filled_pairs_of_different_views(seed, direction):
    camera, lidar = sensors(seed, people=4, keep=0.5)
    probes, gallery = ({"camera": camera, "lidar": lidar}[name] for name in direction.split("_to_"))
    cells = []
    for a, b in ("ab", "ac", "ba", "bc", "ca", "cb"):
        rows = np.flatnonzero((probes.condition != "00-nm") & (probes.view == a))
        columns = np.flatnonzero((gallery.condition == "00-nm") & (gallery.view == b))
        if len(rows) and len(columns):
            nearest = columns[apart(probes.vectors[rows, None], gallery.vectors[columns]).argmin(axis=1)]
            cells.append(100 * np.mean(gallery.subject[nearest] == probes.subject[rows]))
    result = score(camera, lidar, "sustech1k", directions=[direction]).results[direction]["Overall"]
    assert (result["rank1"], result["cells"]) == (pytest.approx(np.mean(cells)), len(cells))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_collapsed_embeddings_score_nothing(metric):
    camera, _ = sensors(0, keep=1)
    camera.vectors[:] = 0
    scores = score(camera, camera, "walks", metric).directions["camera_to_lidar"]
    assert (scores.conditions["Overall"]["rank5"], scores.open_set.eer) == (0, 50)


def test_the_equal_error_rate_of_two_normals_is_the_tail_beyond_their_midpoint():
    rng = np.random.default_rng(0)
    same, different = (np.sort(rng.normal(mean, size=20_000)) for mean in (0, 2))
    assert equal_error_rate(same, different) == pytest.approx(15.87, abs=0.5)
    assert equal_error_rate(same, different + 100) == 0


def test_the_interval_is_as_wide_as_the_people_warrant_however_many_probes_each_has():
    subjects = np.repeat(np.arange(100), 10)
    hits, ones = 100.0 * (subjects % 2)[:, None], np.ones(1000, int)
    (interval,) = bootstrap_interval(hits, ones, ones, subjects, 2000)
    assert interval == pytest.approx([50 - 1.96 * 5, 50 + 1.96 * 5], abs=1.1)


def test_data_that_cannot_be_scored_say_why():
    camera, lidar = sensors(0)
    probes_only = [sensor.take(sensor.condition != "00-nm") for sensor in (camera, lidar)]
    with pytest.raises(TcfdnetError, match=r"gallery is empty.*00-nm.*found are 01-nm, 02-bg"):
        score(*probes_only)
    assert list(score(probes_only[0], lidar).unscored) == ["lidar_to_camera"]
    with pytest.raises(TcfdnetError, match="no lidar walks"):
        score(camera, None)
    with pytest.raises(TcfdnetError, match="only one"):
        score(*(sensor.take(sensor.view == "a") for sensor in (camera, lidar)), "sustech1k")
    with pytest.raises(TcfdnetError, match="PROBE_SET"):
        score(camera, lidar, "freegait")
    with pytest.raises(TcfdnetError, match=r"not finite.*b/00-nm/x"):
        Embeddings(np.array([[[1.0]], [[np.nan]]]), ["a", "b"], ["00-nm"] * 2, ["x"] * 2)
