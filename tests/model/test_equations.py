"""Each equation of Section 3 against a version written with loops."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from tcfdnet.data.augment import mirror, patch_exchange, random_patches, random_shifts, shift_rows
from tcfdnet.model.adapter import Adapter
from tcfdnet.model.disentanglement import Disentanglement, TextFeatures
from tcfdnet.model.fusion import CrossAttention, MultiGrainedFusion
from tcfdnet.model.parts import SeparateFCs, SharedPrototypes, horizontal_pyramid_pooling
from tcfdnet.model.stability import StabilityEnhancement
from tcfdnet.model.weighting import SpatialWeighting
from tcfdnet.walk import Modality

DIM, HEIGHT, WIDTH = 8, 4, 3
LOCATIONS = [(y, x) for y in range(HEIGHT) for x in range(WIDTH)]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def maps(seeded):
    return torch.randn(2, DIM, HEIGHT, WIDTH)


def layer_norm(vector):
    return (vector - vector.mean()) / (vector.var(correction=0) + 1e-5).sqrt()


def leaky(vector):
    return torch.where(vector > 0, vector, 0.01 * vector)


def slow_attention(block, tokens, context):
    size, rows = DIM // block.heads, []
    for token in tokens:
        heads = []
        for head in range(block.heads):
            query, key, value = (
                p.weight[head * size : (head + 1) * size] for p in (block.query, block.key, block.value)
            )
            scores = torch.stack([(query @ token) @ (key @ other) / math.sqrt(size) for other in context]).exp()
            heads.append(
                sum(score / scores.sum() * (value @ other) for score, other in zip(scores, context, strict=True))
            )
        rows.append(block.out.weight @ torch.cat(heads))
    return torch.stack(rows)


def test_eq_3_adapter():
    adapter, token = Adapter(5, DIM), torch.randn(5)
    hidden = adapter[1].weight @ layer_norm(token) + adapter[1].bias
    assert_close(adapter(token), adapter[3].weight @ (hidden * (1 + torch.erf(hidden / 2**0.5)) / 2) + adapter[3].bias)


def test_eqs_5_6_cross_attention():
    block, tokens, context = CrossAttention(DIM, 2), torch.randn(1, 3, DIM), torch.randn(1, 5, DIM)
    assert_close(block(tokens, context)[0], slow_attention(block, tokens[0], context[0]))


@pytest.mark.parametrize("residual", [False, True])
def test_eqs_7_to_9_fusion(maps, residual):
    block, tokens = MultiGrainedFusion(DIM, 2, 3, residual), torch.randn(2, 5, DIM)
    g, f, total = tokens[1], torch.stack([maps[1, :, y, x] for y, x in LOCATIONS]), 0
    for layer in range(3):
        new_f = slow_attention(block.update_local[layer], f, g) + residual * f
        if layer < 2:
            g = slow_attention(block.update_global[layer], g, f) + residual * g
        f, total = new_f, total + new_f
    fused = block(tokens, maps)
    for row, (y, x) in zip(total, LOCATIONS, strict=True):
        assert_close(fused[1, :, y, x], block.projection(layer_norm(row)) + residual * maps[1, :, y, x])


def test_eq_10_spatial_weights(maps):
    block = SpatialWeighting(DIM)
    hidden = torch.stack([block.hidden[0].weight[:, :, 0, 0] @ one[:, y, x] for one in maps for y, x in LOCATIONS])
    hidden = leaky((hidden - hidden.mean(0)) / (hidden.var(0, correction=0) + 1e-5).sqrt())
    assert_close(block(maps).flatten(), hidden @ block.score.weight.flatten() + block.score.bias)


@pytest.mark.parametrize(("modality", "rows"), [(Modality.CAMERA, range(6)), (Modality.LIDAR, range(6, 13))])
def test_eqs_13_14_choose_the_closest_texts_of_the_walks_own_modality(modality, rows):
    block, query = TextFeatures((6, 7), 5, DIM, top_k=3, learned=False), torch.randn(DIM)
    texts = [block.adapter(block.features[row]) for row in rows]
    best = sorted(range(len(texts)), key=lambda j: -(query @ texts[j]) / (query.norm() * texts[j].norm()))[:3]
    features, chosen = block(query[None], modality)
    assert chosen[0].tolist() == best
    assert_close(features[0], torch.stack([texts[j] for j in best]))


def test_eqs_15_to_18_specific_features(maps):
    block, texts = Disentanglement(DIM), torch.randn(2, 3, DIM)
    specific, prototypes = block(maps, texts)
    unit = torch.stack([block.to_latent(text) / block.to_latent(text).norm() for text in texts[1]])
    assert_close(prototypes[1], unit)
    pooled = sum(maps[1, :, y, x] for y, x in LOCATIONS) / len(LOCATIONS)
    alpha = 1 / (1 + (-block.gate[2](leaky(block.gate[0](pooled)))).exp())
    for y, x in LOCATIONS:
        omega = (unit @ maps[1, :, y, x] / maps[1, :, y, x].norm()).exp()
        assert_close(specific[1, :, y, x], alpha * block.to_visual(omega / omega.sum() @ unit))


@pytest.mark.parametrize("softmax", [False, True])
def test_eqs_20_to_23_stability(maps, softmax):
    block, padded = StabilityEnhancement(DIM, (HEIGHT, WIDTH), softmax), F.pad(maps[1], (1, 1, 1, 1))
    local = [
        (kernel * padded[:, y : y + 3, x : x + 3]).sum() + bias
        for kernel, bias in zip(block.spatial.weight, block.spatial.bias, strict=True)
        for y in range(0, HEIGHT, 2)
        for x in range(0, WIDTH, 2)
    ]
    summary = F.pad(block.bottleneck[2].weight @ leaky(block.bottleneck[0].weight @ torch.stack(local)), (1, 1))
    raised = torch.stack([summary[c : c + 3] @ block.across_channels.weight.flatten() for c in range(DIM)]).exp()
    beta = raised / (raised.sum() if softmax else 1 + raised)
    assert_close(block(maps)[1], beta[:, None, None] * maps[1])


def test_pooling_and_separate_fcs(maps):
    fcs = SeparateFCs(2, DIM, 5)
    for part in range(2):
        strip = maps[1, :, 2 * part : 2 * part + 2].flatten(1)
        assert_close(
            fcs(horizontal_pyramid_pooling(maps, 2))[1, part], (strip.mean(1) + strip.amax(1)) @ fcs.weight[part]
        )


@pytest.mark.shared
def test_pooling_agrees_with_the_reference(shared):
    reference = {key: torch.from_numpy(value) for key, value in np.load(shared / "reference/losses.npz").items()}
    assert_close(horizontal_pyramid_pooling(reference["hpp_input"], 16), reference["hpp_output"])
    pyramid = torch.cat([horizontal_pyramid_pooling(reference["hpp_input"], strips) for strips in (4, 2, 1)], dim=1)
    assert_close(pyramid, reference["hpp_output_4_2_1"])


def test_shared_prototypes(maps):
    block = SharedPrototypes(2, DIM)
    weights = {place: (block.queries[1] @ maps[0, :, *place]).exp() for place in LOCATIONS}
    assert_close(block(maps)[0, 1], sum(w * maps[0, :, *place] for place, w in weights.items()) / sum(weights.values()))


def test_patch_exchange_swaps_one_rectangle_in_every_frame():
    camera, lidar = torch.rand(2, 3, 1, 64, 64), torch.rand(2, 3, 3, 64, 64)
    new_camera, new_lidar = patch_exchange(camera, lidar, torch.tensor([[5, 20, 30, 41], [0, 0, 0, 0]]))
    expected_camera, expected_lidar = camera.repeat(1, 1, 3, 1, 1), lidar.clone()
    expected_camera[0, ..., 5:20, 30:41], expected_lidar[0, ..., 5:20, 30:41] = (
        x[0, ..., 5:20, 30:41] for x in (lidar, camera)
    )
    assert torch.equal(new_camera, expected_camera)
    assert torch.equal(new_lidar, expected_lidar)


def test_each_clip_is_shifted_whole_by_its_own_pixels():
    shifts = random_shifts(np.random.default_rng(0), 200, 2)
    assert set(map(tuple, shifts.tolist())) == {(down, right) for down in range(-1, 2) for right in range(-2, 3)}
    clips, expected = torch.zeros(2, 200, 2, 3, 8, 8, dtype=torch.uint8)
    clips[..., 4, 3] = 255
    for clip, (down, right) in zip(expected, shifts, strict=True):
        clip[..., 4 + down, 3 + right] = 255
    assert torch.equal(shift_rows(clips, shifts), expected)


def test_patches_lie_within_the_image():
    patches = random_patches(np.random.default_rng(0), 2000)
    assert (patches.min(), patches.max()) == (0, 64)


def test_mirroring_keeps_the_middle_column():
    assert mirror(torch.arange(64)[None, None])[0, 0, 31:34].tolist() == [33, 32, 31]
