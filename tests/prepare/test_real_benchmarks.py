"""LReID, CASIA-A and CASIA-B, laid out as their owners do it, but holding simulated people."""

import json
import pickle
from itertools import product

import cv2
import numpy as np
import pytest
from prepare.released import rendered, simulated

import tcfdnet
from tcfdnet import TcfdnetError
from tcfdnet.data.store import Store
from tcfdnet.evaluation import Embeddings, score


def write_masks(folder, masks):
    folder.mkdir(parents=True)
    for number, mask in enumerate(masks[::3]):
        cv2.imwrite(str(folder / f"walk-{number:03}.png"), mask)


def write_casia_a(root):
    for person, (turn, view), walk in product(range(3), enumerate(("00", "90")), range(1, 5)):
        write_masks(root / f"p{person}" / f"{view}_{walk}", simulated(f"{person}", 2 * (walk > 2) + turn)[0].frames)


def write_casia_b(root, pickled=False):
    kinds = {"nm-01": 0, "nm-05": 2, "bg-01": 2}
    for (number, person), kind, (turn, view) in product(
        enumerate(("001", "074", "075", "124")), kinds, enumerate(("000", "090"))
    ):
        folder, walk = root / person / kind / view, (f"{number}", kinds[kind] + turn)
        if pickled:
            folder.mkdir(parents=True)
            (folder / f"{view}.pkl").write_bytes(pickle.dumps(rendered(*walk)[0]))
        else:
            write_masks(folder, simulated(*walk)[0].frames)
    (root / "075" / "cl-01" / "000").mkdir(parents=True)


def write_lreid(root):
    """Scans are padded with repeats, and lie in a scene's coordinates. The second node's walks are the queries."""
    names = []
    for person, node in product(range(4), range(3)):
        home = root / ("bbox_test" if person < 2 else "bbox_train") / f"{person:04}"
        home.mkdir(parents=True, exist_ok=True)
        for frame, cloud in enumerate(simulated(f"{person}", node)[1].frames):
            name = f"{person:04}C{node + 1}T0000F{frame:03}.bin"
            np.c_[np.resize(cloud[::7], (128, 3)) + np.array([15, 3, 0]), np.ones(128)].astype("f4").tofile(home / name)
            names += [name] * (person < 2)
    (root / "info").mkdir()
    (root / "info/test_name.txt").write_text("\r\n".join(names))
    (root / "info/tracks_test_info.txt").write_text(
        "".join(f"{8 * n} {8 * n + 7} {n // 3} {n % 3 + 1}\n" for n in range(6))
    )
    (root / "info/query_IDX.txt").write_text("1\n4\n")


@pytest.mark.parametrize(
    ("write", "recipe", "protocol", "direction", "probes"),
    [
        (write_lreid, "portrait", "lreid", "lidar_to_lidar", {"Overall": 2}),
        (write_lreid, "paper-small", "lreid", "lidar_to_lidar", {"Overall": 2}),
        (write_casia_a, "plus", "casia-a", "camera_to_camera", {"Same view": 24, "Overall": 24}),
        (write_casia_b, "portrait", "casia-b", "camera_to_camera", {"NM": 4, "BG": 4, "Overall": 8}),
        (
            lambda root: write_casia_b(root, True),
            "paper-small",
            "casia-b",
            "camera_to_camera",
            {"NM": 4, "BG": 4, "Overall": 8},
        ),
    ],
)
def test_three_commands_on_one_sensor(tmp_path, run_cli, tiny_settings, write, recipe, protocol, direction, probes):
    write(tmp_path / "source")
    settings = {key: value for key, value in tiny_settings.items() if key != "model.frames"} | {"train.steps": 2}
    for command in (
        ["prepare", tmp_path / "source", tmp_path / "packed"],
        [
            "train",
            recipe,
            "--data",
            tmp_path / "packed",
            "--out",
            tmp_path / "run",
            *(f"--set={k}={v}" for k, v in settings.items()),
        ],
        ["evaluate", tmp_path / "packed", "--model", tmp_path / "run/model", "--json", "--published"],
    ):
        status, stdout, stderr = run_cli(*command)
        assert status == 0, stderr
    document = json.loads(stdout)
    assert (document["protocol"], list(document["results"])) == (protocol, [direction])
    assert {name: result["probes"] for name, result in document["results"][direction].items()} == probes
    methods = [row["method"] for rows in document["published"].values() for row in rows]
    assert methods == {"lreid": ["ReID3D"], "casia-a": [], "casia-b": ["GaitGL", "GaitBase"]}[protocol]
    other = simulated("0", 0)[direction.startswith("camera")]
    with pytest.raises(TcfdnetError, match="walks alone"):
        tcfdnet.load(tmp_path / "run/model").embed([other])


def test_each_owners_split_needs_no_file(tmp_path):
    write_lreid(tmp_path / "lreid")
    tcfdnet.prepare(tmp_path / "lreid", tmp_path / "a")
    split = Store(tmp_path / "a").manifest.split
    assert (split.train, split.probe_keys) == (["0002", "0003"], ["0000-T0000-C2", "0001-T0000-C2"])
    write_casia_b(tmp_path / "casia")
    done = tcfdnet.prepare(tmp_path / "casia", tmp_path / "b")
    assert {entry.subject for entry in Store(tmp_path / "b").select("test")} == {"075", "124"}
    assert [problem.endswith("has no camera walk.") for problem in done.problems] == [True]
    (tmp_path / "lreid/info/query_IDX.txt").unlink()
    with pytest.raises(TcfdnetError, match="probes are unknown"):
        tcfdnet.prepare(tmp_path / "lreid", tmp_path / "c")


def test_casia_a_is_scored_as_plain_loops_score_it():
    rng, views = np.random.default_rng(0), ("00", "45", "90")
    keys = list(product("abcdef", "1234", views))
    people = {name: rng.normal(size=4) for name in "abcdef"}
    vectors = {key: people[key[0]] + rng.normal(size=4) for key in keys}
    hits = {True: [], False: []}
    for probe, view in product(keys, views):
        gallery = [key for key in keys if key[2] == view and (key[1] < "3") != (probe[1] < "3")]
        nearest = min(gallery, key=lambda key: np.linalg.norm(vectors[key] - vectors[probe]))
        hits[view == probe[2]].append(nearest[0] == probe[0])
    walks = Embeddings(np.array(list(vectors.values()))[:, None], *zip(*keys, strict=True))
    results = score(walks, None, "casia-a", directions=["camera_to_camera"]).results["camera_to_camera"]
    assert results["Same view"]["rank1"] == pytest.approx(100 * np.mean(hits[True]))
    assert results["Overall"]["rank1"] == pytest.approx(100 * np.mean(hits[False]))
    assert (results["Overall"]["cells"], results["Overall"]["empty_cells"]) == (12, 0)
