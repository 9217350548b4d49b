import weakref

import numpy as np
import pytest
from gallery.fakes import DIM, FakeModel, masks_of, scans_of, unit
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tcfdnet import Gallery, Modality, TcfdnetError
from tcfdnet.gallery import Template, verify
from tcfdnet.gallery.evidence import Site
from tcfdnet.gallery.index import shelve
from tcfdnet.gallery.search import search
from tcfdnet.scoring.outlier import student_chance
from tcfdnet.scoring.tail import Tail
from tcfdnet.workflows.calibrate import calibrate

CAMERA, LIDAR = Modality


def people_of_a_site(rng, count, shift):
    """Two walks of each person. `shift` moves them all together, as new sensors do."""
    people = shift * rng.normal(size=(1, DIM)) + rng.normal(size=(count, 1, DIM))
    return unit(people + 0.25 * rng.normal(size=(2, *people.shape)))


def site_of(embeddings):
    count = len(embeddings)
    return Site({LIDAR: shelve(LIDAR, embeddings, np.arange(count), np.full(count, np.nan))})


def named(model, site, probes, rate=0.01):
    return [search(model, site, Template(probe, CAMERA), 1, rate).named for probe in probes]


@pytest.mark.parametrize("shift", [0, 1.5])
@pytest.mark.parametrize("size", [5, 20, 200])
def test_strangers_are_rarely_named_at_any_size_on_a_site_unlike_the_cohort(model, size, shift):
    rng, strangers, known = np.random.default_rng(size), [], []
    for _ in range(6):
        enrolled, probes = people_of_a_site(rng, size + 50, shift)
        site = site_of(enrolled[:size])
        strangers += named(model, site, probes[size:])
        known.append(named(model, site, probes[:5]))
    assert np.mean([name is not None for name in strangers]) <= 0.025
    assert np.mean(np.array(known) == np.arange(5)) >= 0.85


def test_a_model_without_a_cohort_is_judged_by_the_gallery_alone():
    enrolled, probes = people_of_a_site(np.random.default_rng(0), 340, shift=1)
    names = named(FakeModel(cohort=0), site_of(enrolled[:40]), probes)
    assert np.mean(np.array(names[:40]) == np.arange(40)) >= 0.85
    assert np.mean([name is not None for name in names[40:]]) <= 0.025


def test_calibration_holds_the_rate_for_a_gallery_of_one(tmp_path, model):
    enrolled, probes = people_of_a_site(np.random.default_rng(0), 640, shift=1.5)
    gallery = Gallery(tmp_path / "site.db", model)
    for sensor, walks in (LIDAR, enrolled), (CAMERA, probes):
        gallery.enroll_templates((str(n), Template(walks[n], sensor)) for n in range(40))
    assert calibrate(gallery, None)["camera_to_lidar"].different_pairs == 40 * 39
    sites = [Site(site_of(walk[None]).shelves, gallery.site().calibration) for walk in enrolled[40:]]
    strangers = [named(model, site, [probe]) == [0] for site, probe in zip(sites, probes[41:], strict=False)]
    known = [named(model, site, [probe]) == [0] for site, probe in zip(sites, probes[40:], strict=True)]
    assert np.mean(strangers) <= 0.025
    assert np.mean(known) >= 0.95


@given(st.integers(1, 60), st.integers(0, 100))
def test_the_ranking_is_that_of_each_persons_nearest_walk(model, count, seed):
    rng = np.random.default_rng(seed)
    walks, owners = unit(rng.normal(size=(count + 1, 1, DIM))), np.sort(rng.integers(20, size=count))
    site = Site({LIDAR: shelve(LIDAR, walks[1:], owners, np.full(count, np.nan))})
    ranking = search(model, site, Template(walks[0], CAMERA), 5, 0.01).scores
    by_walk = sorted(range(count), key=lambda walk: np.linalg.norm(walks[0] - walks[1 + walk]))
    assert list(ranking) == list(dict.fromkeys(owners[by_walk]))[:5]
    assert list(ranking.values()) == sorted(ranking.values(), reverse=True)


def test_a_tiny_gallery_names_no_one_and_says_why(tmp_path, model):
    gallery = Gallery(tmp_path / "site.db", model)
    gallery.enroll("Ada", scans_of(0))
    gallery.enroll("Ben", scans_of(1))
    result = gallery.identify(masks_of(1))
    assert (result.match, result.chance, result.candidates[0].name) == (None, None, "Ben")
    assert "gallery calibrate" in result.reason


def test_an_emptied_gallery_answers_unknown(tmp_path, model):
    gallery = Gallery(tmp_path / "site.db", model)
    gallery.enroll("Ada", scans_of(0))
    gallery.remove("Ada")
    result = gallery.identify(masks_of(0))
    assert (result.match, result.candidates, result.reason) == (None, [], "The gallery is empty.")


def test_coarse_walks_are_ranked_but_not_named(site):
    site.enroll("Far", scans_of(20, points=60))
    for probe, nearest, cause in [
        (masks_of(0, height=24), "Ada", "24 pixels tall"),
        (scans_of(0, points=60), "Ada", "60 points a scan"),
        (masks_of(20), "Far", "nearest enrolled walk"),
    ]:
        result = site.identify(probe)
        assert (result.match, result.candidates[0].name) == (None, nearest)
        assert cause in result.reason
    assert verify(site.model, *site.embed([masks_of(20), scans_of(20, points=60)])).same is None


def test_a_lone_camera_walk_does_not_hide_what_the_lidar_walks_show(site):
    site.enroll("Ada", masks_of(0))
    assert [site.identify(masks_of(person)).match for person in (0, 1, 20)] == ["Ada", "Ben", None]


@pytest.mark.parametrize("rate", [0, 1, 5, float("nan")])
def test_a_rate_must_be_a_small_share(site, rate):
    with pytest.raises(TcfdnetError, match="false-positive rate"):
        site.identify(masks_of(0), fpir=rate)


def test_a_tail_predicts_shares_far_below_one_in_its_sample():
    """A fresh draw should beat the rarity 10^-3, estimated from 100 others, once in 1,000 tries."""
    rng = np.random.default_rng(0)
    grid = np.linspace(0, 30, 300)
    tails = (Tail.fit(rng.exponential(size=100), 10) for _ in range(3000))
    thresholds = [np.interp(3, tail.rarity(grid), grid) for tail in tails]
    assert np.mean(stats.expon.sf(thresholds)) == pytest.approx(1e-3, rel=0.15)


def test_a_person_enrolled_under_two_names_gets_neither(model):
    enrolled, probes = people_of_a_site(np.random.default_rng(0), 200, shift=0)
    assert named(model, site_of(enrolled), probes[:1]) == [0]
    enrolled[1] = enrolled[0]
    ranking = search(model, site_of(enrolled), Template(probes[0], CAMERA), 1, 0.01)
    assert (ranking.named, list(ranking.scores)) == (None, [0])
    assert "two names" in ranking.reason


def test_verify_without_a_cohort_or_a_site_is_undecided():
    model = FakeModel(cohort=0)
    result = verify(model, *(Template(model.vector(0, sensor), sensor) for sensor in Modality))
    assert (result.same, result.chance) == (None, None)
    assert "--gallery" in result.reason


def test_without_a_prior_the_outlier_test_is_students():
    cosines = np.random.default_rng(0).uniform(-0.5, 0.9, 9)
    expected = stats.ttest_ind(np.arctanh(cosines[:1]), np.arctanh(cosines[1:]), alternative="greater")
    assert student_chance(cosines, None) == pytest.approx(expected.pvalue)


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


def test_a_search_does_not_keep_its_model_alive():
    model = FakeModel()
    enrolled, probes = people_of_a_site(np.random.default_rng(0), 20, 0)
    assert any(named(model, site_of(enrolled), probes))
    alive = weakref.ref(model)
    del model
    assert alive() is None
