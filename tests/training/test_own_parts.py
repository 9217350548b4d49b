"""The worked example, run from a folder of its own, and what keeps a model folder from running code."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import tcfdnet
from tcfdnet import Modality, TcfdnetError
from tcfdnet.config import load_recipe
from tcfdnet.data.dataset import ClipDataset
from tcfdnet.data.store import Store
from tcfdnet.model import own
from tcfdnet.preprocess import Rendition
from tcfdnet.training.run import read_checkpoint

EXAMPLE = Path(__file__).parents[2] / "examples" / "own-parts"
BRIEF = {"train.steps": 3, "train.people": 4, "train.validation_people": 0}


def forget_the_example():
    own._asked_for.clear()
    sys.modules.pop("my_parts", None)
    sys.path_importer_cache.clear()


@pytest.fixture(scope="module")
def project(simulated, tmp_path_factory):
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("own") / "project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in "network", "encoder":
            tcfdnet.train(f"{name}.toml", simulated, name, BRIEF)
    return folder


@pytest.fixture(autouse=True)
def in_a_new_process(project, monkeypatch):
    monkeypatch.chdir(project)
    forget_the_example()


def test_the_example_is_evaluated_and_compared_without_its_code(simulated, run_cli):
    status, out, errors = run_cli("compare", simulated, "network/model", "encoder/model", "--json")
    assert status == 0, errors
    first, _ = json.loads(out)["results"]["camera_to_lidar"]["Overall"]
    alone = tcfdnet.evaluate(simulated, "network/model", searches=0)["results"]["camera_to_lidar"]["Overall"]
    assert first["mAP"] == alone["mAP"]
    assert run_cli("inspect", "network/model")[0] == 0
    assert "my_parts" not in sys.modules


@pytest.mark.parametrize("name", ["network", "encoder"])
def test_its_code_runs_only_on_trust_and_agrees_with_its_graphs(simulated, name, monkeypatch):
    with pytest.raises(TcfdnetError, match="TCFDNET_TRUST=my_parts"):
        tcfdnet.load(f"{name}/model", engine="pytorch")
    assert "my_parts" not in sys.modules
    monkeypatch.setenv("TCFDNET_TRUST", "others, my_parts")
    store, models = Store(simulated), [tcfdnet.load(f"{name}/model", engine=way) for way in ("onnx", "pytorch")]
    for sensor in Modality:
        np.testing.assert_allclose(
            *(model.embed_packed(store, store.entries[:3], sensor) for model in models), atol=1e-3
        )


def test_no_other_command_runs_a_models_code_unasked(simulated, run_cli, tmp_path):
    shutil.copytree("network/model", tmp_path / "bare", ignore=shutil.ignore_patterns("graphs.json"))
    for command in (
        ["train", "fine-tune", "--data", simulated, "--out", tmp_path / "run", "--init", "network/model"],
        ["export", "--model", "network/model", "--out", tmp_path / "onnx"],
        ["add-graphs", tmp_path / "bare"],
        ["evaluate", simulated, "--model", tmp_path / "bare"],
    ):
        status, _, errors = run_cli(*command)
        assert (status, "TCFDNET_TRUST" in errors) == (2, True), command
    assert "my_parts" not in sys.modules


def test_a_run_resumes_and_its_own_loss_learns(simulated, tmp_path):
    run = shutil.copytree("network", tmp_path / "run")
    before = read_checkpoint(run)["objective"]["own_loss.centres"]
    with pytest.raises(TcfdnetError, match=r"model\.options\.width=16"):
        tcfdnet.train("network.toml", simulated, run, BRIEF | {"model.options.width": 8}, resume=True)
    tcfdnet.train("network.toml", simulated, run, BRIEF | {"train.steps": 4}, resume=True)
    # Decay alone would turn none of them.
    assert torch.cosine_similarity(read_checkpoint(run)["objective"]["own_loss.centres"], before).min() < 0.999


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.encoder=my_parts.EnergyImage", "model.encoder"),
        ("model.encoder=absent:Thing", "Cannot import absent:Thing"),
        ("model.encoder=my_parts:layer", "subclass of torch.nn.Module"),
        ("model.options.depth=3", "unexpected keyword argument 'depth'"),
        ("model.encoder_channels=4", r"shape \(8, 4, 64, 64\), not \(8, 3, 64, 64\)"),
    ],
)
def test_a_part_that_does_not_fit_is_named(simulated, tmp_path, setting, message):
    with pytest.raises(TcfdnetError, match=message):
        tcfdnet.train("encoder.toml", simulated, tmp_path, ["train.people=4", setting])


def test_options_from_the_command_line_get_their_types():
    given = ["model.options.width=8", "model.options.kind=Deep", "loss.options.soft=true"]
    recipe = load_recipe("network.toml", given)
    assert (recipe.model.options, recipe.loss.options) == ({"width": 8, "kind": "Deep"}, {"soft": True})


def test_the_dataset_batches_a_packed_sets_clips(simulated):
    store, walks = Store(simulated), ClipDataset(simulated, "test", "paper-small")
    batch = next(iter(DataLoader(walks, batch_size=16)))
    assert (batch["camera"].shape, batch["lidar"].shape) == ((16, 4, 1, 64, 64), (16, 4, 3, 64, 64))
    assert [walks.subjects[n] for n in batch["person"]] == batch["subject"] == [e.subject for e in store.select("test")]
    frames = store.frames(store.select("test")[5], Rendition.DEPTH)
    assert all((frames == frame).all(axis=(1, 2, 3)).any() for frame in batch["lidar"][5].numpy())
    assert torch.equal(walks[5]["lidar"], batch["lidar"][5])


def test_the_manuals_loader_runs(simulated):
    page, example = (EXAMPLE.parents[1] / "docs/own-parts.md").read_text("utf-8"), {}
    exec(page.split("```python")[1].split("```")[0].replace('"people"', repr(str(simulated))), example)
    assert example["batch"]["lidar"].shape == (8, 12, 3, 64, 64)
    assert page.split("```toml\n")[1].split("```")[0] in (EXAMPLE / "network.toml").read_text("utf-8")


def test_training_clips_follow_pytorchs_seed(simulated):
    walks = ClipDataset(simulated, recipe="paper-small", sensors=["lidar"])
    clips = []
    for seed in 0, 0, 1:
        torch.manual_seed(seed)
        clips.append(walks[0]["lidar"])
    assert (len(walks), "camera" in walks[0]) == (40, False)
    assert [torch.equal(clips[0], other) for other in clips[1:]] == [True, False]
