"""Trouble travels with the answer, through the commands and the real model."""

import json
import os
import sys

import numpy as np
import pytest
from videos import encode

import tcfdnet
from tcfdnet.io import write_walk
from tcfdnet.simulate import Population, simulate_walk
from tcfdnet.simulate.recordings import SceneCamera, save_video
from tcfdnet.workflows.walks import ReadOptions, find


@pytest.fixture(scope="module")
def strangers():
    model, rng = tcfdnet.load(), np.random.default_rng(0)
    return model, [simulate_walk(Population(11).person(number), "00-nm", "090", rng)[0] for number in range(6)]


@pytest.fixture
def site(strangers, tmp_path):
    model, walks = strangers
    with tcfdnet.Gallery(tmp_path / "site.db", model) as gallery:
        for number, walk in enumerate(walks):
            gallery.enroll(f"Stranger {number}", walk, confirm=True)
    return tmp_path / "site.db"


def cut_short(film, folder):
    video = save_video(film, folder / "cut.avi", 10, "MJPG")
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 3 // 4])
    return video


def test_every_file_of_a_batch_is_answered(run_cli, site, film, tmp_path):
    quiet, cut = encode(tmp_path / "quiet.mp4", [film[0]] * 12), cut_short(film, tmp_path)
    legless = encode(tmp_path / "legless.mp4", [frame[:150] for frame in film])
    status, output, error = run_cli("identify", site, "missing.mp4", quiet, legless, cut, "--json")
    unreadable, missed, answered = entries = json.loads(output)
    assert (status, "Error: Cannot read missing.mp4" in error, "No walker found in" in error) == (2, True, True)
    assert [entry["walk"] for entry in entries] == ["missing.mp4", str(legless), str(cut)]
    for entry, reason in (unreadable, "No such file"), (missed, "not wholly in view"):
        assert (entry["match"], entry["candidates"], entry["warnings"], reason in entry["reason"]) == (
            None,
            [],
            [],
            True,
        )
    assert (missed["start_s"], missed["end_s"]) == (0, 4)
    assert (len(answered["candidates"]), answered["person"]) == (5, 1)
    assert any("reading stopped at frame 29" in warning for warning in answered["warnings"])

    status, output, _ = run_cli("identify", site, quiet, "--json")
    assert (status, json.loads(output)) == (0, [])
    status, output, error = run_cli("identify", site, legless, cut)
    assert (status, "legless.mp4 (0.0 to 4.0 s): no answer" in output, "reading stopped" in error) == (0, True, True)
    status, output, _ = run_cli("extract", legless, "--out", tmp_path / "out", "--json")
    assert (status, [entry["reason"] for entry in json.loads(output)["missed"]]) == (0, [missed["reason"]])


def test_a_damaged_recording_of_nobody_does_not_look_complete(run_cli, site, film, tmp_path):
    status, output, _ = run_cli("identify", site, cut_short([film[0]] * 20, tmp_path), "--json")
    (entry,) = json.loads(output)
    assert (status, "No walker found" in entry["reason"], "reading stopped" in entry["warnings"][0]) == (0, True, True)


def test_enrolling_and_verifying_tell_of_damage(run_cli, site, film, strangers, tmp_path):
    cut = cut_short(film, tmp_path)
    write_walk(strangers[1][0], tmp_path / "a.npz")
    for command in ["enroll", site, "Ada", cut, "--confirm"], ["verify", cut, tmp_path / "a.npz", "--gallery", site]:
        status, output, error = run_cli(*command, "--json")
        assert status == 0, error
        assert any("reading stopped" in warning for warning in json.loads(output)["warnings"])
    with tcfdnet.Gallery(site, strangers[0]) as gallery:
        assert "verify" in [event.action for event in gallery.events()]


def test_every_command_takes_the_reading_options(run_cli, site, actors, tmp_path):
    np.save(dark := tmp_path / "dark.npy", ~np.array(SceneCamera(480, 270).perfect(actors[0])))
    for command in ["enroll", site, "Ada", dark, "--confirm"], ["identify", site, dark], ["verify", dark, dark]:
        status, _, error = run_cli(*command, "--fps", 10)
        assert (status, "--invert" in error) == (2, True)
        status, _, error = run_cli(*command, "--fps", 10, "--invert", "--topic", "/a", "--segmenter", "background")
        assert status == 0, error


@pytest.mark.skipif(sys.platform != "linux", reason="needs names of any bytes")
def test_a_name_that_is_not_text_is_printed(run_cli, site, film, tmp_path):
    video = encode(tmp_path / "a.mp4", film[10:25]).rename(tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    status, output, _ = run_cli("identify", site, video)
    assert (status, "caf\\udce9.mp4, person 1" in output) == (0, True)


def test_a_still_shows_where_the_walker_was(film, actors, tmp_path):
    (found,) = find(encode(tmp_path / "a.mp4", film), ReadOptions(stills=True)).walks
    left, top, right, bottom = np.rint(np.multiply(found.box, [480, 270] * 2)).astype(int)
    shirt = np.abs(found.still[..., ::-1] - actors[0].colours[1].astype(int)).max(axis=2) < 20
    assert shirt[top:bottom, left:right].sum() == shirt.sum() > 100


@pytest.mark.shared
def test_a_real_video_is_taken_to_a_name(run_cli, site, shared):
    """Enrolled from one recorder's file, and named from another's, whose pixels are twice as wide as they are tall."""
    assert run_cli("enroll", site, "Ada", shared / "cases/dvr-files/lawn.dav", "--confirm")[0] == 0
    status, output, _ = run_cli("identify", site, shared / "cases/anamorphic/lawn_sar2.mp4", "--json")
    assert (status, [entry["match"] for entry in json.loads(output)]) == (0, ["Ada"])


@pytest.mark.shared
@pytest.mark.parametrize(
    ("case", "spans"),
    [
        ("variable-rate/idle_2fps.mkv", [(20, 21.4)]),
        ("spliced-events/two_people.mp4", [(1, 2.4), (2.4, 3.8)]),
        ("spliced-events/two_people_masks.mp4", [(0, 1.4), (1.4, 2.8)]),
        ("spliced-events/lidar_30s_apart.npz", [(0, 1.4), (31.4, 32.8)]),
        ("road_cut_in_half.mp4", [(0, 3.1), (2, 3.1)]),
        ("parsing-labels/labels", [(0, 1.4)]),
        ("unpadded-stamps/masks", [(0, 1.4)]),
        *((case, [(0, 2.6)]) for case in ("ouster-csv/scans", "padded-pcd/ouster_count0", "five-float-bin/scans")),
        *((case, [(0, 2.6)]) for case in ("bursty-bag/stall.bag", "livox-custom/livox.bag", "ros2-bags/no_metadata")),
    ],
)
def test_reported_files_give_their_walks(shared, case, spans):
    walks = find(shared / "cases" / case).walks
    assert np.array([(found.start_s, found.end_s) for found in walks]) == pytest.approx(np.array(spans), abs=0.11)
