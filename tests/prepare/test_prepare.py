import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prepare import released
from prepare.released import rendered, simulated

from tcfdnet import TcfdnetError, evaluate, prepare
from tcfdnet.data.layouts.sustech1k import synchronise
from tcfdnet.data.packing import Shard
from tcfdnet.data.store import Store
from tcfdnet.preprocess import Rendition

TWO = released.PEOPLE[:2]


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "packed"


@pytest.mark.parametrize("write", [released.write_sustech1k, released.write_raw_sustech1k])
def test_sustech1k_packs_the_synchronised_silhouettes_depths_and_clouds(source, out, write):
    write(source, TWO)
    done, store = prepare(source, out), Store(out)
    assert (done.layout, done.people, done.walks, done.problems) == ("sustech1k", 2, 8, [])
    entry, (silhouettes, depths) = store.entries[0], rendered("0000", 0)
    np.testing.assert_array_equal(store.frames(entry, Rendition.SILHOUETTE)[:, 0], silhouettes[::3])
    np.testing.assert_array_equal(store.frames(entry, Rendition.DEPTH), depths[..., ::-1])
    np.testing.assert_array_equal(store.clouds(entry).frames[5], simulated("0000", 0)[1].frames[5])
    assert {span.fps for span in entry.spans.values()} == {10}


def test_sustech1k_files_are_chosen_by_name_not_position(source, out):
    released.write_sustech1k(source, TWO[:1])
    for path in source.rglob("*.pkl"):
        if path.name[:2] not in ("01", "06", "09", "14"):
            path.unlink()
    assert prepare(source, out).problems == []
    entry = Store(out).entries[0]
    assert {kind: span.frames for kind, span in entry.spans.items()} == {"silhouette": 8, "depth": 8, "outlines": 1}


@given(*[st.lists(st.integers(0, 60), min_size=1, max_size=12)] * 2)
def test_each_scan_takes_the_nearest_image_within_20_ms(scans, images):
    scans, images = ([5_000_000 * time for time in sorted(times)] for times in (scans, images))
    expected = []
    for position, scan in enumerate(scans):
        gap, nearest = min((abs(image - scan - 50_000_000), index) for index, image in enumerate(images))
        if gap <= 20_000_000:
            expected.append((position, nearest))
    assert list(zip(*synchronise(scans, images), strict=True)) == expected


def test_a_missing_raw_frame_is_reported_rather_than_shifting_the_rest(source, out):
    released.write_raw_sustech1k(source, TWO[:1])
    next((source / "0000/00-nm/000/Sils_aligned").iterdir()).unlink()
    (problem,) = prepare(source, out).problems
    assert "Sils_aligned has 23 frames and RGB_raw has 24" in problem


@pytest.mark.parametrize("nested", [True, False])
def test_freegait_is_read_in_both_forms(source, out, nested):
    released.write_freegait(source, TWO[:1], nested)
    done, store = prepare(source, out), Store(out)
    assert (done.layout, done.camera_walks, done.lidar_walks) == ("freegait", 4, 4)
    silhouettes, depths = rendered("0000", 0)
    np.testing.assert_array_equal(store.frames(store.entries[0], Rendition.SILHOUETTE)[:, 0], silhouettes)
    np.testing.assert_array_equal(store.frames(store.entries[0], Rendition.DEPTH), depths)


def test_freegait_with_photographs_stops_and_says_what_it_found(source, out):
    released.write_freegait(source, TWO[:1])
    for path in source.rglob("image.pkl"):
        released.dump(path, np.random.default_rng(0).integers(0, 255, (9, 128, 64, 3), np.uint8))
    with pytest.raises(TcfdnetError, match=r"image\.pkl holds 9 frames like uint8 \(128, 64, 3\)"):
        prepare(source, out)
    assert not out.exists()


def test_freegait_on_other_axes_stops_until_they_are_named(source, out):
    released.write_freegait(source, TWO[:1])
    for index, path in enumerate(sorted(source.rglob("lidar.pkl"))):
        released.dump(path, [cloud[:, [0, 2, 1]] * [1, 1, -1] for cloud in simulated("0000", index)[1].frames])
    with pytest.raises(TcfdnetError, match="--up y"):
        prepare(source, out)
    prepare(source, out, up="y")
    store = Store(out)
    np.testing.assert_allclose(store.clouds(store.entries[0]).frames[0], simulated("0000", 0)[1].frames[0])


def test_walks_may_take_any_form_lack_a_sensor_and_have_any_view_name(source, out):
    released.write_walks(source, TWO[:1])
    folder = (source / "0000/00-nm/000").rename(source / "0000/00-nm/Tür [east] 2.5")
    (folder / "camera.npz").unlink()
    (folder / "Camera").mkdir()
    for index, mask in enumerate(simulated("0000", 0)[0].frames):
        (folder / "Camera" / f"{index}.png").write_bytes(cv2.imencode(".png", mask)[1])
    for clutter in ("camera.json", "._lidar.npz"):
        (folder / clutter).touch()
    (source / "__MACOSX/0000").mkdir(parents=True)
    (source / "0000/01-nm/000/camera.npz").unlink()
    done = prepare(source, out)
    assert (done.layout, done.camera_walks, done.lidar_walks, done.problems) == ("walks", 3, 4, [])
    assert Store(out).entries[1].view == "Tür [east] 2.5"


def test_misplaced_doubled_and_swapped_walks_are_all_reported(source, out):
    released.write_walks(source, TWO)
    shutil.copy(source / "0000/00-nm/000/camera.npz", source / "0000/01-nm/camera.npz")
    shutil.copy(source / "0000/00-nm/000/camera.npz", source / "0000/00-nm/000/camera.npy")
    shutil.copy(source / "0001/00-nm/000/camera.npz", source / "0001/00-nm/000/lidar.npz")
    (source / "0001/01-nm/180").mkdir()
    causes = ["is not in a <subject>", "are both camera walks", "should be a lidar walk", "no camera or lidar walk"]
    assert [cause in text for cause, text in zip(causes, prepare(source, out).problems, strict=True)] == [True] * 4


def test_every_bad_file_is_listed_and_mending_one_repacks_only_its_person(source, out, tmp_path, run_cli):
    released.write_sustech1k(source)
    split = released.write_split(tmp_path / "split.json")
    empty, cut = (next((source / "0001").rglob(f"{number}-*.pkl")) for number in ("14", "09"))
    sound = {path: path.read_bytes() for path in (empty, cut)}
    empty.write_bytes(b"")
    cut.write_bytes(sound[cut][:1000])
    status, stdout, stderr = run_cli("prepare", source, out, "--split", split)
    assert status == 0
    assert "19 by camera, 19 by LiDAR" in stdout
    assert "train: 3 of 4 listed people" in stdout
    assert f"{empty}: the file is empty" in stderr
    assert f"{cut}: it is cut off" in stderr

    for path, content in sound.items():
        path.write_bytes(content)
    done = json.loads(run_cli("prepare", source, out, "--split", split, "--json")[1])
    assert (done["camera_walks"], done["resumed_walks"], done["problems"]) == (20, 16, [])
    assert done["split"]["test"] == {"listed": 2, "found": 2, "walks": 8}


def test_an_interrupted_run_is_no_dataset_and_resumes_to_the_same_one(source, out, tmp_path, monkeypatch):
    released.write_walks(source, TWO)
    pack = Shard.pack

    def stop_at_the_second(shard):
        if shard.places[0].subject == "0001":
            raise KeyboardInterrupt
        return pack(shard)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Shard, "pack", stop_at_the_second)
        prepare(source, out)
    with pytest.raises(TcfdnetError, match="only partly packed"):
        evaluate(out)
    assert prepare(source, out).resumed_walks == 4
    prepare(source, tmp_path / "straight")
    assert Store(out).identity == Store(tmp_path / "straight").identity


def test_packing_again_never_loses_what_is_there(source, out, tmp_path):
    released.write_walks(source, TWO)
    with pytest.raises(TcfdnetError, match="already exists"):
        prepare(source, source / "0000")
    split = released.write_split(tmp_path / "split.json")
    prepare(source, out, split=split)
    with pytest.raises(TcfdnetError, match="another split"):
        prepare(source, out)
    shutil.rmtree(source / "0001/00-nm")
    for path in list((source / "0001").rglob("*.npz")):
        path.unlink()
    with pytest.raises(TcfdnetError, match="4 walks that are no longer"):
        prepare(source, out, split=split)
    assert len(Store(out).select("train")) == 8


def test_a_split_that_matches_no_one_and_a_wrong_folder_say_why(source, out, tmp_path):
    released.write_walks(source, TWO[:1])
    (tmp_path / "split.json").write_text('{"TRAIN_SET": ["1"], "TEST_SET": ["2"]}')
    with pytest.raises(TcfdnetError, match=r"split\.json matches no one.*'1', '2'.*'0000'"):
        prepare(source, out, split=tmp_path / "split.json")
    with pytest.raises(TcfdnetError, match=r"Found no walks(?s:.*)three levels down is .*00-nm"):
        prepare(tmp_path, out)
    assert not out.exists()


def test_workers_pack_the_same_bytes_from_a_script_with_no_main_guard(source, out, tmp_path):
    released.write_walks(source, TWO)
    (tmp_path / "script.py").write_text("import tcfdnet\nprint(tcfdnet.prepare('source', 'parallel', workers=2).walks)")
    run = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.stdout == "8\n", run.stderr
    prepare(source, out, workers=1)
    shards = [{p.name: p.read_bytes() for p in folder.glob("*.bin")} for folder in (out, tmp_path / "parallel")]
    assert len(shards[0]) == 2
    assert shards[0] == shards[1]
