import pytest
import torch
from torch.testing import assert_close

from tcfdnet import TcfdnetError
from tcfdnet.config import load_recipe
from tcfdnet.model.build import build_network
from tcfdnet.model.parts import horizontal_pyramid_pooling
from tcfdnet.training.objective import Objective
from tcfdnet.walk import Modality

PEOPLE = torch.tensor([[0, 0, 1, 1]] * 2)
NO_VIT = {"model.vit": False, "model.mf": False}
VARIANTS = {
    "whole": {},
    "no dictionary": {"model.text": "learned"},
    "ViT alone": {"model.resnet": False, "model.mf": False, "model.sw": False},
    "ResNet and SW": NO_VIT,
    "ResNet alone": NO_VIT | {"model.sw": False},
    "no MF": {"model.mf": False},
    "no FSE": {"model.fse": False},
    "no TFD or FSE": {"model.tfd": False, "model.fse": False},
    "as printed": {"model.mf_residual": False, "model.neutral_start": False, "model.fse_gate": "softmax"},
    "stances": {"model.stance_window": 2, "model.frames": 4, "model.merged_dim": 4, "loss.contrastive": 1},
    "learned stances": {"model.stance_window": 4, "model.frames": 8, "model.learned_stances": 2, "model.rhythm": True},
    "prototypes": {"model.prototypes": 3},
}


@pytest.fixture
def make(tiny_settings):
    def make(settings):
        torch.manual_seed(0)
        recipe = load_recipe("paper-small", tiny_settings | settings)
        frames = recipe.model.frames
        clips = {
            m: torch.randint(256, (4, frames, c, 64, 64), dtype=torch.uint8)
            for m, c in zip(Modality, (1, 3), strict=True)
        }
        return Objective(build_network(recipe.model), recipe.loss, torch.zeros(2, 0)), clips

    return make


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_trainable_parameter_gets_a_gradient_and_the_towers_get_none(make, variant):
    objective, clips = make(VARIANTS[variant])
    optimizer = torch.optim.Adam(objective.parameters(), 1e-2)
    # Projections that start at zero hold back the gradient for three steps.
    for _ in range(4):
        optimizer.zero_grad()
        objective(clips, PEOPLE, PEOPLE)["loss"].backward()
        optimizer.step()
    for name, parameter in objective.named_parameters():
        frozen = ".tower." in name or (name.endswith("texts.features") and variant != "no dictionary")
        assert parameter.grad is None if frozen else parameter.grad.abs().max() > 0, name
    assert objective.network(clips).embeddings.shape == (8, *objective.network.config.embedding_shape)


def test_blocks_are_wired_as_in_eqs_2_to_4_11_and_19(make):
    objective, clips = make(VARIANTS["as printed"])
    net, clip = objective.network.eval(), clips[Modality.LIDAR][0]
    frames = [frame[None] / 255 for frame in clip]
    tokens = torch.maximum(*(net.adapter(net.tower(frame)) for frame in frames))
    fused = net.mf(tokens, torch.maximum(*(net.resnet({Modality.LIDAR: frame[..., 12:52]}) for frame in frames)))
    weighted = net.sw(fused) * fused
    specific = net.tfd(weighted, net.texts(tokens[:, 0], Modality.LIDAR)[0])[0]
    expected = net.fcs(horizontal_pyramid_pooling(net.fse(weighted - specific), 8))
    assert_close(net(clips).embeddings[4:5], expected)


def test_eq_27_weighs_the_terms(make):
    objective, clips = make({})
    t = objective(clips, PEOPLE, PEOPLE)
    assert_close(t["loss"], t["triplet"] + t["cross_entropy"] + 0.5 * t["align"] + 0.1 * (t["ortho"] + t["hsic"]))


def test_a_neutral_start_is_the_resnet(make):
    objective, clips = make({"model.tfd": False, "model.fse": False})
    net = objective.network.eval()
    frames = clips[Modality.LIDAR][0, :, :, :, 12:52] / 255
    assert_close(net(clips).shared[4], net.resnet({Modality.LIDAR: frames}).amax(0))


def test_controls_replace_the_text_features(make):
    real, swapped, random = (
        make({"model.text": text})[0].network.texts for text in ("dictionary", "swapped", "random")
    )
    assert torch.equal(swapped.features[swapped.rows[Modality.CAMERA]], real.features[real.rows[Modality.LIDAR]])
    assert torch.cosine_similarity(random.features, real.features).abs().max() < 0.3


def test_plus_works_at_the_papers_size():
    recipe = load_recipe("plus-large", {"model.tower": "tiny"})
    clips = {Modality.LIDAR: torch.randint(256, (1, recipe.model.frames, 3, 64, 64), dtype=torch.uint8)}
    embeddings = build_network(recipe.model).eval()(clips).embeddings
    assert (embeddings.shape, embeddings.norm().item()) == ((1, 1, 256), pytest.approx(1))


def test_top_k_cannot_exceed_the_dictionary(make):
    with pytest.raises(TcfdnetError, match="only 128 descriptions"):
        make({"model.top_k": 129})
