import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tcfdnet
from tcfdnet import TcfdnetError
from tcfdnet.config import load_recipe
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Store
from tcfdnet.model.build import build_network
from tcfdnet.preprocess import Rendition
from tcfdnet.training.learner import Learner
from tcfdnet.training.objective import Objective
from tcfdnet.training.optimizer import Muon, make_optimizers, orthogonalise, rate_factor
from tcfdnet.training.run import read_checkpoint


@pytest.fixture
def train(simulated, tiny_settings, tmp_path):
    def train(settings, name="run", data=simulated, **options):
        return tcfdnet.train("paper-small", data, tmp_path / name, tiny_settings | settings, **options)

    return train


def as_options(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def fingerprint(trained):
    return tcfdnet.load(trained.model).fingerprint


def spoil(monkeypatch, term, value, when):
    """Replace one of the objective's outputs at the calls that `when` picks."""
    forward, calls = Objective.forward, iter(range(1, 1000))

    def spoilt(*arguments):
        terms = forward(*arguments)
        return terms | {term: terms[term] * value} if when(next(calls)) else terms

    monkeypatch.setattr(Objective, "forward", spoilt)


def test_training_lowers_the_loss_and_records_itself(train, tmp_path, simulated):
    trained = train({"train.steps": 60, "train.seed": 5, "train.learning_rate": 0.01})
    curves = EventAccumulator(str(tmp_path / "run/curves")).Reload()
    losses = [event.value for event in curves.Scalars("train/loss")]
    assert losses[-1] < 0.8 * losses[0]
    assert curves.Scalars("validation/camera_to_lidar")[-1].value == pytest.approx(
        trained.validation["camera_to_lidar"]
    )
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert record["recipe"]["train"]["seed"] == 5
    assert len(record["validation_subjects"]) == 2
    assert sorted(record["training_subjects"] + record["validation_subjects"]) == Store(simulated).manifest.split.train
    assert "simulated people only" in (trained.model / "card.md").read_text()


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGTERM", "SIGINT"])
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_stopped_run_resumes_to_the_same_weights(train, simulated, tiny_settings, tmp_path, stop):
    settings = {"train.steps": 40, "train.checkpoint_every": 7, "train.optimizer": "muon", "model.mirror": True}
    command = [
        "train",
        "paper-small",
        "--data",
        simulated,
        "--out",
        tmp_path / "run",
        *as_options(tiny_settings | settings),
    ]
    with subprocess.Popen([sys.executable, "-m", "tcfdnet", *command], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Step 7 "))
        time.sleep(0.05)
        process.send_signal(getattr(signal, stop))
        assert ("--resume" in process.stderr.read()) == (stop != "SIGKILL")
    assert 7 <= read_checkpoint(tmp_path / "run")["step"] < 40
    assert fingerprint(train(settings, resume=True)) == fingerprint(train(settings, "whole"))


def test_two_processes_give_the_loss_and_gradients_of_one(torchrun, simulated, tiny_settings, tmp_path):
    script = Path(__file__).with_name("one_step.py")
    extra = {"model.neutral_start": False, "model.merged_dim": 4, "model.mirror": True, "loss.contrastive": 1}
    extra |= {"model.frames": 4, "model.stance_window": 4, "model.learned_stances": 2, "model.rhythm": True}
    extra |= {"train.shift": 2, "train.short_clips": 0.5}
    # Three people's walks cannot be shared out by person.
    settings = [
        f"{k}={v}" for k, v in (tiny_settings | extra | {"train.people": 3, "train.precision": "float32"}).items()
    ]
    subprocess.run([*torchrun, script, simulated, tmp_path / "two.pt", *settings], check=True, timeout=300)
    subprocess.run([sys.executable, script, simulated, tmp_path / "one.pt", *settings], check=True, timeout=300)
    one, two = (torch.load(tmp_path / name) for name in ("one.pt", "two.pt"))
    assert one.keys() == two.keys()
    for name, value in one.items():
        assert (two[name] - value).norm() <= 1e-8 * value.norm() + 1e-10, name


def test_train_and_evaluate_run_under_torchrun(torchrun, simulated, tiny_settings, tmp_path, run_cli):
    def together(*arguments):
        done = subprocess.run([*torchrun, "-m", "tcfdnet", *arguments, "--json"], capture_output=True, timeout=300)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    settings = as_options(tiny_settings | {"train.steps": 2})
    model = together("train", "paper-small", "--data", simulated, "--out", tmp_path, *settings)["model"]
    alone = json.loads(run_cli("evaluate", simulated, "--model", model, "--json")[1])
    assert together("evaluate", simulated, "--model", model)["results"] == alone["results"]


def test_a_batch_that_processes_cannot_share_is_refused(simulated, tiny_settings):
    store = Store(simulated)
    with pytest.raises(TcfdnetError, match="shared equally by 3 processes"):
        Sampler(store, store.entries, load_recipe("paper-small", tiny_settings), 0, 3)


@pytest.mark.parametrize(
    ("term", "value", "message"), [("loss", np.inf, "NaN or infinite"), ("spread", 0, "collapsed")]
)
def test_lasting_trouble_stops_at_the_last_good_checkpoint(train, monkeypatch, tmp_path, term, value, message):
    spoil(monkeypatch, term, value, lambda call: call > 10)
    with pytest.raises(TcfdnetError, match=f"step 20.*{message}"):
        train({"train.steps": 50, "train.checkpoint_every": 10})
    assert read_checkpoint(tmp_path / "run")["step"] == 10


def test_identical_inputs_count_as_collapse(train, monkeypatch):
    step = Learner.step

    def on_blank_frames(learner, batch):
        for clips in batch.clips:
            clips.zero_()
        return step(learner, batch)

    monkeypatch.setattr(Learner, "step", on_blank_frames)
    with pytest.raises(TcfdnetError, match="collapsed"):
        train({"train.steps": 10})


def test_a_run_is_neither_replaced_nor_resumed_with_other_settings(train):
    train({"train.steps": 0})
    with pytest.raises(TcfdnetError, match="--resume"):
        train({"train.steps": 0})
    with pytest.raises(TcfdnetError, match=r"train\.seed=0"):
        train({"train.steps": 0, "train.seed": 1}, resume=True)


def test_a_checkpoint_cannot_carry_code(train, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    train({"train.steps": 0})
    torch.save(Trap(), tmp_path / "run/checkpoint.pt")
    with pytest.raises(TcfdnetError, match="not a checkpoint"):
        train({"train.steps": 0}, resume=True)
    assert not (tmp_path / "sprung").exists()


def test_init_starts_from_the_models_weights(train, tiny_model_folder, tiny_model):
    assert fingerprint(train({"train.steps": 0, "train.seed": 9}, init=tiny_model_folder)) == tiny_model.fingerprint
    with pytest.raises(TcfdnetError, match=r"model\.part_dim=8"):
        train({"model.part_dim": 4}, "other", init=tiny_model_folder)


def test_the_shipped_model_can_be_fine_tuned_and_resumed(simulated, tmp_path):
    for steps in 1, 2:
        settings = {"train.steps": steps, "train.people": 3}
        trained = tcfdnet.train("fine-tune", simulated, tmp_path, settings, resume=True, init="shipped")
    tuned, shipped = tcfdnet.load(trained.model), tcfdnet.load()
    assert (trained.steps, tuned.config) == (2, shipped.config)
    assert tuned.fingerprint != shipped.fingerprint


def test_the_comparison_recipes_train(simulated, tiny_settings, tmp_path):
    settings, start = tiny_settings | {"train.steps": 2, "train.validation_people": 0}, None
    for name, parts in ("crossgait", 24), ("clgait-pretrain", 16), ("lidargait", 16):
        trained = tcfdnet.train(name, simulated, tmp_path / name, settings, init=start)
        assert tcfdnet.load(trained.model).shape == (parts, 8)
        start = trained.model if name == "clgait-pretrain" else None


@pytest.mark.parametrize("recipe", ["paper-small", "plus"])
def test_bfloat16_gives_nearly_the_loss_of_float32(simulated, tiny_settings, tmp_path, recipe):
    losses = []
    for precision in "float32", "bfloat16":
        settings = tiny_settings | {"model.frames": 12, "train.steps": 1, "train.precision": precision}
        tcfdnet.train(recipe, simulated, tmp_path / precision, settings)
        curves = EventAccumulator(str(tmp_path / precision / "curves")).Reload()
        losses.append(curves.Scalars("train/loss")[0].value)
    assert 0 < abs(losses[1] / losses[0] - 1) < 0.1


def test_walks_seen_by_one_sensor_are_trained_on(simulated, tiny_settings):
    store = Store(simulated)
    kept = [Rendition.SILHOUETTE, Rendition.DEPTH, None]
    entries = [
        msgspec.structs.replace(entry, spans={kind: entry.spans[kind]}) if (kind := kept[row // 2 % 3]) else entry
        for row, entry in enumerate(store.entries)
    ]
    sampler = Sampler(store, entries, load_recipe("paper-small", tiny_settings))
    batches = [sampler[step] for step in range(100)]
    for side, kind in enumerate(kept[:2]):
        seen = {walk for batch in batches for walk in batch.walks[side].tolist()}
        assert seen == {row for row, entry in enumerate(entries) if kind in entry.spans}
    assert not any(batch.patches[batch.walks[0] != batch.walks[1]].any() for batch in batches)


def test_the_papers_schedule_drops_at_10000_and_20000():
    factors = [rate_factor(load_recipe("paper").train, step) for step in (9_999, 10_000, 19_999, 20_000)]
    assert factors == pytest.approx([1, 0.1, 0.1, 0.01])


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_orthogonalising_approaches_the_polar_factor(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix) - left @ right, 2) < 0.35


def test_muon_takes_the_matrices_of_the_named_blocks_and_stacks_the_separate_fcs(tiny_settings):
    recipe = load_recipe("paper-small", tiny_settings | {"train.optimizer": "muon", "train.muon_blocks": ["fcs"]})
    objective = Objective(build_network(recipe.model), recipe.loss, torch.zeros(2, 0))
    weight = objective.network.fcs.weight
    _, muon = make_optimizers(objective, recipe.train)
    assert isinstance(muon, Muon)
    assert [id(taken) for taken in muon.param_groups[0]["params"]] == [id(weight)]
    weight.detach().zero_()
    weight.grad = torch.randn(weight.shape, generator=torch.Generator().manual_seed(0))
    muon.step()
    expected = -orthogonalise(weight.grad.flatten(0, 1)).flatten()
    assert torch.cosine_similarity(weight.flatten(), expected, dim=0) > 0.999


@pytest.mark.parametrize("share", [0, 1])
def test_short_clips_are_stretched_as_a_short_walk_is(simulated, share):
    store = Store(simulated)
    sampler = Sampler(store, store.entries, load_recipe("plus", {"train.short_clips": share}))
    clips = sampler[0].clips[0]
    distinct = {len(clip.unique_consecutive(dim=0)) for clip in clips}
    assert distinct == (set(range(6, 13)) if share else {12})
