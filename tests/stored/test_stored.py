"""Files written at format version 1 must open in every later release. Never regenerate the archive."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tcfdnet
from tcfdnet.data.store import Store
from tcfdnet.preprocess import Rendition, render


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("version-1.zip"), tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["paper", "plus"])
def test_a_model_gives_the_embeddings_that_it_gave(old, name):
    model, store = tcfdnet.load(old / name / "model", engine="reference"), Store(old / "packed")
    embeddings = np.stack([model.embed_packed(store, store.entries, modality) for modality in tcfdnet.Modality])
    assert embeddings == pytest.approx(np.load(old / "expected.npz")[name], abs=1e-3)


@pytest.mark.parametrize("kind", [Rendition.DEPTH, Rendition.RELIEF])
def test_packed_clouds_still_render_to_the_packed_frames(old, kind):
    store = Store(old / "packed")
    for entry in store.entries:
        assert np.abs(render(store.clouds(entry), kind).astype(int) - store.frames(entry, kind)).mean() < 0.05


@pytest.mark.parametrize("name", ["paper", "plus"])
def test_a_checkpoint_resumes(old, name, caplog):
    caplog.set_level("INFO", "tcfdnet")
    settings = {"train.steps": 3, "train.checkpoint_every": 1}
    tcfdnet.train(old / f"{name}.toml", old / "packed", old / name, settings, resume=True)
    assert [line[:11] for line in caplog.messages if line.startswith("Step")] == ["Step 3 of 3"]


def test_a_run_resumes_under_a_changed_recipe_with_the_settings_that_the_refusal_lists(old):
    with pytest.raises(tcfdnet.TcfdnetError, match="muon_blocks") as refusal:
        tcfdnet.train("plus", old / "packed", old / "plus", resume=True)
    listed = str(refusal.value).partition("started with ")[2].partition(". Resume")[0].split(", ")
    assert tcfdnet.train("plus", old / "packed", old / "plus", [*listed, "train.steps=3"], resume=True).steps == 3


@pytest.mark.parametrize("file", ["packed/store.json", "plus/run.json"])
def test_a_newer_version_is_refused(old, file):
    (old / file).write_text(json.dumps({"version": 99}))
    with pytest.raises(tcfdnet.TcfdnetError, match="Upgrade tcfdnet"):
        tcfdnet.train(old / "plus.toml", old / "packed", old / "plus", resume=True)
