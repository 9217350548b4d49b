"""`compare`, each probe's rank, and the notes that keep a figure from flattering."""

import json

import numpy as np
import pytest

import tcfdnet
from tcfdnet import TcfdnetError
from tcfdnet.data.simulate import simulate
from tcfdnet.data.store import Store
from tcfdnet.evaluation import Embeddings, score
from tcfdnet.evaluation.compare import compare

LABELS = "subject", "condition", "view"


def archive(path, walks, noise, seed=0):
    """Embeddings that tell people apart, but for `noise`."""
    rng, people = np.random.default_rng(seed), np.unique([walk[0] for walk in walks], return_inverse=True)[1]
    camera, lidar = np.eye(people.max() + 1)[people] + noise * rng.normal(size=(2, len(walks), people.max() + 1))
    np.savez(path, camera=camera, lidar=lidar, **dict(zip(LABELS, zip(*walks, strict=True), strict=True)))
    return path


@pytest.fixture
def walks(simulated):
    return [(entry.subject, entry.condition, entry.view) for entry in Store(simulated).entries]


@pytest.fixture
def everyone(simulated, tmp_path):
    (tmp_path / "split.json").write_text(json.dumps({"TRAIN_SET": [], "TEST_SET": [f"{n:04}" for n in range(14)]}))
    return tmp_path / "split.json"


def test_the_paired_interval_is_a_bootstrap_of_each_persons_gain(simulated, walks, everyone, tmp_path):
    files = [archive(tmp_path / "a.npz", walks, 0.6), archive(tmp_path / "b.npz", walks[::-1], 0.25, 1)]
    _, found = compare(simulated, files, split=everyone, resamples=20_000)["results"]["camera_to_lidar"]["Overall"]
    hits = []
    for file in files:
        probes = sorted(tcfdnet.evaluate(file)["probes"]["camera_to_lidar"], key=lambda p: [p[key] for key in LABELS])
        hits.append(np.array([100 * (probe["rank"] == 1) for probe in probes]).reshape(14, 3))
    gains, rng = hits[1] - hits[0], np.random.default_rng(1)
    draws = [gains[rng.integers(14, size=14)].mean() for _ in range(5000)]
    gain = found["difference"]
    assert gain["rank1"] == pytest.approx(gains.mean())
    assert gain["ci95"]["rank1"] == pytest.approx(np.percentile(draws, [2.5, 97.5]), abs=2.5)
    assert (gain["probes_won"], gain["probes_lost"]) == ((gains > 0).sum(), (gains < 0).sum())
    assert gain["ci95"]["rank1"][0] > 0


def test_a_model_differs_from_its_own_archive_by_nothing(simulated, tiny_model_folder, run_cli, tmp_path):
    assert run_cli("embed", simulated, "--model", tiny_model_folder, "--out", tmp_path / "e.npz")[0] == 0
    direct, stored = tcfdnet.evaluate(simulated, tiny_model_folder, searches=0), tcfdnet.evaluate(tmp_path / "e.npz")
    for key in "results", "probes", "notes", "people", "walks", "simulated":
        assert stored[key] == direct[key]
    outputs = [f"--{kind}={tmp_path / kind}" for kind in ("csv", "latex", "report")]
    status, text, _ = run_cli("compare", simulated, tiny_model_folder, tmp_path / "e.npz", "shipped", *outputs)
    rows = [line for line in text.splitlines() if line.startswith("Overall, model 2")]
    assert (status, len(rows)) == (0, 2)
    assert all("+0.0 to +0.0" in row and "unclear" in row and "0/0" in row for row in rows)
    assert all("imulated" in (tmp_path / kind).read_text("utf-8") for kind in ("csv", "latex", "report"))


def test_what_cannot_be_paired_is_refused(simulated, walks, tmp_path):
    whole, short = archive(tmp_path / "a.npz", walks, 0), archive(tmp_path / "b.npz", walks[:-1], 0)
    with pytest.raises(TcfdnetError, match=r"b\.npz lacks 1 of the camera test walks"):
        compare(simulated, [whole, short])
    with pytest.raises(TcfdnetError, match="two models or more"):
        compare(simulated, [whole])


def test_a_second_model_option_is_refused(simulated, run_cli):
    status, _, errors = run_cli("evaluate", simulated, "--model", "shipped", "--model=other")
    assert (status, "tcfdnet compare" in errors) == (2, True)


def test_ranks_under_a_cross_view_protocol_give_back_rank_1(tmp_path):
    walks = [(p, c, v) for p in range(6) for c in ("00-nm", "01-nm") for v in ("000", "090", "180")]
    document = tcfdnet.evaluate(archive(tmp_path / "a.npz", walks, 0.6), protocol="sustech1k")
    probes = document["probes"]["lidar_to_camera"]
    assert all(len(p["ranks"]) == 2 and p["view"] not in p["ranks"] for p in probes)
    assert all(p["rank"] == min(p["ranks"].values()) for p in probes)
    hits = [rank == 1 for probe in probes for rank in probe["ranks"].values()]
    assert 100 * np.mean(hits) == pytest.approx(document["results"]["lidar_to_camera"]["Overall"]["rank1"])


def test_same_view_matches_are_named_and_scored_apart(tmp_path):
    walks = [(p, c, v) for p in range(5) for c in ("00-nm", "01-nm") for v in ("a", "b", "c") if (p, v) != (0, "c")]
    labels = [np.array(column) for column in zip(*walks, strict=True)]
    vectors = np.random.default_rng(0).normal(size=(len(walks), 1, 3))
    found = score(*[Embeddings(vectors, *labels)] * 2).results["camera_to_lidar"]["Other views"]
    ranks = []
    for probe, (person, _, view) in filter(lambda item: item[1][1] == "01-nm", enumerate(walks)):
        gallery = [row for row, (_, c, v) in enumerate(walks) if c == "00-nm" and v != view]
        order = [
            walks[row][0] for row in sorted(gallery, key=lambda row: np.linalg.norm(vectors[row] - vectors[probe]))
        ]
        ranks.append(list(dict.fromkeys(order)).index(person) + 1)
    assert (found["rank1"], found["mAP"]) == pytest.approx(
        (100 * np.mean(np.equal(ranks, 1)), np.mean(100 / np.array(ranks)))
    )
    assert any("own view" in note for note in tcfdnet.evaluate(archive(tmp_path / "a.npz", walks, 0))["notes"])


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    """The first three people of `simulated`, unpacked, of whom two are for testing."""
    folder = tmp_path_factory.mktemp("raw") / "walks"
    simulate(folder, 3, seed=1, test_subjects=2, form="walks")
    return folder


def test_raw_walks_keep_their_split_and_mark_and_the_overlap_is_noted(raw, simulated, tiny_model, tmp_path):
    tcfdnet.prepare(raw, tmp_path / "packed")
    for data in raw, tmp_path / "packed":
        document = tcfdnet.evaluate(data, tiny_model, searches=0)
        assert (document["people"], document["simulated"]) == (2, True)
        assert any("trained on 2 of the 2" in note and "--seed" in note for note in document["notes"])
    simulate(tmp_path / "others", 2, seed=2)
    for data in tmp_path / "others", simulated:
        assert not any("trained on" in note for note in tcfdnet.evaluate(data, tiny_model, searches=0)["notes"])


def test_evaluate_reads_the_embeddings_of_a_datasets_files(raw, run_cli, tmp_path):
    assert run_cli("embed", *raw.glob("*/*/*/*.npz"), "--model", "shipped", "--out", tmp_path / "e.npz")[0] == 0
    document, direct = tcfdnet.evaluate(tmp_path / "e.npz"), tcfdnet.evaluate(raw, searches=0)
    assert (document["people"], document["simulated"], document["results"]) == (2, True, direct["results"])


def test_performers_are_left_out_by_number_or_refused(tmp_path):
    for name in "02_01.bvh", "08_01.bvh":
        (tmp_path / name).write_text("not read")
    with pytest.raises(TcfdnetError, match="holds no BVH clip with a whole stride"):
        simulate(tmp_path / "out", 1, motion=tmp_path, leave_out=["2", "8"])
    with pytest.raises(TcfdnetError, match=r"no performer 9 to leave out\. It has 02, 08"):
        simulate(tmp_path / "out", 1, motion=tmp_path, leave_out=["2", "9"])
