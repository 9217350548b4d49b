import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

import tcfdnet
from tcfdnet.config import load_recipe
from tcfdnet.data.simulate import simulate
from tcfdnet.evaluation.probing import linear_probe
from tcfdnet.text import load_dictionary
from tcfdnet.training import ablate
from tcfdnet.training.studies import STUDIES


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    simulate(folder, 3, form="walks")
    return folder


def answer(run_cli, *arguments):
    status, output, errors = run_cli(*arguments, "--json")
    assert status == 0, errors
    return json.loads(output)


def test_embed_writes_what_python_gives_and_replaces_nothing(run_cli, raw, tmp_path):
    paths, out = sorted(raw.glob("0000/*/*/*.npz"))[:3], tmp_path / "out.npz"
    assert answer(run_cli, "embed", *paths, "--out", out)["shape"] == [3, *tcfdnet.load().shape]
    saved = dict(np.load(out))
    assert np.array_equal(saved["embeddings"], tcfdnet.load().embed(map(tcfdnet.read_walk, paths)))
    assert saved["modalities"].tolist() == ["camera", "lidar", "camera"]
    assert saved["walks"].tolist() == list(map(str, paths))
    status, _, errors = run_cli("embed", paths[0], "--out", out)
    assert (status, len(np.load(out)["walks"])) == (2, 3)
    assert "already exists" in errors


def test_embed_shares_its_walks_under_torchrun(torchrun, raw, tmp_path):
    paths = sorted(raw.glob("0000/*/*/*.npz"))[:3]
    subprocess.run(
        [*torchrun, "-m", "tcfdnet", "embed", *paths, "--out", tmp_path / "out.npz"], check=True, timeout=300
    )
    expected = tcfdnet.load().embed(map(tcfdnet.read_walk, paths))
    assert np.load(tmp_path / "out.npz")["embeddings"] == pytest.approx(expected, abs=1e-4)


def test_inspect_describes_and_draws_a_walk(run_cli, raw, tmp_path):
    facts = answer(run_cli, "inspect", next(raw.glob("0000/00-nm/*/lidar.npz")), "--out", tmp_path / "seen.png")
    assert (facts["modality"], facts["frames"], facts["fps"]) == ("lidar", 12, 10)
    assert 6 <= facts["range_m"] <= 10
    assert len(set(facts["texts"]) & set(load_dictionary().texts(tcfdnet.Modality.LIDAR))) == 16
    assert cv2.imread(str(tmp_path / "seen.png")).std() > 20


def test_inspect_describes_datasets_and_models(run_cli, raw, simulated):
    assert answer(run_cli, "inspect", raw)["conditions"] == {"00-nm": 3, "01-bg": 3, "01-cl": 3, "01-nm": 3}
    packed = answer(run_cli, "inspect", simulated, "--probe")
    assert (packed["people"], packed["split"]) == (14, {"train": 10, "test": 4})
    assert packed["linear_probes"]["specific"]["modality"] > 90
    assert "simulated people only" in run_cli("inspect", "shipped")[1]


def test_a_linear_probe_finds_only_what_is_there():
    rng, labels, walks = np.random.default_rng(0), np.arange(400) // 2 % 4, np.arange(400) // 2
    # A walk's two rows are the same, so a probe that split walks across folds would score on noise.
    noise = rng.normal(size=(200, 300))[walks]
    assert linear_probe(noise, labels, walks) < 40
    assert linear_probe(noise[:, :4] + 8 * np.eye(4)[labels], labels, walks) > 98


@pytest.mark.parametrize("study", STUDIES)
def test_every_row_of_a_study_is_a_different_recipe(study):
    rows = STUDIES[study].rows.values()
    recipes = [load_recipe("plus" if study == "plus" else "paper-small", change) for change in rows]
    assert all(recipes.count(recipe) == 1 for recipe in recipes)


def test_ablate_reports_each_seed_and_resumes_without_training(
    run_cli, simulated, tiny_settings, tmp_path, monkeypatch
):
    options = ["ablate", "--data", simulated, "--out", tmp_path, "--study", "controls"]
    options += [f"--set={key}={value}" for key, value in (tiny_settings | {"train.steps": 1}).items()]
    results = answer(run_cli, *options)["controls"]
    alone = tcfdnet.evaluate(simulated, tmp_path / "text=random/seed1/model")["results"]["lidar_to_camera"]["Overall"]
    assert results["Random vectors for text"]["LiDAR to camera rank-1"][1] == alone["rank1"]
    assert "Texts swapped" in (tmp_path / "report.html").read_text("utf-8")
    monkeypatch.delattr(ablate, "train")
    assert answer(run_cli, *options)["controls"] == results
    assert "other settings" in run_cli(*options, "--set", "train.steps=2")[2]


def test_bad_input_exits_with_status_2_and_no_traceback(tmp_path):
    command = [sys.executable, "-m", "tcfdnet", "train", "small", "--data", tmp_path, "--out", tmp_path / "run"]
    done = subprocess.run([*command, "--set", "train.stpes=1"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (
        2,
        "Error: There is no setting 'train.stpes'. Did you mean train.steps?\n",
    )
