import re

import cv2
import numpy as np
import pytest

from tcfdnet import TcfdnetError
from tcfdnet.extract.bodies import _heads, describe
from tcfdnet.extract.first_scene import _median
from tcfdnet.preprocess import align_silhouette
from tcfdnet.simulate import Population
from tcfdnet.simulate.recordings import Actor, SceneCamera, save_video
from tcfdnet.workflows.walks import ReadOptions, find, walks_in

CAMERA = SceneCamera(480, 270)


def overlap(found, truth):
    """Intersection over union with the true masks, for each frame, after alignment."""
    pairs = [
        (frame, truth[number] * np.uint8(255)) for frame, number in zip(found.walk.frames, found.numbers, strict=True)
    ]
    aligned = np.array([[align_silhouette(mask) > 127 for mask in pair] for pair in pairs])
    return aligned.all(axis=1).sum(axis=(1, 2)) / aligned.any(axis=1).sum(axis=(1, 2))


def photos(frames, folder):
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{number}.bmp"), frame)
    return folder


def test_the_bitwise_median_is_the_median():
    samples = np.random.default_rng(0).integers(0, 256, (25, 9, 9, 3), np.uint8)
    assert np.array_equal(_median(list(samples)), np.median(samples, axis=0))


def test_three_people_who_cross_give_three_unmixed_walks(actors, tmp_path):
    camera, told = SceneCamera(800, 450), []
    video = save_video(camera.film(actors, 40, np.random.default_rng(0)), tmp_path / "v.mp4", 10)
    found, truths = walks_in(video, progress=told.append), [camera.perfect(actor) for actor in actors]
    scores = np.array([[overlap(one, truth).mean() for truth in truths] for one in found])
    assert sorted(scores.argmax(axis=1)) == [0, 1, 2]
    for one, person in zip(found, scores.argmax(axis=1), strict=True):
        assert overlap(one, truths[person]).min() > 0.6
        assert one.quality["left_out"]["overlapped"] > 0
        assert (one.walk.fps, one.from_recording) == (10, True)
    assert (told, told[-1]) == (sorted(told), 1)


def test_shadows_go_whatever_the_exposure(actors, film, tmp_path):
    flickering = [cv2.convertScaleAbs(frame, alpha=1 + 0.2 * np.sin(n / 4)) for n, frame in enumerate(film)]
    (found,) = walks_in(photos(flickering, tmp_path), fps=10)
    assert len(found.walk) == 40
    assert overlap(found, CAMERA.perfect(actors[0])).mean() > 0.85


def test_grey_trousers_are_not_a_shadow(actors, tmp_path):
    grey = Actor(actors[0].vertices, actors[0].faces, np.uint8([[95, 95, 95], [20, 20, 200], [30, 30, 30]]))
    (found,) = walks_in(photos(CAMERA.film([grey], 40, np.random.default_rng(0)), tmp_path), fps=10)
    assert found.quality["height_px"] == pytest.approx(CAMERA.perfect(grey)[20].any(axis=1).sum(), rel=0.12)


def test_a_head_of_nearly_the_walls_colour_is_kept(actors, tmp_path):
    truth = CAMERA.perfect(actors[0])
    frames = np.full((40, 270, 480, 3), 120, np.uint8)
    frames[:, 135:] = np.linspace(60, 200, 135)[:, None, None]
    for frame, mask in zip(frames, truth, strict=True):
        rows = np.flatnonzero(mask.any(axis=1))
        frame[mask] = 20, 20, 200
        frame[: rows[len(rows) // 7]][mask[: rows[len(rows) // 7]]] = 135, 120, 120
    frames += np.random.default_rng(0).integers(0, 6, frames.shape, np.uint8)
    (found,) = walks_in(photos(frames, tmp_path), fps=10)
    assert found.quality["height_px"] == pytest.approx(truth[20].any(axis=1).sum(), rel=0.04)


def test_square_shoulders_are_not_further_heads():
    body = np.zeros((140, 44), np.uint8)
    body[:20, 15:29] = body[21:] = body[19:, :8] = body[19:, -8:] = 255
    assert (_heads(body), _heads(np.hstack([body, body]))) == (1, 2)


@pytest.mark.parametrize("height", range(100, 108))
def test_a_narrow_mask_keeps_its_width_through_alignment(height):
    mask = np.full((height, 25), 255, np.uint8)
    aligned = align_silhouette(describe(mask, mask).data)
    assert aligned[32].sum() / 255 == pytest.approx(25 * 64 / height, abs=0.4)


def test_someone_who_stands_for_most_of_the_clip_leaves_no_ghost(actors, film, tmp_path):
    order = [10] * 50 + list(range(10, 40))
    (found,) = walks_in(photos([film[n] for n in order], tmp_path), fps=10)
    truth = CAMERA.perfect(actors[0])
    assert found.first >= 45
    assert overlap(found, [truth[n] for n in order]).min() > 0.7


def test_frames_at_the_edge_are_left_out(actors, film, tmp_path):
    (found,) = walks_in(photos([frame[:, 180:300] for frame in film], tmp_path), fps=10)
    truth = CAMERA.perfect(actors[0])
    assert not any(truth[n][:, :180].any() or truth[n][:, 300:].any() for n in found.numbers)
    assert found.quality["left_out"]["cut off"] > 3


def test_the_background_follows_a_long_recording(film, tmp_path):
    """The same walk four times over two minutes, with a wall repainted half way."""
    empty = _median(film[::2])
    frames = [frame[60:230].copy() for frame in ([*film[::2], *[empty] * 130] * 4)]
    for frame in frames[230:]:
        frame[:60, :, 0] = 0
    found = walks_in(save_video(frames, tmp_path / "v.avi", 5, "MJPG"))
    assert [(one.first, one.last) for one in found] == [(start, start + 19) for start in range(0, 600, 150)]


def test_masks_of_a_whole_scene_are_a_recording_too(actors, tmp_path):
    np.save(tmp_path / "m.npy", np.logical_or(*[CAMERA.perfect(actor) for actor in actors[:2]]))
    assert [(one.first, one.last) for one in walks_in(tmp_path / "m.npy", fps=10)] == [(0, 39)] * 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda film: [film[0]] * 20, "nothing of a person's size moves"),
        (lambda film: [frame[:150] for frame in film], "never wholly in view"),
        (lambda film: [cv2.resize(frame, None, fx=0.35, fy=0.35) for frame in film], "under 40 pixels"),
        (
            lambda film: [np.roll(3 * (f - 90), (9 * n, 17 * n), (0, 1)) for n, f in enumerate(film)],
            "camera seems to move",
        ),
    ],
)
def test_no_walker_found_gives_the_cause(film, tmp_path, spoil, cause):
    with pytest.raises(TcfdnetError, match=f"No walker found.*{cause}"):
        walks_in(photos(spoil(film), tmp_path), fps=10)


def test_a_cut_video_gives_what_could_be_read(film, tmp_path, caplog):
    video = save_video(film, tmp_path / "v.avi", 10, "MJPG")
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 3 // 4])
    (found,) = walks_in(video)
    assert 26 <= found.last <= 30
    # Whether the frame that was cut through is decoded depends on where the cut falls in it.
    assert re.search("reading stopped at frame (29|30) of 40", caplog.text)


def test_a_damaged_photo_ends_the_recording_there(film, tmp_path, caplog):
    (photos(film, tmp_path) / "30.bmp").write_bytes(b"")
    (found,) = walks_in(tmp_path, fps=10)
    assert found.last == 29
    assert "stopped at frame 30" in caplog.text


@pytest.mark.shared
def test_real_clips_give_the_walkers_described(shared):
    (lawn,) = walks_in(shared / "video/lawn_one_walker.mp4")
    assert (lawn.first, lawn.last) == pytest.approx((1, 61), abs=1)
    (room,) = walks_in(shared / "video/room_walk_stand_leave.mp4")
    assert not set(room.numbers) & {*range(60), *range(75, 140), *range(165, 200)}
    road = walks_in(shared / "video/road_several_walkers.mp4")
    assert [one.start_s for one in road] == pytest.approx([0, 0, 2, 6], abs=0.5)


def test_someone_who_walks_straight_at_the_lens_is_not_hollow(tmp_path):
    rng = np.random.default_rng(0)
    actor = Actor.walking(Population(7).person(3), 180, (7, 0), np.arange(25) / 10, rng)
    (found,) = walks_in(photos(CAMERA.film([actor], 25, rng), tmp_path), fps=10)
    assert overlap(found, CAMERA.perfect(actor)).mean() > 0.75


def test_a_pair_who_are_one_outline_throughout_are_told_apart(actors, tmp_path):
    pair = actors[0], Actor(np.add(actors[0].vertices, [0, 0.35, 0]), actors[0].faces, actors[1].colours)
    found = walks_in(photos(CAMERA.film(pair, 25, np.random.default_rng(0)), tmp_path), fps=10)
    assert len(found) == 2
    for one, actor in zip(sorted(found, key=lambda one: -one.places[0][0]), pair, strict=True):
        truth = CAMERA.perfect(actor)
        middles = [np.nonzero(truth[number])[1].mean() for number in one.numbers]
        assert np.array(one.places)[:, 0] == pytest.approx(middles, abs=5)  # they are 19 pixels apart


def test_masks_of_a_pair_who_are_one_outline_are_not_a_walk(actors, tmp_path):
    beside = Actor(np.add(actors[0].vertices, [0, 0.35, 0]), actors[0].faces, actors[0].colours)
    masks = np.logical_or(CAMERA.perfect(actors[0]), CAMERA.perfect(beside))
    np.save(tmp_path / "m.npy", np.concatenate([masks, CAMERA.perfect(actors[0])], axis=2))
    findings = find(tmp_path / "m.npy", ReadOptions(fps=10))
    assert (len(findings.walks), ["overlap" in missed.reason for missed in findings.missed]) == (1, [True])
