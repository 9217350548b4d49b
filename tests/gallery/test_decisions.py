"""Names and refusals, with the shipped model and the shipped judges."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from gallery import real

import tcfdnet
from tcfdnet import Gallery, Modality, TcfdnetError, Walk
from tcfdnet.gallery import templates, verify
from tcfdnet.io import write_walk
from tcfdnet.simulate import Population, Rig, impostors, simulate_walk

CAMERA, LIDAR = Modality
PEOPLE = range(22)
DEFECTS = {
    "legs": lambda walk: impostors.cut_off(walk, 0, 0.65),
    "lowest tenth": lambda walk: impostors.cut_off(walk, 0, 0.9),
    "head": lambda walk: impostors.cut_off(walk, 0.14, 1),
}


@cache
def walk(person, take, sensor, condition="01-nm"):
    rng, body = np.random.default_rng([person, take]), Population(31, variety=2).person(person)
    return simulate_walk(body, condition, ("090", "045")[take], rng, Rig(seconds=2))[sensor is LIDAR]


@cache
def template(person, take, sensor, defect=None):
    seen = walk(person, take, sensor, "01-ub") if defect == "umbrella" else walk(person, take, sensor)
    return templates(real.model(), [DEFECTS[defect](seen) if defect in DEFECTS else seen])[0]


def gallery_of(path, walks):
    gallery = Gallery(path / "site.db", real.model())
    gallery.enroll_templates((str(person), one) for person, one in enumerate(walks))
    return gallery


@pytest.mark.parametrize("sensor", Modality)
def test_enrolled_people_are_named_and_strangers_are_not(tmp_path, sensor):
    gallery = gallery_of(tmp_path, [template(person, 0, LIDAR) for person in range(10)])
    names = [gallery.identify(template(person, 1, sensor)).match for person in PEOPLE]
    assert sum(name == str(person) for person, name in enumerate(names)) >= 5
    assert sum(name not in (None, str(person)) for person, name in enumerate(names)) == 0


@pytest.mark.parametrize("sensor", Modality)
@pytest.mark.parametrize("defect", [*DEFECTS, "umbrella"])
def test_a_shared_defect_is_no_evidence(tmp_path, sensor, defect):
    gallery = gallery_of(tmp_path, [template(person, 0, sensor, None if person else defect) for person in range(8)])
    strangers = [template(person, 0, sensor, defect) for person in PEOPLE[8:]]
    assert [gallery.identify(one).match for one in strangers] == [None] * len(strangers)
    for site in None, gallery.site():
        verdicts = [verify(gallery.model, *pair, site).same for pair in combinations(strangers, 2)]
        assert verdicts.count(True) <= 0.02 * len(verdicts)


def test_where_everyone_lacks_their_legs_people_are_still_named(tmp_path):
    gallery = gallery_of(tmp_path, [template(person, 0, LIDAR, "legs") for person in range(10)])
    results = [gallery.identify(template(person, 1, LIDAR, "legs")) for person in PEOPLE]
    assert None not in [result.chance for result in results]
    assert {result.match == str(person) for person, result in enumerate(results) if result.match} == {True}


def test_a_partial_walk_is_enrolled_with_a_warning_and_its_like_is_undecided(tmp_path):
    gallery = gallery_of(tmp_path, [template(person, 0, LIDAR) for person in range(8)])
    partial = DEFECTS["legs"](walk(9, 0, LIDAR))
    assert "only part of a body" in gallery.enroll("Ada", partial).describe()
    result = gallery.identify(partial)
    assert (result.match, result.chance, result.candidates[0].name) == (None, None, "Ada")
    assert (result.candidates[0].score < 2, "for that reason alone" in result.reason) == (True, True)


@pytest.mark.parametrize("sensor", Modality)
@pytest.mark.parametrize("kind", ["still", "inverted", "other"])
def test_what_is_no_walker_is_refused_everywhere(tmp_path, sensor, kind):
    make = {
        "still": impostors.still,
        "inverted": lambda one, _: impostors.inverted(one),
        "other": impostors.not_a_person,
    }
    # Seed 3 draws a whole trunk, which counts as part of a body.
    things = [make[kind](walk(person, 0, sensor), np.random.default_rng(person)) for person in (0, 1, 2, 4, 5, 6, 7)]
    gallery = gallery_of(tmp_path, [template(person, 0, sensor) for person in range(6)])
    for thing in things:
        with pytest.raises(TcfdnetError, match=r"cannot be enrolled|too short"):
            gallery.enroll("Ada", thing, confirm=True)
    result = gallery.identify(things[0])
    assert (result.match, result.candidates, "cannot be used" in result.reason) == (None, [], True)
    assert gallery.verify(things[0], things[0]).same is None
    assert len(gallery.people()) == 6


def test_a_frozen_frame_is_refused_by_the_commands(tmp_path, run_cli, run_json, gallery):
    write_walk(Walk.from_masks([walk(0, 0, CAMERA).frames[3]] * 30), frozen := tmp_path / "frozen.npz")
    status, _, error = run_cli("enroll", gallery.path, "Hal", frozen)
    assert (status, "nothing in it walks" in error) == (2, True)
    assert run_json("verify", frozen, frozen)["same"] is None
    assert run_json("identify", gallery.path, frozen)[0]["candidates"] == []


@pytest.mark.shared
def test_people_seen_only_above_a_wall_are_not_compared(shared, run_cli):
    pair = [shared / "cases" / "partial-bodies" / f"behind_wall_{who}.mp4" for who in "ab"]
    for order in pair, pair[::-1]:
        status, out, error = run_cli("verify", *order)
        assert (status, out) == (2, "")
        assert "hidden" in error or "hides" in error


@pytest.mark.shared
@pytest.mark.parametrize("pair", ["not-walks/frozen_{}.npz", "partial-bodies/near_lidar_{}"])
def test_reported_pairs_of_different_people_are_not_the_same(shared, run_json, pair):
    assert run_json("verify", *(shared / "cases" / pair.format(who) for who in "ab"))["same"] is not True


def test_a_walk_too_coarse_is_refused_and_two_coarse_ones_are_undecided():
    model, scans = real.model(), walk(0, 0, LIDAR).frames
    thinned = [
        Walk.from_points([np.random.default_rng(0).permutation(s)[:n].repeat(3, 0) for s in scans]) for n in (8, 40)
    ]
    too_few, few = templates(model, thinned)
    assert "only 8 points a scan" in too_few.fault
    assert "only 40 points a scan" in verify(model, few, few).reason


def test_a_tiny_gallery_names_no_one_and_says_why(tmp_path):
    gallery = gallery_of(tmp_path, [template(person, 0, LIDAR) for person in range(2)])
    result = gallery.identify(template(1, 1, LIDAR))
    assert (result.match, result.chance, result.candidates[0].name) == (None, None, "1")
    assert "gallery calibrate" in result.reason
    for name in "01":
        gallery.remove(name)
    assert gallery.identify(template(1, 1, LIDAR)).reason == "The gallery is empty."


def test_a_lone_camera_walk_does_not_hide_what_the_lidar_walks_show(gallery):
    gallery.enroll("Ada", real.walk(0, 0, CAMERA))
    assert [gallery.identify(real.template(person)).match for person in (0, 1)] == real.NAMES[:2]


@pytest.mark.parametrize("rate", [0, 1, 5, float("nan")])
def test_a_rate_must_be_a_small_share(gallery, rate):
    with pytest.raises(TcfdnetError, match="false-positive rate"):
        gallery.identify(real.template(0), fpir=rate)


def test_a_model_tuned_on_a_few_people_keeps_its_cohort(simulated, tmp_path):
    settings = {"train.steps": 1, "train.people": 2, "train.validation_people": 0}
    tuned = tcfdnet.load(tcfdnet.train("fine-tune", simulated, tmp_path, settings, init="shipped").model)
    assert verify(tuned, *templates(tuned, [walk(0, 0, LIDAR), walk(1, 1, CAMERA)])).same is False


def test_evaluate_reports_what_a_gallery_would_answer(tmp_path):
    for person in PEOPLE[:7]:
        for take, condition in enumerate(["00-nm", "01-nm"]):
            write_walk(walk(person, take, LIDAR), tmp_path / "walks" / str(person) / condition / "000" / "lidar.npz")
    (row,) = tcfdnet.evaluate(tmp_path / "walks", enrolled=[6], resamples=0)["decisions"]["lidar_to_lidar"]
    # Each gallery leaves out one of the seven, so its figures lie within those of these seven galleries.
    rights = []
    for stranger in range(7):
        others = [person for person in range(7) if person != stranger]
        gallery = gallery_of(tmp_path / str(stranger), [template(person, 0, LIDAR) for person in others])
        rights.append(np.mean([gallery.identify(template(p, 1, LIDAR)).match == str(n) for n, p in enumerate(others)]))
    assert (row["enrolled"], row["stranger_searches"], row["refused"]) == (6, 20, 0)
    assert 0 < 100 * min(rights) - 1e-6 <= row["named_rightly"] <= 100 * max(rights) + 1e-6
