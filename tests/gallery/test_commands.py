import csv
import subprocess
import sys

import pytest
from gallery.fakes import FakeModel, masks_of, scans_of

from tcfdnet import Gallery
from tcfdnet.io import write_walk
from tcfdnet.workflows.walks import Findings, Found


@pytest.fixture(autouse=True)
def _fake_model(monkeypatch, tmp_path):
    monkeypatch.setattr("tcfdnet.inference.load", lambda folder, *_: FakeModel(str(folder or "fake")))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _recording(monkeypatch):
    """Every path is a recording in which Ben passes, then a stranger."""
    found = [Found(masks_of(1), 5, 15, 0.5, 1.6, True), Found(masks_of(20), 40, 69, 4.0, 7.0, True)]
    monkeypatch.setattr("tcfdnet.workflows.identify.find", lambda path, options: Findings(found))


def saved(walk, name):
    write_walk(walk, name)
    return name


def test_enrol_then_identify_across_sensors(run_cli, run_json, site):
    status, out, _ = run_cli("enroll", site.path, "Ida", saved(scans_of(9), "ida.npz"), "--basis", "consent")
    assert (status, out) == (0, "Enrolled Ida as a new person, with 1 walk(s).\n")
    ida, stranger = run_json("identify", site.path, saved(masks_of(9), "a.npz"), saved(masks_of(20), "b.npz"))
    assert (ida["walk"], ida["match"], stranger["walk"], stranger["match"]) == ("a.npz", "Ida", "b.npz", None)
    assert [list(candidate) for candidate in ida["candidates"]] == [["name", "score"]] * 5
    status, out, _ = run_cli("identify", site.path, "b.npz", "--top", 2)
    assert (status, out.splitlines()[0], len(out.splitlines())) == (0, "b.npz: unknown", 4)


def test_one_bad_walk_enrols_nothing(run_cli, tmp_path):
    status, _, error = run_cli("enroll", "new.db", "Ada", saved(scans_of(0), "good.npz"), "missing.npz")
    assert status == 2
    assert "missing.npz" in error
    assert not (tmp_path / "new.db").exists()


@pytest.mark.usefixtures("_recording")
def test_a_recording_says_who_passed_and_when(run_cli, run_json, site):
    sightings = run_json("identify", site.path, "door.mp4")
    assert [(s["person"], s["match"], s["start_s"], s["last"]) for s in sightings] == [
        (1, "Ben", 0.5, 15),
        (2, None, 4.0, 69),
    ]
    assert "door.mp4, person 1 (0.5 to 1.6 s): Ben" in run_cli("identify", site.path, "door.mp4")[1]


@pytest.mark.usefixtures("_recording")
def test_enrolling_from_a_recording_of_several_asks_who_is_meant(run_cli, run_json, site):
    for choice in [], ["--person", 3]:
        status, _, error = run_cli("enroll", site.path, "Ida", "door.mp4", *choice)
        assert status == 2
        assert "--person" in error
        assert "2: 4.0 to 7.0 s" in error
    assert run_json("enroll", site.path, "Ida", "door.mp4", "--person", 2)["walks"][0]["first"] == 40


def test_verify(run_cli, run_json, site):
    scans, same, other = (saved(scans_of(9), "a.npz"), saved(masks_of(9), "b.npz"), saved(masks_of(20), "c.npz"))
    for options in [], ["--gallery", site.path]:
        assert [run_json("verify", scans, walk, *options)["same"] for walk in (same, other)] == [True, False]
    assert run_cli("verify", scans, same)[1].startswith("The same person")


def test_a_missing_gallery_or_another_model_is_refused(run_cli, site, tmp_path):
    walk = saved(masks_of(0), "a.npz")
    status, _, error = run_cli("identify", "typo.db", walk)
    assert (status, "There is no gallery at typo.db" in error) == (2, True)
    assert not (tmp_path / "typo.db").exists()
    status, _, error = run_cli("identify", site.path, walk, "--model", "other")
    assert (status, "made by another model" in error) == (2, True)


def test_care_of_a_gallery(run_cli, run_json, site, tmp_path):
    run_json("gallery", "rename", site.path, "Ada", "=1+1")
    run_json("gallery", "list", site.path, "--csv", "people.csv")
    with (tmp_path / "people.csv").open(encoding="utf-8-sig", newline="") as table:
        assert [row["name"] for row in csv.DictReader(table)][:3] == ["'=1+1", "Ben", "Chloé"]
    assert run_cli("gallery", "list", site.path, "--csv", "people.csv")[0] == 2
    assert run_cli("gallery", "list", site.path)[1].splitlines()[3].split()[:3] == ["Ben", "0", "1"]
    assert run_json("gallery", "export", site.path, "Ben")["name"] == "Ben"
    run_json("gallery", "backup", site.path, "copy.db")
    assert run_json("gallery", "remove", site.path, "Ben")["erased_walks"] == 1
    assert run_json("gallery", "log", site.path)[0]["action"] == "erase"
    assert run_cli("gallery", "expire", site.path)[0] == 2
    run_json("gallery", "expire", site.path, "--days", 30)
    facts = [run_json("gallery", "info", path) for path in (site.path, "copy.db")]
    assert [(one["people"], one["retention_days"]) for one in facts] == [(7, 30), (8, None)]


def test_migration_says_who_must_be_enrolled_again(run_json, site):
    run_json("enroll", site.path, "Ada", saved(masks_of(0), "ada.npz"), "--keep-walks")
    moved = run_json("gallery", "migrate", site.path, "new.db", "--model", "newer")
    assert (moved["dropped_walks"], moved["missing_people"][0], len(moved["missing_people"])) == (8, "Ben", 7)
    assert run_json("identify", "new.db", "ada.npz", "--model", "newer")[0]["candidates"][0]["name"] == "Ada"


def test_care_of_a_gallery_loads_no_model(site):
    script = (
        "import sys; from tcfdnet.cli import app;"
        "[app(['gallery', *command], standalone_mode=False) for command in"
        " (['list', sys.argv[1]], ['remove', sys.argv[1], 'Ada'])];"
        "assert not {'torch', 'scipy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, site.path], check=True)
    assert len(site.people()) == 7


def test_calibration_lets_a_gallery_of_one_give_a_name(run_cli, run_json, model):
    Gallery("one.db", model).enroll("Ada", scans_of(0))
    ada, stranger = saved(masks_of(0), "ada.npz"), saved(masks_of(1), "stranger.npz")
    assert run_json("identify", "one.db", ada)[0]["match"] is None
    status, _, error = run_cli("gallery", "calibrate", "one.db")
    assert (status, "needs usable walks of 10 people" in error) == (2, True)

    for person in range(10, 22):
        saved(masks_of(person), f"labelled/{person}/00-nm/090/camera.npz")
        saved(scans_of(person), f"labelled/{person}/scans.npz")
    results = run_json("gallery", "calibrate", "one.db", "labelled")
    assert results["camera_to_lidar"] == {
        "people": 12,
        "different_pairs": 132,
        "same_pairs": 12,
        "same_pairs_passed": 100,
    }
    assert [one["match"] for one in run_json("identify", "one.db", ada, stranger)] == ["Ada", None]
    run_json("gallery", "calibrate", "one.db", "--clear")
    assert run_json("identify", "one.db", ada)[0]["match"] is None
