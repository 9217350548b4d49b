import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy

import tcfdnet
from tcfdnet import Modality, TcfdnetError
from tcfdnet.config import load_recipe
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Store
from tcfdnet.model.build import build_network
from tcfdnet.model.losses.distillation import distillation_loss
from tcfdnet.scoring.distance import distance
from tcfdnet.training.objective import Objective
from tcfdnet.training.teacher import teacher_embeddings


def test_the_loss_is_the_divergence_of_the_rankings():
    rng = np.random.default_rng(0)
    student, teacher = rng.normal(size=(2, 5, 1, 3)), rng.normal(size=(2, 5, 4, 6))
    ours, theirs = (-(d := distance(*pair)) / d.std(ddof=1) for pair in (student, teacher))
    lines = zip([*theirs, *theirs.T], [*ours, *ours.T], strict=True)
    expected = np.mean([entropy(softmax(target), softmax(guess)) for target, guess in lines])
    assert distillation_loss(*map(torch.tensor, [*student, *teacher])) == pytest.approx(expected, rel=1e-4)
    assert distillation_loss(*map(torch.tensor, [*(7 * teacher), *teacher])) == pytest.approx(0, abs=1e-9)


def test_each_row_is_held_to_the_teachers_view_of_its_own_walk(simulated, tiny_settings, tiny_model):
    """This teacher takes depth images and gives eight parts; the student takes reliefs and gives one."""
    store, recipe = Store(simulated), load_recipe("distil", tiny_settings | {"model.frames": 12})
    sampler, network = Sampler(store, store.entries, recipe), build_network(recipe.model)
    batch, taught = sampler[0], teacher_embeddings(tiny_model, sampler)
    objective = Objective(network, recipe.loss, torch.zeros(len(sampler.subjects), 0), taught)
    clips = dict(zip(Modality, batch.clips, strict=True))
    terms = objective(clips, batch.people, batch.walks)
    theirs = [
        torch.from_numpy(tiny_model.embed_packed(store, [store.entries[row] for row in rows], modality))
        for rows, modality in zip(batch.walks, Modality, strict=True)
    ]
    expected = distillation_loss(*network(clips).embeddings.chunk(2), *theirs)
    torch.testing.assert_close(terms["distillation"], expected, rtol=0.02, atol=0)
    assert terms["distillation"].requires_grad


def test_a_run_records_its_teacher_and_resumes_with_no_other(simulated, tiny_settings, tiny_model_folder, tmp_path):
    settings = tiny_settings | {"model.frames": 12, "train.steps": 2}
    taught = tcfdnet.train("distil", simulated, tmp_path, settings, teacher="shipped")
    assert tcfdnet.load().fingerprint in (taught.model / "card.md").read_text()
    with pytest.raises(TcfdnetError, match="another --teacher"):
        tcfdnet.train("distil", simulated, tmp_path, settings, teacher=tiny_model_folder, resume=True)


@pytest.mark.parametrize(("recipe", "teacher"), [("distil", None), ("small", "shipped")])
def test_a_teacher_and_its_loss_go_together(simulated, tmp_path, recipe, teacher):
    with pytest.raises(TcfdnetError, match="go together"):
        tcfdnet.train(recipe, simulated, tmp_path, teacher=teacher)
