import json
import shutil

import msgspec
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import tcfdnet
from tcfdnet import Modality, TcfdnetError
from tcfdnet.bundle import load_bundle, save_bundle
from tcfdnet.config import ModelConfig
from tcfdnet.data.store import Store
from tcfdnet.inference import fingerprint, folder
from tcfdnet.inference.folder import read_model, write_model
from tcfdnet.inference.provenance import Provenance, TrainedSubjects
from tcfdnet.shipped import SHIPPED, find_shipped, shipped_models

FIRST_SHIPPED = "cf70e7201b29e33f"


def written(path, config=None, weight=1.0, cohort=0.5, provenance=None):
    path.mkdir()
    blueprint = msgspec.json.encode({"config": config or ModelConfig()})
    weights = {"a": np.full((2, 3), weight, np.float32), "count": np.array(3)}
    return write_model(
        path, blueprint, provenance or Provenance(), weights, {Modality.LIDAR: np.full((4, 1, 2), cohort)}
    )


@pytest.fixture(params=["format 1", "format 2"])
def model(request, tmp_path):
    if request.param == "format 1":
        return shutil.copytree(find_shipped(FIRST_SHIPPED), tmp_path / "model")
    written(tmp_path / "model")
    return tmp_path / "model"


def edit_description(model, change):
    description = json.loads((model / "model.json").read_bytes())
    change(description)
    (model / "model.json").write_bytes(msgspec.json.encode(description))


def edit_tensor(model, choose):
    path = model / "weights.safetensors"
    tensors, seals = load_file(path), safe_open(path, "np").metadata()
    tensors[next(filter(choose, sorted(tensors)))].flat[0] += 1
    save_file(tensors, path, seals)


def test_an_edited_setting_is_refused(model):
    edit_description(model, lambda description: None)
    read_model(model)
    edit_description(model, lambda description: description["blueprint"]["config"].update(fse_gate="softmax"))
    with pytest.raises(TcfdnetError, match="does not match its fingerprint"):
        tcfdnet.load(model)


def test_an_edited_weight_is_refused(model):
    edit_tensor(model, lambda name: name.startswith("a"))
    with pytest.raises(TcfdnetError, match="does not match its fingerprint"):
        tcfdnet.load(model)


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: edit_tensor(model, lambda name: name.startswith("cohort")),
        lambda model: edit_description(model, lambda d: d["provenance"].update(simulated=False)),
        lambda model: edit_description(model, lambda d: d["renditions"].update(depth=2)),
        lambda model: edit_description(model, lambda d: d.update(version=1)),
    ],
)
def test_every_other_edit_is_refused(edit, tmp_path):
    written(tmp_path / "model")
    edit(tmp_path / "model")
    with pytest.raises(TcfdnetError, match="does not match its fingerprint"):
        read_model(tmp_path / "model")


def test_white_space_is_no_edit(model):
    before, path = read_model(model).fingerprint, model / "model.json"
    path.write_bytes(msgspec.json.format(path.read_bytes(), indent=4).replace(b"\n", b"\r\n"))
    assert read_model(model).fingerprint == before


def test_a_setting_added_by_a_later_release_changes_no_fingerprint(model, monkeypatch):
    before = read_model(model).fingerprint
    later = msgspec.defstruct("Later", [("novelty", int, 7)], bases=(ModelConfig,), frozen=True)
    monkeypatch.setattr(folder, "_Blueprint", msgspec.defstruct("Blueprint", [("config", later)]))
    assert (read_model(model).fingerprint, read_model(model).config.novelty) == (before, 7)


def test_the_fingerprint_follows_what_an_embedding_depends_on_and_nothing_else(tmp_path, monkeypatch):
    plain = written(tmp_path / "plain")
    assert written(tmp_path / "same", cohort=0.25, provenance=Provenance(steps=9)) == plain
    others = [written(tmp_path / "weight", weight=2.0), written(tmp_path / "setting", ModelConfig(fse_gate="softmax"))]
    monkeypatch.setitem(fingerprint.RENDITION_VERSIONS, "relief", 2)
    assert written(tmp_path / "unused rendition") == plain
    monkeypatch.setitem(fingerprint.RENDITION_VERSIONS, "depth", 2)
    assert len({plain, *others, written(tmp_path / "rendition")}) == 4


def test_a_model_is_never_shown_another_version_of_its_input(model, monkeypatch):
    monkeypatch.setitem(fingerprint.RENDITION_VERSIONS, "silhouette", 2)
    with pytest.raises(TcfdnetError, match="learned from version 1 of the silhouette input"):
        read_model(model)


def test_a_model_knows_its_training_people_without_their_names(tmp_path):
    names, stored = ["Ada Lovelace", "Zoë Smith"], []
    for path in tmp_path / "one", tmp_path / "other":
        written(path, provenance=Provenance(subjects=names))
        assert not any(b"Lovelace" in file.read_bytes() for file in path.iterdir())
        stored.append(read_model(path).provenance)
    assert set(stored[0].subjects).isdisjoint(stored[1].subjects)
    for provenance in *stored, stored[0].without_names(), Provenance(subjects=names):
        assert [name for name in [*names, "Ada"] if name in TrainedSubjects(provenance)] == names


def test_every_shipped_model_is_found_by_its_fingerprint():
    assert {FIRST_SHIPPED, SHIPPED.name} <= shipped_models().keys()
    for name in shipped_models():
        assert read_model(find_shipped(name)).fingerprint == name
    assert find_shipped("..") is None


def test_a_recognizer_knows_its_folder_and_whether_it_is_the_default():
    default = tcfdnet.load()
    chosen = default.load_another(SHIPPED)
    assert (default.folder, default.is_default) == (SHIPPED.resolve(), True)
    assert (chosen.folder, chosen.is_default) == (SHIPPED.resolve(), False)


def test_a_model_stored_in_half_precision_is_half_the_size_and_embeds_alike(tiny_model_folder, simulated, tmp_path):
    save_bundle(load_bundle(tiny_model_folder), tmp_path / "half", "", half=True)
    folders, store = (tiny_model_folder, tmp_path / "half"), Store(simulated)
    whole, half = ((own / "weights.safetensors").stat().st_size for own in folders)
    assert half < 0.6 * whole
    models = [tcfdnet.load(own, engine="onnx") for own in folders]
    expected, found = (model.embed_packed(store, store.entries[:3], Modality.LIDAR) for model in models)
    assert 0 < np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)


def test_the_word_shipped_names_the_shipped_model_unless_a_model_here_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read_model("shipped").fingerprint == SHIPPED.name
    assert written(tmp_path / "shipped") == read_model("shipped").fingerprint
