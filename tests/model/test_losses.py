import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from tcfdnet.model.losses.disentanglement import alignment_loss, hsic_loss, orthogonality_loss
from tcfdnet.model.losses.identity import (
    BNNeck,
    contrastive_loss,
    cross_entropy_loss,
    cross_modal_triplet_loss,
    triplet_loss,
)

seeds = st.integers(0, 1000)
LABELS = torch.tensor([0, 0, 1, 1, 2])
SAME = LABELS[:, None] == LABELS


def pair(seed, *shape):
    return torch.randn(2, *shape, generator=torch.Generator().manual_seed(seed))


def cosine(a, b):
    return (a * b).sum() / (a.norm() * b.norm())


def slow_triplet(anchors, others):
    by_part = []
    for part in range(anchors.shape[1]):
        terms = [
            (anchors[a, part] - others[p, part]).norm() - (anchors[a, part] - others[n, part]).norm() + 0.2
            for a, p, n in itertools.product(range(5), repeat=3)
            if LABELS[a] == LABELS[p] != LABELS[n]
        ]
        by_part.append(np.mean([term for term in terms if term > 0]))
    return np.mean(by_part)


@pytest.mark.shared
def test_losses_agree_with_the_reference(shared):
    known = {key: torch.from_numpy(value) for key, value in np.load(shared / "reference/losses.npz").items()}
    embeddings, labels = known["embeddings"], known["labels"].long()
    same, neck = labels[:, None] == labels, BNNeck(4, 8, 11)
    neck.weight.data = known["bnneck_weight"]
    for ours, name in (
        (triplet_loss(embeddings, embeddings, same, 0.2), "triplet_per_part"),
        (triplet_loss(embeddings, known["embeddings_other"], same, 0.2), "triplet_cross_per_part"),
        (cross_entropy_loss(known["logits"], labels), "cross_entropy"),
        (neck(embeddings), "bnneck_logits"),
    ):
        assert_close(ours, known[name], atol=1e-5, rtol=1e-5, check_dtype=False)


@given(seeds)
def test_cross_modal_triplet(seed):
    camera, lidar = pair(seed, 5, 2, 3)
    expected = (slow_triplet(camera, lidar) + slow_triplet(lidar, camera)) / 2
    assert cross_modal_triplet_loss(camera, lidar, SAME, 0.2) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("same", [torch.ones(5, 5, dtype=bool), torch.zeros(5, 5, dtype=bool)])
@pytest.mark.parametrize("loss", [cross_modal_triplet_loss, contrastive_loss])
def test_a_batch_with_no_valid_triplet_costs_nothing(same, loss):
    embeddings = torch.ones(5, 2, 3, requires_grad=True)
    value = loss(embeddings, embeddings, same, 0.2)
    value.backward()
    assert value == 0
    assert embeddings.grad.isfinite().all()


@given(seeds)
def test_cross_entropy(seed):
    logits = pair(seed, 5, 2, 3)[0].tanh()
    terms = [
        -(0.9 * (label == c) + 0.1 / 3) * (16 * part[c] - (16 * part).exp().sum().log())
        for row, label in zip(logits, LABELS, strict=True)
        for part in row
        for c in range(3)
    ]
    assert_close(cross_entropy_loss(logits, LABELS), sum(terms) / 10)


@given(seeds)
def test_contrastive(seed):
    camera, lidar = pair(seed, 5, 2, 3)
    terms = []
    for (anchors, others), (a, p) in itertools.product([(camera, lidar), (lidar, camera)], SAME.nonzero()):
        raised = torch.stack([cosine(anchors[a], other) / 0.5 for other in others]).exp()
        terms.append(-(raised[p] / (raised[p] + raised[~SAME[a]].sum())).log())
    assert_close(contrastive_loss(camera, lidar, SAME, 0.5), sum(terms) / len(terms))


@given(seeds)
def test_eq_24_alignment(seed):
    specific, texts = pair(seed, 4, 6, 2, 3)[0], pair(seed + 1, 4, 5, 6)[0]
    cosines = [cosine(one.sum((1, 2)) / 6, sum(chosen) / 5) for one, chosen in zip(specific, texts, strict=True)]
    assert_close(alignment_loss(specific, texts), 1 - sum(cosines) / 4)


@given(seeds, st.booleans())
def test_eq_25_orthogonality(seed, squared):
    shared, specific = pair(seed, 4, 6, 2, 3)
    expected = sum(cosine(a, b) ** (2 if squared else 1) for a, b in zip(shared, specific, strict=True)) / 4
    assert_close(orthogonality_loss(shared, specific, squared), expected)


@given(seeds, st.booleans())
def test_eq_26_hsic(seed, unit_length):
    shared, specific = pair(seed, 4, 6, 2, 3)
    centring = torch.eye(4) - 1 / 4
    kernel = cosine if unit_length else lambda a, b: (a * b).sum()
    k, m = (centring @ torch.tensor([[kernel(a, b) for a in x] for b in x]) @ centring for x in (shared, specific))
    assert_close(hsic_loss(shared, specific, unit_length), (k @ m).trace() / 9, rtol=1e-4, atol=1e-6)
