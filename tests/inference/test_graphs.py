import shutil
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from onnx import helper

import tcfdnet
from tcfdnet import Modality, TcfdnetError, bundle
from tcfdnet.bundle import Bundle, save_bundle
from tcfdnet.config import ModelConfig
from tcfdnet.data.store import Store
from tcfdnet.inference import choice
from tcfdnet.inference.folder import read_model
from tcfdnet.inference.graphs import write_graphs
from tcfdnet.inference.runtime import OnnxEngine, open_session
from tcfdnet.model.build import build_network
from tcfdnet.model.network import TCFDNet
from tcfdnet.shipped import SHIPPED, shipped_models
from tcfdnet.simulate import Population, Rig, simulate_walk
from tcfdnet.training import tracing
from tcfdnet.training.equivalents import Equivalents

BARE = ModelConfig(frames=2, vit=False, mf=False, sw=False, tfd=False, fse=False, widths=(4, 4, 4, 4), part_dim=4)


@pytest.fixture(scope="module")
def walks():
    return simulate_walk(Population(5).person(0), "00-nm", "045", np.random.default_rng(0), Rig(seconds=3))


@pytest.fixture
def copy(tiny_model_folder, tmp_path):
    return shutil.copytree(tiny_model_folder, tmp_path / "model")


@pytest.fixture
def untraced(monkeypatch):
    monkeypatch.setattr(bundle, "_traced", {})


def assert_graphs_agree(folder, walks):
    ours, reference = (tcfdnet.load(folder, "cpu", engine).embed(walks) for engine in ("onnx", "reference"))
    assert np.linalg.norm(ours - reference) < 1e-3 * np.linalg.norm(reference)


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_model_has_graphs_that_hold_no_weights_or_paths(name, walks):
    folder = shipped_models()[name]
    assert_graphs_agree(folder, walks)
    assert sum(file.stat().st_size for file in folder.iterdir()) < 10**7
    for graph in folder.glob("*.onnx"):
        assert graph.stat().st_size < (folder / "weights.safetensors").stat().st_size / 10
        assert b".py" not in graph.read_bytes()


@pytest.mark.parametrize("name", ["paper", "plus"])
def test_a_format_1_model_gains_graphs_and_keeps_its_fingerprint(name, walks, run_cli, tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/version-1.zip", tmp_path)
    folder = tmp_path / name / "model"
    before = tcfdnet.load(folder).fingerprint
    monkeypatch.setattr(choice, "find_spec", lambda name: None)
    with pytest.raises(TcfdnetError, match=f"tcfdnet add-graphs {folder}"):
        tcfdnet.load(folder)
    assert run_cli("add-graphs", folder)[0] == 0
    assert tcfdnet.load(folder).fingerprint == before
    assert_graphs_agree(folder, walks)


def test_graphs_traced_from_equal_weights_serve_unequal_ones(walks, tmp_path, untraced):
    network = build_network(BARE)
    save_bundle(Bundle(network), tmp_path / "new", "")
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    save_bundle(Bundle(network), tmp_path / "trained", "")
    assert_graphs_agree(tmp_path / "trained", walks)


def test_a_network_that_the_quick_exporter_gets_wrong_goes_to_the_other(monkeypatch):
    embed = TCFDNet.embed
    # Tracing fixes this factor at the example's two clips, while `torch.export` leaves it free.
    monkeypatch.setattr(TCFDNet, "embed", lambda *given: embed(*given) * torch.sym_float(given[1].shape[0]))
    embedder = tracing.Embedder(build_network(BARE).eval(), Modality.CAMERA)
    with pytest.raises(TcfdnetError, match="does not give the network's embeddings"):
        tracing._checked(tracing._export(embedder, dynamo=False), embedder)
    graph = tracing.trace(embedder).SerializeToString()
    assert b".py" not in graph


def test_a_model_of_one_sensor_has_one_graph(walks, simulated, tmp_path):
    save_bundle(Bundle(build_network(msgspec.structs.replace(BARE, sensors="lidar"))), tmp_path / "model", "")
    assert [graph.name for graph in tmp_path.glob("model/*.onnx")] == ["lidar.onnx"]
    assert_graphs_agree(tmp_path / "model", walks[1:])
    store = Store(simulated)
    with pytest.raises(TcfdnetError, match="lidar walks alone"):
        tcfdnet.load(tmp_path / "model").embed_packed(store, store.entries, Modality.CAMERA)


def test_a_failed_export_loses_no_model(tmp_path, monkeypatch, caplog, untraced):
    monkeypatch.setattr(tracing, "_export", lambda *_, **__: 1 / 0)
    save_bundle(Bundle(build_network(BARE)), tmp_path / "model", "")
    assert "tcfdnet add-graphs" in caplog.text
    assert tcfdnet.load(tmp_path / "model").config == BARE


@pytest.mark.parametrize(
    "operation",
    [
        lambda x: x.mT,
        lambda x: x.unflatten(-2, (2, -1)),
        lambda x: x.flip(-1),
        lambda x: x.flip(3),
        lambda x: x.flip(2),
        lambda x: F.avg_pool2d(x, 4),
        lambda x: F.avg_pool2d(x, 3),
        lambda x: F.avg_pool2d(x, 4, stride=2),
    ],
)
def test_equivalents_give_the_same_result(operation):
    maps = torch.rand(2, 3, 8, 12)
    with Equivalents():
        found = operation(maps)
    torch.testing.assert_close(found, operation(maps))


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: shutil.copy(folder / "camera.onnx", folder / "lidar.onnx"),
        lambda folder: (folder / "lidar.onnx").write_bytes((folder / "lidar.onnx").read_bytes()[:-9]),
        lambda folder: (folder / "lidar.onnx").unlink(),
        lambda folder: [shutil.copy(SHIPPED / name, folder) for name in ("camera.onnx", "lidar.onnx", "graphs.json")],
    ],
)
def test_a_changed_graph_is_refused_until_it_is_written_again(copy, damage, run_cli):
    damage(copy)
    with pytest.raises(TcfdnetError, match="add-graphs"):
        tcfdnet.load(copy)
    assert run_cli("add-graphs", copy)[0] == 0
    tcfdnet.load(copy, engine="onnx")


def graph_reading(location, place):
    """Its output is the four bytes at `location`, which it names in one of three places."""
    tensor = onnx.TensorProto(name="read", data_type=onnx.TensorProto.UINT8, dims=[4], data_location="EXTERNAL")
    tensor.external_data.add(key="location", value=location)

    def graph(node, initializers=()):
        output = helper.make_tensor_value_info(node.output[0], onnx.TensorProto.UINT8, [4])
        return helper.make_graph([node], "graph", [], [output], initializers)

    whole = plain = graph(helper.make_node("Identity", ["read"], ["out"]), [tensor])
    if place == "constant":
        whole = graph(helper.make_node("Constant", [], ["out"], value=tensor))
    if place == "branch":
        choose = helper.make_node("If", ["yes"], ["chosen"], then_branch=plain, else_branch=plain)
        whole = graph(choose, [onnx.numpy_helper.from_array(np.array(True), "yes")])
    return helper.make_model(whole, opset_imports=[helper.make_opsetid("", 20)], ir_version=10).SerializeToString()


def test_a_graph_reads_the_weights_that_it_is_given():
    session = open_session(graph_reading("weight", "initializer"), {"weight": np.arange(4, dtype=np.uint8)})
    assert session.run(None, {})[0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("place", ["initializer", "constant", "branch"])
@pytest.mark.parametrize("location", ["note.txt", "{folder}/note.txt", "../..{folder}/note.txt"])
def test_a_graph_reads_no_file(copy, monkeypatch, location, place):
    (copy / "note.txt").write_text("note")
    monkeypatch.chdir(copy)
    write_graphs(read_model(copy), dict.fromkeys(Modality, graph_reading(location.format(folder=copy), place)))
    with pytest.raises(TcfdnetError, match="cannot be run"):
        tcfdnet.load(copy, engine="onnx").engine(np.zeros(1), Modality.CAMERA)


def test_pytorch_is_chosen_only_where_it_may_win(monkeypatch):
    for has_gpu, device, by_graph in (False, "auto", True), (True, "cpu", True), (True, "auto", False):
        monkeypatch.setattr(choice, "_may_have_a_gpu", lambda has_gpu=has_gpu: has_gpu)
        assert isinstance(tcfdnet.load(device=device).engine, OnnxEngine) == by_graph
    with pytest.raises(TcfdnetError, match="CPU only"):
        tcfdnet.load(device="cuda", engine="onnx")
