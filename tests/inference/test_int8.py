import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import tcfdnet
from tcfdnet.data.store import Store
from tcfdnet.inference import engines
from tcfdnet.inference.hardware import has_fast_int8
from tcfdnet.inference.int8 import Int8Conv, Int8Linear, _quantise_rows

pytestmark = pytest.mark.skipif(not has_fast_int8(torch.device("cpu")), reason="needs an x86 CPU with AVX2")


def relative_errors(ours, exact):
    return (ours - exact).flatten(1).norm(dim=1) / exact.flatten(1).norm(dim=1)


@given(st.integers(0, 1000), st.sampled_from([0, 128]))
def test_quantised_rows_are_within_half_a_step(seed, zero):
    rng = np.random.default_rng(seed)
    rows = (rng.normal(size=(4, 37)) * [[0], [1e-3], [1], [1e4]]).astype(np.float32)
    rows = rows if zero else np.abs(rows)
    integers, steps = _quantise_rows(rows, zero)
    assert (np.abs((integers.astype(int) - zero) * steps[:, None] - rows) <= 0.501 * steps[:, None]).all()
    assert steps[1:] == pytest.approx(np.abs(rows[1:]).max(axis=1) / (255 - zero))


@torch.no_grad()
def test_a_large_row_does_not_coarsen_its_neighbours():
    torch.manual_seed(0)
    linear, conv, sizes = nn.Linear(256, 128), nn.Conv2d(32, 64, 3, 2, 1), torch.tensor([1.0, 1000.0])
    tokens, maps = torch.randn(2, 5, 256) * sizes[:, None, None], torch.rand(2, 32, 9, 7) * sizes[:, None, None, None]
    assert relative_errors(Int8Linear(linear)(tokens), linear(tokens)).max() < 0.02
    assert relative_errors(Int8Conv(conv)(maps), conv(maps)).max() < 0.02


@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_wide_network_keeps_its_embeddings(simulated, tiny_settings, tmp_path, monkeypatch, bfloat16):
    monkeypatch.setattr(engines, "has_native_bfloat16", lambda device: bfloat16)
    settings = {"model.widths": [8, 16, 64, 256], "model.neutral_start": False, "train.steps": 2}
    folder = tcfdnet.train("paper-small", simulated, tmp_path, tiny_settings | settings).model
    store, tuned, reference = Store(simulated), tcfdnet.load(folder), tcfdnet.load(folder, engine="reference")
    assert any(isinstance(module, Int8Conv) for module in tuned.engine.network.modules())
    ours, exact = (
        torch.tensor(model.embed_packed(store, store.entries[:3], tcfdnet.Modality.LIDAR)).flatten(1)
        for model in (tuned, reference)
    )
    assert torch.cosine_similarity(ours, exact).min() > 0.995
