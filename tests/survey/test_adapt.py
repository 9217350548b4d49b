import json

import numpy as np
import pytest
from survey.passers import model, stream

import tcfdnet
from tcfdnet.io import write_walk
from tcfdnet.training import adapt as adapting
from tcfdnet.training.adapt import Standing
from tcfdnet.training.adapt_passes import from_walks

QUICK = ["--set", "train.steps=2", "--set", "train.people=4"]


@pytest.fixture(autouse=True)
def _few_simulated_people(monkeypatch):
    monkeypatch.setattr(adapting, "REHEARSED", range(4))
    monkeypatch.setattr(adapting, "CHECKED", range(4, 8))


def test_a_model_is_offered_only_if_it_is_better_and_has_not_forgotten():
    before = Standing(70, 0.1, 80)
    assert adapting._refusal(before, Standing(70, 0.08, 77)) is None
    assert "not clearly better" in adapting._refusal(before, Standing(75, 0.099, 80))
    assert "not clearly better" in adapting._refusal(before, Standing(75, float("nan"), 80))
    assert "forgotten" in adapting._refusal(before, Standing(90, 0.01, 60))


def test_unnamed_walks_are_paired_and_an_unchanged_model_is_not_offered(run_cli, tmp_path):
    for number, one in enumerate(stream()):
        write_walk(one.camera, tmp_path / "door" / f"{number}.npz")
        write_walk(one.lidar, tmp_path / "hall" / f"{number * 7 % 24}.npz")
    sensors = [f"{name}={tmp_path / name}" for name in ("door", "hall")]
    status, out, error = run_cli("adapt", *sensors, "--out", tmp_path / "run", "--set", "train.steps=0", "--json")
    assert status == 0, error
    done = json.loads(out)
    assert (done["model"], done["passes"], done["before"]) == (None, 24, done["after"])
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["adapt.json"]


def test_the_model_reads_both_sensors_keeps_its_cohort_and_holds_no_name(run_cli, tmp_path, monkeypatch):
    monkeypatch.setattr(adapting, "_refusal", lambda *_: None)  # two steps prove nothing either way
    for number, one in enumerate(stream()):
        for view, part in enumerate([slice(11), slice(4, None)]):
            write_walk(one.lidar.take(part), tmp_path / "data" / f"Zebulon {number}" / "nm" / str(view) / "lidar.npz")
    status, _, error = run_cli("adapt", "--data", tmp_path / "data", "--out", tmp_path / "run", *QUICK)
    assert status == 0, error
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == ["adapt.json", "model"]
    assert not any(b"Zebulon" in path.read_bytes() for path in (tmp_path / "run").rglob("*.*"))
    adapted, one = tcfdnet.load(tmp_path / "run" / "model"), stream()[0]
    assert "Zebulon 0" not in adapted.trained_subjects
    assert all((adapted.cohort[sensor] == cohort).all() for sensor, cohort in model().cohort.items())
    moved = np.diag(model().distance(*(each.embed([one.camera, one.lidar]) for each in (adapted, model()))))
    assert ((moved > 1e-4) & (moved < 0.7)).all()


def test_too_few_passes_leave_nothing_behind(tmp_path):
    (abandoned := tmp_path / "run" / ".tcfdnet-adapt-0").mkdir(parents=True)
    (abandoned / "passes.bin").write_text("from a run that was killed")
    passes = [[one.camera, one.lidar] for one in stream(count=3)]
    with pytest.raises(tcfdnet.TcfdnetError, match="needs 20 passes"):
        adapting.adapt(lambda config: from_walks(passes, config), tmp_path / "run")
    assert not (tmp_path / "run").exists()
