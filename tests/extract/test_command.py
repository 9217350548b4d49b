import json
import os

import cv2
import numpy as np
import pytest

import tcfdnet
from tcfdnet.simulate.recordings import SceneCamera, SceneLidar, save_scans, save_video
from tcfdnet.workflows.walks import walks_in


@pytest.fixture(scope="module")
def pair(actors, tmp_path_factory):
    """Scans of two people."""
    scans = SceneLidar(32, 900).scan(actors[:2], 15, np.random.default_rng(0))
    return save_scans(scans, tmp_path_factory.mktemp("pair") / "scans")


def test_written_walks_are_the_ones_found(run_cli, pair, tmp_path):
    status, output, _ = run_cli("extract", pair, "--fps", 12, "--out", tmp_path / "out", "--json")
    entries = json.loads(output)["walks"]
    assert (status, len(entries)) == (0, 2)
    for entry, found in zip(entries, walks_in(pair, fps=12), strict=True):
        walk = tcfdnet.read_walk(entry["path"])
        assert np.array_equal(np.concatenate(walk.frames), np.concatenate(found.walk.frames))
        assert (entry["frames"], entry["first"], entry["last"], walk.fps) == (15, 0, 14, 12)
        assert cv2.imread(entry["preview"]).shape == (128, 12 * 128, 3)
        assert os.name == "nt" or not os.stat(entry["path"]).st_mode & 0o077  # noqa: PTH116
    index = json.loads((tmp_path / "out/walks.json").read_text())
    assert [entry["path"] for entry in index["walks"]] == ["001-lidar.npz", "002-lidar.npz"]

    status, _, error = run_cli("extract", pair, "--out", tmp_path / "out")
    assert (status, "already exists" in error) == (2, True)


def test_an_unreadable_file_fails_after_the_others_are_written(run_cli, pair, tmp_path):
    status, output, error = run_cli("extract", "missing.mp4", pair, "--out", tmp_path / "out", "--json")
    answer = json.loads(output)
    assert (status, len(answer["walks"]), "missing.mp4" in error) == (2, 2, True)
    assert ["assumed" in answer["warnings"][0], "missing.mp4" in answer["warnings"][1]] == [True, True]
    assert json.loads((tmp_path / "out/walks.json").read_text())["warnings"] == answer["warnings"]


def test_without_a_walk_or_with_a_subjects_file_missing_nothing_is_written(run_cli, pair, scans, tmp_path):
    quiet, out = save_scans([scans[0]] * 12, tmp_path / "quiet"), tmp_path / "new/out"
    status, output, error = run_cli("extract", quiet, "--out", out, "--json")
    assert (status, json.loads(output)["walks"], "No walker found" in error) == (0, [], True)
    assert run_cli("extract", "missing.mp4", "--out", out)[0] == 2
    assert run_cli("extract", pair, "missing.mp4", "--subject", "Ada", "--person", 1, "--out", out)[0] == 2
    assert list(out.parent.iterdir()) == []


def test_dark_on_light_masks_need_invert(run_cli, actors, tmp_path):
    masks = np.array(SceneCamera(480, 270).perfect(actors[0]))
    np.save(tmp_path / "m.npy", ~masks)
    assert "--invert" in run_cli("extract", tmp_path / "m.npy", "--out", tmp_path / "out")[2]
    assert run_cli("extract", tmp_path / "m.npy", "--invert", "--out", tmp_path / "out")[0] == 0
    assert np.array_equal(tcfdnet.read_walk(tmp_path / "out/001-camera.npz").frames, 255 * masks)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--subject", "Ada"], "--person N"),
        (["--subject", "Ada", "--person", 3], "Found 2 walk"),
        (["--subject", "Ada", "--all"], "two people"),
        (["--subject", "../Ada", "--person", 1], "cannot name a folder"),
        (["--person", 1], "go with --subject"),
    ],
)
def test_nobody_is_filed_under_a_name_in_doubt(run_cli, pair, tmp_path, options, message):
    status, _, error = run_cli("extract", pair, "--out", tmp_path / "site", *options)
    assert (status, message in error) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_filed_subjects_make_a_dataset(run_cli, film, scans, tmp_path):
    recordings = save_video(film[10:30], tmp_path / "v.mp4", 10), save_scans(scans[10:30], tmp_path / "scans")
    for subject in "Ada", "Ada", "Zoë B":
        assert run_cli("extract", *recordings, "--subject", subject, "--out", tmp_path / "site")[0] == 0
    passes = sorted(
        path.parent.relative_to(tmp_path / "site").as_posix() for path in tmp_path.glob("site/**/lidar.npz")
    )
    assert passes == ["Ada/00-nm/pass-001", "Ada/00-nm/pass-002", "Zoë B/00-nm/pass-001"]
    status, _, error = run_cli("prepare", tmp_path / "site", tmp_path / "packed")
    assert status == 0, error
