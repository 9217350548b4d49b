import numpy as np
import pytest

import tcfdnet
from tcfdnet.gallery import misfits


@pytest.mark.parametrize(("walks", "people", "group"), [(6, 3, 2), (40, 40, 4), (300, 100, 16), (300, 10, 16)])
def test_screening_loses_no_misfit(monkeypatch, walks, people, group):
    model, rng = tcfdnet.load(), np.random.default_rng(0)
    owners = rng.integers(people, size=walks)
    noise = rng.uniform(0.1, 1, (walks, 1, 1)) * rng.standard_normal((walks, *model.shape))
    vectors = (rng.standard_normal((people, *model.shape))[owners] + noise).astype(np.float32)
    owners[::5], vectors[1] = (owners[::5] + 1) % people, vectors[0]
    filed = [
        misfits.Filed(tcfdnet.Modality.CAMERA, np.arange(walks), vectors, owners, dict.fromkeys(range(people), ""))
    ]
    monkeypatch.setattr(misfits, "GROUP", group)
    screened = misfits.misfits(model, filed)
    monkeypatch.setattr(misfits, "_suspects", lambda *_: np.arange(walks))
    assert screened == misfits.misfits(model, filed) != []
