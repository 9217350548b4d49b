"""Shared machines, small cards and bad steps. A GPU's refusals are imitated on the CPU."""

import copy

import numpy as np
import pytest
import torch
from filelock import FileLock

import tcfdnet
from tcfdnet import Modality, TcfdnetError
from tcfdnet.config import load_recipe
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Store
from tcfdnet.inference.hardware import choose_device
from tcfdnet.model.build import build_network
from tcfdnet.model.network import TCFDNet
from tcfdnet.training.fabric import start_fabric
from tcfdnet.training.learner import Learner
from tcfdnet.training.objective import Objective


@pytest.fixture
def start(simulated, tiny_settings):
    def start(settings=None):
        recipe, store = load_recipe("paper-small", tiny_settings | (settings or {})), Store(simulated)
        sampler = Sampler(store, store.entries, recipe)
        torch.manual_seed(0)
        objective = Objective(build_network(recipe.model), recipe.loss, torch.zeros(len(sampler.subjects), 0))
        return Learner(objective, recipe, start_fabric(recipe.train, "cpu")), sampler

    return start


def lasting_state(learner):
    weights = {name: own for name, own in learner.objective.state_dict().items() if "num_batches" not in name}
    return copy.deepcopy([weights, *(optimizer.state_dict()["state"] for optimizer in learner.optimizers)])


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_a_step_that_is_not_finite_changes_no_weight_and_no_momentum(start, optimizer):
    learner, sampler = start({"train.optimizer": optimizer, "train.weight_decay": 0.5})
    learner.step(sampler[0])
    before = lasting_state(learner)
    with learner.objective.network.fcs.weight.register_hook(lambda gradient: gradient * np.nan):
        assert learner.step(sampler[1])["finite"] == 0
    torch.testing.assert_close(lasting_state(learner), before, rtol=0, atol=0)
    learner.step(sampler[2])
    assert not torch.equal(lasting_state(learner)[0]["network.fcs.weight"], before[0]["network.fcs.weight"])


def test_recomputing_keeps_less_and_learns_the_same(start):
    states, kept = [], []
    for recompute in False, True:
        learner, sampler = start({"train.recompute": recompute})
        kept.append(0)

        def count(tensor):
            kept[-1] += tensor.ndim == 4
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            learner.step(sampler[0])
        states.append(lasting_state(learner))
    torch.testing.assert_close(*states, rtol=0, atol=0)
    assert kept[1] < 0.7 * kept[0]


def test_a_step_that_runs_out_of_memory_is_taken_again_with_recomputing(start):
    (plain, sampler), (short, _) = start(), start()

    def run_out(*_):
        if not short.recomputing:
            raise torch.OutOfMemoryError

    short.objective.network.fcs.register_forward_hook(run_out)
    for learner in plain, short:
        learner.step(sampler[0])
    assert short.recomputing
    torch.testing.assert_close(lasting_state(short), lasting_state(plain), rtol=0, atol=0)


def limit_batches(monkeypatch, most):
    forward = TCFDNet.forward

    def limited(network, clips):
        if sum(map(len, clips.values())) > most:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return forward(network, clips)

    monkeypatch.setattr(TCFDNet, "forward", limited)


def test_training_that_cannot_fit_gets_advice(simulated, tiny_settings, tmp_path, monkeypatch):
    limit_batches(monkeypatch, 2)
    with pytest.raises(TcfdnetError, match=r"ran out of memory.*train\.people"):
        tcfdnet.train("paper-small", simulated, tmp_path, tiny_settings)


def test_embedding_shrinks_its_batches_to_fit(tiny_model_folder, simulated, monkeypatch):
    model, store = tcfdnet.load(tiny_model_folder, engine="reference"), Store(simulated)
    expected = model.embed_packed(store, store.entries[:2], Modality.CAMERA)
    limit_batches(monkeypatch, 4)
    np.testing.assert_allclose(model.embed_packed(store, store.entries[:2], Modality.CAMERA), expected, atol=1e-5)
    limit_batches(monkeypatch, 0)
    with pytest.raises(TcfdnetError, match="--device cpu"):
        model.embed_packed(store, store.entries[:2], Modality.CAMERA)


@pytest.mark.parametrize(
    ("capability", "built", "runs"),
    [
        ((8, 9), ["sm_75", "sm_86"], True),
        ((6, 1), ["sm_75", "sm_86", "compute_120"], False),
        ((12, 0), ["sm_86", "sm_90"], False),
        ((12, 0), ["sm_90", "compute_90"], True),
        ((9, 4), ["gfx942"], True),
    ],
)
def test_a_card_without_kernels_gets_advice(monkeypatch, caplog, capability, built, runs):
    card = {"is_available": True, "device_count": 1, "get_device_name": "Card"}
    for name, value in (card | {"get_device_capability": capability, "get_arch_list": built}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)
    assert choose_device("auto").type == ("cuda" if runs else "cpu")
    assert ("Install a build" in caplog.text) != runs
    if not runs:
        with pytest.raises(TcfdnetError, match="no kernels for the Card"):
            choose_device("cuda")


def test_plain_training_ignores_a_slurm_jobs_other_tasks(start, monkeypatch):
    job = {"NTASKS": "4", "NNODES": "1", "JOB_NAME": "gait", "PROCID": "2", "LOCALID": "2"}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    learner, sampler = start()
    assert (learner.fabric.world_size, learner.fabric.is_global_zero) == (1, True)
    assert learner.step(sampler[0])["finite"] == 1


def test_two_trainings_cannot_share_a_folder(simulated, tiny_settings, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(TcfdnetError, match="Another process is training"):
        tcfdnet.train("paper-small", simulated, tmp_path, tiny_settings, resume=True)
    assert not (tmp_path / "checkpoint.pt").exists()
