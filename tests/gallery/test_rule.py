"""The decision rule's mathematics, on made-up embeddings whose laws are known."""

import weakref

import numpy as np
import pytest
from gallery.fakes import DIM, FakeModel, unit
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tcfdnet import Modality
from tcfdnet.gallery import Template, verify
from tcfdnet.gallery.calibration import fit_calibration
from tcfdnet.gallery.evidence import Site
from tcfdnet.gallery.index import shelves_of
from tcfdnet.gallery.search import search
from tcfdnet.scoring.lead import Strangers
from tcfdnet.scoring.tail import Tail

CAMERA, LIDAR = Modality


def people_of_a_site(rng, count, shift):
    """Two walks of each person. `shift` moves them all together, as new sensors do."""
    people = shift * rng.normal(size=(1, DIM)) + rng.normal(size=(count, 1, DIM))
    return unit(people + 0.25 * rng.normal(size=(2, *people.shape)))


def site_of(embeddings, owners=None):
    owners = range(len(embeddings)) if owners is None else owners
    return Site(shelves_of((owner, Template(walk, LIDAR)) for owner, walk in zip(owners, embeddings, strict=True)))


def named(model, site, probes, rate=0.01):
    return [search(model, site, Template(probe, CAMERA), 1, rate).named for probe in probes]


@pytest.mark.parametrize(("people", "power"), [(5, 3), (40, 12)])
def test_a_strangers_lead_follows_its_law_whatever_the_size_and_the_power(people, power):
    distances = np.sort(np.random.default_rng(0).random((40_000, people)) ** (1 / power), axis=1)
    strangers = Strangers(Strangers.among(distances).lead, runners_up=-np.inf)
    rarities = np.array([strangers.rarity(row[:1], row[1:5])[0] for row in distances])
    assert (np.mean(rarities >= 1), np.mean(rarities >= 2)) == pytest.approx((0.1, 0.01), rel=0.15)


def test_a_tail_predicts_shares_far_below_one_in_its_sample():
    """A fresh draw should beat the rarity 10^-3, estimated from 100 others, once in 1,000 tries."""
    rng = np.random.default_rng(0)
    grid = np.linspace(0, 30, 300)
    tails = (Tail.fit(rng.exponential(size=100), 10) for _ in range(3000))
    thresholds = [np.interp(3, tail.rarity(grid), grid) for tail in tails]
    assert np.mean(stats.expon.sf(thresholds)) == pytest.approx(1e-3, rel=0.15)


@pytest.mark.parametrize(("shift", "cohort"), [(0, 200), (1.5, 200), (1, 0)])
@pytest.mark.parametrize("size", [5, 20, 200])
def test_strangers_are_rarely_named_at_any_size_on_a_site_unlike_the_cohort(size, shift, cohort):
    rng, strangers, known, model = np.random.default_rng(size), [], [], FakeModel(cohort=cohort)
    for _ in range(8):
        enrolled, probes = people_of_a_site(rng, size + 50, shift)
        site = site_of(enrolled[:size])
        strangers += named(model, site, probes[size:])
        known.append(named(model, site, probes[:5]))
    assert np.mean([name is not None for name in strangers]) <= 0.02
    assert np.mean(np.array(known) == np.arange(5)) >= 0.85


def test_look_alikes_commoner_than_a_normal_law_says_do_not_raise_the_rate():
    """People come in families, in the cohort and on the site alike."""
    rng, model = np.random.default_rng(0), FakeModel(cohort=0)
    families = rng.normal(size=(60, 1, DIM))
    people = families[rng.integers(60, size=900)] + 0.6 * rng.normal(size=(900, 1, DIM))
    enrolled, probes = unit(people + 0.1 * rng.normal(size=(2, *people.shape)))
    model.cohort = {CAMERA: probes[500:], LIDAR: enrolled[500:]}
    names = named(model, site_of(enrolled[:30]), probes[:330])
    assert np.mean([name is not None for name in names[30:]]) <= 0.025
    assert np.mean(np.array(names[:30]) == np.arange(30)) >= 0.85


def test_calibration_serves_a_gallery_of_one_and_near_copies_do_not_sway_it(model):
    rng = np.random.default_rng(0)
    enrolled, probes = people_of_a_site(rng, 640, shift=1.5)

    def calibration(copies):
        walks = [
            (n, Template(w[n] + 1e-4 * rng.normal(size=DIM), s))
            for s, w in ((LIDAR, enrolled), (CAMERA, probes))
            for n in range(40)
            for _ in range(copies)
        ]
        return fit_calibration(model, shelves_of(walks))

    (tails, results), (repeated, _) = calibration(1), calibration(5)
    assert results["camera_to_lidar"].different_pairs == 40 * 39
    assert vars(repeated["camera_to_lidar"]) == pytest.approx(vars(tails["camera_to_lidar"]), rel=0.02)
    sites = [Site(site_of(walk[None]).shelves, tails) for walk in enrolled[40:]]
    strangers = [named(model, site, [probe]) == [0] for site, probe in zip(sites, probes[41:], strict=False)]
    known = [named(model, site, [probe]) == [0] for site, probe in zip(sites, probes[40:], strict=True)]
    assert np.mean(strangers) <= 0.015
    assert np.mean(known) >= 0.95


@given(st.integers(1, 60), st.integers(0, 100), st.sampled_from([0.001, 0.01, 0.3]))
def test_people_are_ranked_by_their_nearest_walk_and_the_score_gives_the_verdict(model, count, seed, rate):
    rng = np.random.default_rng(seed)
    walks, owners = unit(rng.normal(size=(count, 1, DIM))), np.sort(rng.integers(20, size=count))
    probe = unit(walks[0] + rng.uniform(0, 0.4) * rng.normal(size=DIM))
    ranking = search(model, site_of(walks, owners), Template(probe, CAMERA), 5, rate)
    by_walk = sorted(range(count), key=lambda walk: np.linalg.norm(probe - walks[walk]))
    assert list(ranking.scores) == list(dict.fromkeys(owners[by_walk]))[:5]
    scores = list(ranking.scores.values())
    assert scores == sorted(scores, reverse=True)
    assert (ranking.named is not None) == (scores[0] >= -np.log10(rate))
    assert ranking.chance is None or ranking.reason.startswith("Not close" if ranking.named is None else "Close")


def test_a_person_enrolled_under_two_names_gets_neither(model):
    enrolled, probes = people_of_a_site(np.random.default_rng(0), 200, shift=0)
    assert named(model, site_of(enrolled), probes[:1]) == [0]
    enrolled[1] = enrolled[0]
    ranking = search(model, site_of(enrolled), Template(probes[0], CAMERA), 1, 0.01)
    assert (ranking.named, list(ranking.scores), "two names" in ranking.reason) == (None, [0], True)


def test_another_sites_gallery_changes_no_verification(model):
    rng = np.random.default_rng(0)
    site, (first, second) = site_of(people_of_a_site(rng, 20, 1.5)[0]), people_of_a_site(rng, 30, 1.5)
    pairs = [(Template(a, LIDAR), Template(b, LIDAR)) for a, b in zip(first[1:], second, strict=False)]
    assert [verify(model, *pair, site) for pair in pairs] == [verify(model, *pair) for pair in pairs]


def test_verify_without_a_cohort_or_a_site_is_undecided():
    model = FakeModel(cohort=0)
    result = verify(model, *(Template(model.vector(0, sensor), sensor) for sensor in Modality))
    assert (result.same, result.chance, "--gallery" in result.reason) == (None, None, True)


def test_a_search_does_not_keep_its_model_alive():
    model = FakeModel()
    enrolled, probes = people_of_a_site(np.random.default_rng(0), 20, 0)
    assert any(named(model, site_of(enrolled), probes))
    alive = weakref.ref(model)
    del model
    assert alive() is None
