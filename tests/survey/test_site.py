"""Surveys in a gallery, with the shipped model."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from PIL import Image
from survey.passers import DOOR, HALL_AHEAD_S, HALL_AT, HALL_TURN, PASSERS, model, seen, stream

from tcfdnet import Gallery, Modality, TcfdnetError
from tcfdnet.gallery import Template
from tcfdnet.gallery.comparison import Compared, Surveys, stature_odds
from tcfdnet.io import write_walk
from tcfdnet.survey.drift import Drift

KNOCKED = replace(DOOR, pitch=12)


def enrol(gallery, people=range(8)):
    walks = gallery.embed([seen(person, 1).lidar for person in people], sensor="hall")
    gallery.enroll_templates(zip(map(str, people), walks, strict=True))


def test_two_sensors_are_surveyed_and_linked(report):
    (door, hall), (link,) = report.sensors, report.links
    assert (door["scale"], door["passes"], hall["sure"]) == ("lidar", PASSERS, True)
    assert (door["height_m"], hall["height_m"]) == pytest.approx((DOOR.height, 1.4), abs=0.15)
    assert (link["pairs"], link["offset_s"]) == pytest.approx((PASSERS, HALL_AHEAD_S), abs=0.1)
    assert complex(*link["place_m"]) == pytest.approx(-(HALL_AT @ (1, 1j, 0)) * np.exp(-1j * HALL_TURN), abs=0.7)


def test_a_survey_keeps_no_walk(site):
    with closing(sqlite3.connect(site.path)) as db:
        assert db.execute("SELECT count(*) FROM walks").fetchone() == (0,)
        # One embedding and a few dozen numbers.
        assert db.execute("SELECT max(length(json)) FROM surveys").fetchone()[0] < 23 * np.prod(model().shape) + 2000


def test_a_pass_is_measured_and_found(site):
    enrol(site)
    answers = [site.identify(seen(person).camera, sensor="door") for person in range(8)]
    assert sum(answer.candidates[0].name == str(person) for person, answer in enumerate(answers)) >= 7
    statures = [answer.measured["stature_m"] for answer in answers]
    assert statures == pytest.approx([seen(person).stature for person in range(8)], abs=0.05)
    assert site.identify(seen(0).camera).measured["stature_m"] is None


def test_stature_tells_lookalikes_apart_and_allows_for_a_hat(site):
    (probe,), (walk,) = site.embed([seen(0).camera], sensor="door"), site.embed([seen(0, 1).lidar], sensor="hall")
    heights = {"short": -0.2, "in a hat": 0.06, "right": 0.0, "tall": 0.25}
    twins = [(name, replace(walk, stature=probe.stature + more)) for name, more in heights.items()]
    site.enroll_templates([*twins, ("unmeasured", replace(walk, stature=None))])
    order = [candidate.name for candidate in site.identify(probe).candidates]
    assert order[0] == "right"
    assert set(order[3:]) == {"short", "tall"}


def test_stature_odds_are_a_ratio_of_densities():
    gaps = np.linspace(-1, 1, 4001)
    for variance in 0.01**2, 0.05**2:
        strangers = 1 / np.sqrt(2 * np.pi * (0.13**2 + variance))
        assert np.trapezoid((stature_odds(gaps, variance) - 0.03) * strangers, gaps) == pytest.approx(0.97)


def test_a_sensors_own_mean_is_taken_out(site):
    door, hall = site.learned().surveys.by_number.values()
    (probe,), walks = site.embed([seen(0).camera], sensor="door"), site.embed([seen(1).lidar], sensor="hall")
    found = []
    for shift in np.float32([1, 3]):
        moved = msgspec.structs.replace(door.habits, mean=np.add(door.habits.mean, shift).tolist())
        surveys = Surveys({1: msgspec.structs.replace(door, habits=moved), 2: hall})
        shifted = replace(probe, embedding=probe.embedding + shift)
        found += [*Compared.of(surveys, walks[0]).distances(shifted, "euclidean")]
    assert found[0] == pytest.approx(found[1], abs=0.01)
    assert found[0] < 2


@pytest.mark.parametrize("size", [0.75, 1.12])
def test_a_site_of_children_or_tall_people_takes_its_scale_from_its_lidar(gallery, size):
    gallery.survey("door", [one.camera for one in stream()])
    walks = gallery.embed([one.lidar for one in stream()])
    gallery.enroll_templates((str(n), replace(walk, stature=size * walk.stature)) for n, walk in enumerate(walks))
    measured = gallery.identify(seen(3).camera, sensor="door").measured
    assert measured["stature_m"] == pytest.approx(size * seen(3).stature, abs=0.05)


def test_two_like_cameras_taken_for_one_make_stature_count_for_less(site):
    sure = site.learned().surveys.scale_error(1, 2)
    site.survey("door", [seen(n, 0, replace(DOOR, height=2.7 if n % 2 else 3.7)).camera for n in range(PASSERS)])
    assert site.learned().surveys.scale_error(3, 2) > 0.1 > 0.01 > sure


def test_a_survey_lets_a_gallery_of_two_decide(site):
    site.enroll("Ada", seen(30, 1).lidar, sensor="hall")
    site.enroll("Ben", seen(31, 1).lidar, sensor="hall")
    assert site.identify(seen(30).lidar).chance is None
    assert site.identify(seen(30).lidar, sensor="hall", fpir=0.1).match == "Ada"
    assert site.identify(seen(0).lidar, sensor="hall").match is None
    assert site.verify(seen(30).lidar, seen(30, 1).lidar, sensor="hall", fmr=0.05).same
    assert site.verify(seen(30).camera.seen_by("door"), seen(31).lidar.seen_by("hall")).same is False


def test_a_moved_camera_is_noticed_and_its_survey_set_aside(site):
    enrol(site)
    site.enroll("Late", seen(40, 0, KNOCKED).camera, sensor="door", confirm=True)
    answers = [site.identify(one.camera, sensor="door") for one in stream(KNOCKED, 6)]
    assert "no longer fit the survey of door" in answers[-1].warnings[0]
    assert answers[-1].measured["stature_m"] is None
    assert [(sensor.name, sensor.moved) for sensor in site.sensors()] == [("door", True), ("hall", False)]
    assert site.site().shelves[Modality.CAMERA].compared.numbers.tolist() == [0]
    site.survey("door", [one.camera for one in stream(KNOCKED, 12)])
    assert site.identify(seen(0, 0, KNOCKED).camera, sensor="door").warnings == []


def test_drift_ignores_chance_and_one_tall_regular_but_not_a_sag():
    def strains(values):
        drift = Drift()
        return [(drift := drift.after([value, 0])).strain(100) for value in values]

    noise = np.random.default_rng(0).standard_normal(2000)
    assert max(strains(noise)) < 1
    assert max(strains(3 + 0.05 * noise[:100])) < 1
    assert strains(noise[:60] + 1)[-1] > 1
    assert strains([*(noise[:10] + 5), *noise[:60]])[-1] < 1


def test_too_few_repeated_or_alike_passes_are_refused(gallery):
    for walks, why in [
        ([one.camera for one in stream(count=5)], "it has 5 pass"),
        ([one.lidar for one in stream(count=4)] * 3, "8 repeated"),
        ([seen(0, take).lidar for take in range(9)], "too alike"),
        ([*(one.lidar for one in stream(count=8)), seen(0).camera], "must all be"),
    ]:
        with pytest.raises(TcfdnetError, match=why):
            gallery.survey("door", walks)
    assert not gallery.path.exists()


def test_sensor_names_are_checked(site):
    with pytest.raises(TcfdnetError, match="door is a camera"):
        site.enroll("Ada", seen(0).lidar, sensor="door")
    with pytest.raises(TcfdnetError, match="cannot name a sensor"):
        site.identify(seen(0).lidar, sensor=" ")
    assert site.identify(seen(0).camera, sensor="dor").warnings == ["The sensor dor has no survey, unlike door."]


def test_walks_outlive_a_new_survey_a_migration_and_forgetting(site, tmp_path):
    def stored(gallery):
        (walk,) = gallery.export("Ada")["walks"]
        return walk["sensor"], walk["measured"].get("stature")

    site.enroll("Ada", seen(30).camera, sensor="door", keep_walks=True)
    sensor, stature = stored(site)
    assert (sensor, stature) == ("door", pytest.approx(seen(30).stature, abs=0.05))
    site.survey("door", [one.camera for one in stream(KNOCKED, 12)])
    Gallery.migrate(site.path, tmp_path / "new.db", model())
    moved = Gallery(tmp_path / "new.db", model())
    assert stored(moved) == ("door", pytest.approx(stature))
    assert [survey.habits for survey in moved.learned().surveys.by_number.values()] == [None] * 3
    assert moved.identify(seen(30).lidar, sensor="hall").candidates[0].name == "Ada"
    site.forget_survey("door")
    assert stored(site) == ("door", None)


def test_a_template_survives_as_bytes(site):
    (walk,) = site.embed([seen(0).camera], sensor="door")
    back = Template.from_bytes(walk.to_bytes())
    assert (back.embedding == walk.embedding).all()
    assert replace(back, embedding=None, oddness=tuple(back.oddness)) == replace(walk, embedding=None)


def test_sightings_of_one_pass_are_grouped(site):
    walks = [
        seen(0).camera.seen_by("door"),
        seen(1).lidar.seen_by("hall"),
        seen(0).lidar.seen_by("hall"),
        seen(1).camera,
    ]
    assert site.same_passes([site.sighting(walk) for walk in walks]) == [[0, 2], [1], [3]]


def test_the_commands(run_cli, tmp_path):
    for number, one in enumerate(stream(count=12)):
        write_walk(one.camera, tmp_path / "walks" / f"{number}-camera.npz")
        write_walk(one.lidar, tmp_path / "walks" / f"{number}-lidar.npz")
    path, walks = tmp_path / "site.db", tmp_path / "walks"
    status, _, error = run_cli("survey", path, "door", walks)
    assert (status, "--modality" in error, path.exists()) == (2, True, False)

    status, out, _ = run_cli("survey", path, "door", walks, "--modality", "camera", "--height", 3.2, "--json")
    (door,) = json.loads(out)["sensors"]
    assert (status, door["height_m"], door["scale"]) == (0, 3.2, "given")
    assert np.asarray(Image.open(door["picture"])).std() > 10

    (walks / "broken.npz").write_text("no")
    status, out, error = run_cli("survey", path, "door", walks, "--with", f"hall={walks}")
    assert (status, "share 12 passes" in out, "broken.npz" in error) == (2, True, True)

    enrol(Gallery(path, model()))
    both = walks / "0-camera.npz", "--sensor", "door", "--with", f"hall={walks / '0-lidar.npz'}"
    (entry,) = json.loads(run_cli("identify", path, *both, "--json")[1])
    assert (entry["sensors"], entry["candidates"][0]["name"]) == (["door", "hall"], "0")
    assert "m tall" in run_cli("identify", path, *both)[1]
    apart = json.loads(run_cli("identify", path, *both[:-1], f"hall={walks / '1-lidar.npz'}", "--json")[1])
    assert [entry["sensors"] for entry in apart] == [["door"], ["hall"]]
    listed = json.loads(run_cli("gallery", "sensors", path, "--forget", "door", "--json")[1])
    assert [(one["name"], one["passes"], one["walks"]) for one in listed] == [("door", 0, 0), ("hall", 12, 8)]
    assert "not linked" in run_cli("identify", path, *both)[2]
