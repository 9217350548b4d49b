import json
from dataclasses import dataclass

import msgspec
import numpy as np
import pytest
from prepare import released

from tcfdnet import TcfdnetError, evaluate, prepare
from tcfdnet.config import ModelConfig
from tcfdnet.data.store import Store, write_manifest
from tcfdnet.evaluation.published import BENCHMARKS, Benchmark
from tcfdnet.preprocess import Rendition


@dataclass
class OutlineModel:
    """Embeds a walk as its mean outline."""

    config = ModelConfig()
    trained_on: str = ""
    trained_subjects: tuple = ()
    metric, simulated, fingerprint = "cosine", False, "outline"

    def embed_packed(self, store, entries, modality):
        kind = Rendition.SILHOUETTE if modality == "camera" else Rendition.DEPTH
        return np.stack([store.frames(entry, kind).any(axis=1).mean(axis=0).reshape(4, -1) for entry in entries])


@pytest.fixture(scope="module")
def sustech1k(tmp_path_factory):
    root = tmp_path_factory.mktemp("sustech1k")
    released.write_sustech1k(root / "source")
    next((root / "source/0003/01-nm").rglob("14-*")).write_bytes(b"")
    prepare(root / "source", root / "packed", split=released.write_split(root / "split.json"))
    return root


@pytest.fixture
def archive(tmp_path):
    def save(**changes):
        arrays = {"subject": list("aabb"), "condition": ["00-nm", "01-nm"] * 2, "view": list("xyxy")}
        arrays |= {"camera": [[0.0], [0.1], [1], [0.4]], "lidar": [[0.0], [0.2], [1], [0.9]]} | changes
        np.savez(tmp_path / "embeddings.npz", **{key: value for key, value in arrays.items() if value is not None})
        return tmp_path / "embeddings.npz"

    return save


def test_packed_or_not_the_figures_are_the_same_and_the_bad_file_is_reported(sustech1k):
    packed = evaluate(sustech1k / "packed", OutlineModel())
    unpacked = evaluate(sustech1k / "source", OutlineModel(), split=sustech1k / "split.json")
    assert (packed["protocol"], packed["metric"], packed["people"]) == ("sustech1k", "cosine", 2)
    assert [figures["Overall"]["probes"] for figures in packed["results"].values()] == [3, 4]
    assert (unpacked["results"], unpacked["open_set"]) == (packed["results"], packed["open_set"])
    assert ["Sils_aligned.pkl: the file is empty" in problem for problem in unpacked["problems"]] == [True]


@pytest.mark.parametrize("form", ["packed", "source"])
def test_testing_on_training_people_is_said(sustech1k, form):
    model = OutlineModel(Store(sustech1k / "packed").identity, ("0002", "0003"))
    notes = evaluate(sustech1k / form, model, split=sustech1k / "split.json")["notes"]
    assert notes[0].startswith("The model was trained on 1 of the 2 people tested")


def test_published_rows_stand_only_beside_the_real_dataset(sustech1k, tmp_path, monkeypatch):
    packed = tmp_path / "packed"
    prepare(sustech1k / "source", packed, split=sustech1k / "split.json")
    assert evaluate(packed, OutlineModel())["published"] == {}
    monkeypatch.setitem(BENCHMARKS, "sustech1k", Benchmark("SUSTech1K", 4, 2, 8))
    rows = {row["method"]: row["results"] for row in evaluate(packed, OutlineModel())["published"]["lidar_to_camera"]}
    assert (rows["TCFDNet"]["Overall"], rows["TCFDNet"]["Night"]) == ({"rank1": 61.7, "rank5": 82.5}, {"rank1": 11.1})

    write_manifest(packed, msgspec.structs.replace(Store(packed).manifest, simulated=True))
    document = evaluate(packed, OutlineModel(), published=True)
    assert document["published"] == {}
    assert "simulated" in document["notes"][0]


def test_the_command_prints_the_protocol_gallery_and_chance(archive, run_cli):
    status, stdout, _ = run_cli("evaluate", archive())
    assert status == 0
    assert "walks, euclidean distance" in stdout
    assert "Gallery: 2 walks of 2 people" in stdout
    assert "Overall 2 50.0 0.0-100.0 100.0 100.0 75.0 75.0 50.00" in " ".join(stdout.split())
    results = json.loads(run_cli("evaluate", archive(), "--json", "--direction", "all")[1])["results"]
    assert [figures["Overall"]["rank1"] for figures in results.values()] == [50, 100, 50, 100]


def test_one_sensor_is_scored_against_itself(archive):
    assert list(evaluate(archive(camera=None))["results"]) == ["lidar_to_lidar"]


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"condition": ["01-nm"] * 4}, [], "The gallery is empty"),
        ({"view": None}, [], "but has: subject, condition, camera, lidar"),
        ({"view": ["x"]}, [], "view has shape (1,)"),
        ({"view": np.array([{}] * 4)}, [], "embeddings.npz"),
        ({"lidar": np.ones((4, 3))}, [], "must share one"),
        ({"role": ["query"] * 4}, [], '"probe" or "gallery"'),
        ({}, ["--protocol", "casia"], "not 'casia'"),
        ({}, ["--metric", "l1"], "not 'l1'"),
        ({}, ["--fpir", "5"], "such as 0.01"),
        ({}, ["--gallery", "listed"], "GALLERY_SET"),
        ({}, ["--model", "run"], "no model applies"),
    ],
)
def test_bad_input_exits_2_with_its_cause(archive, run_cli, changes, options, cause):
    status, stdout, stderr = run_cli("evaluate", archive(**changes), *options)
    assert (status, stdout) == (2, "")
    assert cause in stderr


def test_an_output_that_exists_and_a_split_without_test_people_are_refused(archive, tmp_path):
    with pytest.raises(TcfdnetError, match="already exists"):
        evaluate(archive(), csv=archive())
    with pytest.raises(TcfdnetError, match="TEST_SET matches no one"):
        evaluate(archive(), split=released.write_split(tmp_path / "split.json"))


@pytest.mark.shared
def test_the_reference_archive_brings_its_own_protocol_and_both_galleries(shared):
    path = shared / "reference" / "protocol_freegait.npz"
    expected = json.loads(path.with_suffix(".json").read_text())
    for gallery, key, rule in (
        ("all", "results", "outside PROBE_SET"),
        ("listed", "results_gallery_set_only", "GALLERY_SET"),
    ):
        document = evaluate(path, gallery=gallery)
        assert rule in document["rules"]["gallery"]
        mean_precision = document["results"]["camera_to_lidar"]["Overall"]["mAP"]
        assert mean_precision == pytest.approx(expected[key]["camera_to_lidar"]["euclidean"]["mAP"], abs=1e-4)
