"""Whatever FFmpeg decodes, as a player shows it and at its own times."""

import os
import socket
import sys
import threading
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from videos import encode

from tcfdnet import TcfdnetError, read_walk
from tcfdnet.io.kinds import is_whole_file
from tcfdnet.workflows.walks import ReadOptions, find

TENTHS = np.arange(12) / 10
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs pipes, and names of any bytes")


def assert_shows(path, masks, times=TENTHS, warnings=(), **options):
    findings = find(path, ReadOptions(**options))
    (found,) = findings.walks
    assert np.mean(np.array(list(found.walk.frames)) != masks) < 0.004
    assert found.walk.times == pytest.approx(times, abs=0.002)
    assert all(part in warning for part, warning in zip(warnings, findings.warnings, strict=True))
    return found.walk


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "form"),
    [
        ("a.flv", "libx264", "yuv420p", None),
        ("a.asf", "wmv2", "yuv420p", None),
        ("a.m2ts", "libx264", "yuv420p", None),
        ("a.3gp", "libx264", "yuv420p", None),
        ("a.avi", "libx264", "yuv420p", None),
        ("a.avi", "rawvideo", "bgr24", None),
        ("a.avi", "rawvideo", "gray", None),
        ("a.avi", "huffyuv", "yuv422p", None),
        ("a.mov", "qtrle", "rgb24", None),
        ("a.mkv", "ffv1", "gray16le", None),
        ("a.webm", "libvpx-vp9", "yuv420p", None),
        ("a.y4m", "wrapped_avframe", "yuv420p", None),
        ("a.gif", "gif", "rgb8", None),
        ("export.dat", "mjpeg", "yuvj420p", "avi"),
        ("no suffix", "libx264", "yuv420p", "mp4"),
    ],
)
def test_any_container_and_codec_is_a_video(masks, tmp_path, name, codec, pixels, form):
    video = encode(tmp_path / name, masks, codec=codec, pixels=pixels, form=form)
    assert assert_shows(video, masks).fps == 10
    assert is_whole_file(video)


def test_a_stream_without_times_says_what_rate_was_assumed(masks, tmp_path):
    raw = encode(tmp_path / "a.h264", masks)
    assert_shows(raw, masks, warnings=["10 frames a second was assumed"])
    assert assert_shows(raw, masks, TENTHS / 2, fps=20).fps == 20
    pictures = encode(tmp_path / "a.mjpeg", masks, codec="mjpeg", pixels="yuvj420p")
    assert "was assumed" in find(pictures).warnings[0]


def test_h264_remuxed_into_avi_keeps_its_rate(masks, tmp_path):
    with av.open(encode(tmp_path / "a.ts", masks, bf="0")) as old, av.open(tmp_path / "a.avi", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        stream.time_base = Fraction(1, 20)  # as FFmpeg chooses, and pads with empty frames
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    assert assert_shows(tmp_path / "a.avi", masks).fps == 10


@pytest.mark.parametrize(("shape", "size"), [(2, (80, 120)), (Fraction(40, 33), (132, 120)), (0.5, (160, 60))])
def test_pixels_are_made_square(masks, tmp_path, shape, size):
    squeezed = [cv2.resize(mask, size, interpolation=cv2.INTER_AREA) for mask in masks]
    declare = lambda stream: setattr(stream.cctx, "sample_aspect_ratio", Fraction(shape))  # noqa: E731
    assert_shows(encode(tmp_path / "a.mp4", squeezed, prepare=declare), masks)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phones_video_is_turned_upright(masks, tmp_path, turns, mirrored):
    aside = np.roll(masks, 30, axis=2)
    stored = np.rot90(aside[..., ::-1] if mirrored else aside, -turns, axes=(1, 2))
    declare = lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored)  # noqa: E731
    assert_shows(encode(tmp_path / "a.mov", stored, prepare=declare), aside)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_frames_keep_their_own_times(masks, tmp_path, name):
    times = np.r_[np.arange(6) / 2, 3 + np.arange(12) / 30, 4, 5]
    shown = np.concatenate([0 * masks[:6], masks, 0 * masks[:2]])
    assert assert_shows(encode(tmp_path / name, shown, 30, times), shown, times).fps == pytest.approx(30, abs=0.1)


@pytest.mark.parametrize("label", [1, 25, 100])
def test_fps_overrides_the_file(masks, tmp_path, label):
    assert assert_shows(encode(tmp_path / "a.mp4", masks, label), masks, fps=10).fps == 10


def test_a_pause_stays_one_when_the_rate_is_overridden(masks, tmp_path):
    video = encode(tmp_path / "a.mkv", [*masks, *masks], 25, np.r_[np.arange(12), 250 + np.arange(12)] / 25)
    assert [found.first for found in find(video, ReadOptions(fps=10)).walks] == [0, 12]


def test_joined_files_whose_clock_starts_again_are_two_walks(masks, tmp_path):
    (tmp_path / "both.ts").write_bytes(encode(tmp_path / "a.ts", masks).read_bytes() * 2)
    assert [found.start_s for found in find(tmp_path / "both.ts").walks] == pytest.approx([0, 1.2])
    with pytest.raises(TcfdnetError, match=r"clock is set back at 1\.2 s"):
        read_walk(tmp_path / "both.ts")


@pytest.mark.parametrize("name", ["a.mkv", "a.flv", "a.avi", "a.mp4"])
def test_a_cut_file_says_where_reading_stopped(masks, tmp_path, name):
    index_first = lambda stream: stream.container.container_options.update(movflags="frag_keyframe")  # noqa: E731
    video = encode(tmp_path / name, np.tile(masks, (6, 1, 1)), bf="0", prepare=index_first if "mp4" in name else None)
    assert find(video).warnings == []
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 7 // 10])
    findings = find(video)
    assert 20 < len(findings.walks[0].walk) < 60
    assert f"reading stopped at frame {len(findings.walks[0].walk)}" in findings.warnings[0]


def test_damage_in_the_middle_is_passed_over_and_told(masks, tmp_path):
    video = encode(tmp_path / "a.mov", [*masks, *masks], codec="png", pixels="gray")
    pieces = video.read_bytes().split(b"IHDR")
    video.write_bytes(b"IHDR".join(pieces[:11]) + b"\0\0\0\0" + b"IHDR".join(pieces[11:]))
    times = np.delete(np.arange(24) / 10, 10)
    assert_shows(video, np.delete([*masks, *masks], 10, axis=0), times, ["missing or spoilt at 0.9 s"])


@linux_only
@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.mp4"), "pipe:0", "concat:a|b", "%03d.mp4"])
def test_a_name_is_only_a_name(masks, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "a.mp4", masks).rename(name)
    assert_shows(name, masks)


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.2,\nhttp://127.0.0.1:{port}/a.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.2,\n{folder}/a.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile a.ts\n",
    ],
)
def test_a_playlist_opens_no_other_file_or_address(masks, tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "a.ts", masks)
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / "list.m3u8").write_text(playlist.format(port=server.getsockname()[1], folder=tmp_path))
        with pytest.raises(TcfdnetError, match="playlists are not followed"):
            find(tmp_path / "list.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not is_whole_file(tmp_path / "list.m3u8")


@linux_only
def test_a_pipe_is_read_like_a_file_and_an_idle_one_is_refused(masks, tmp_path, monkeypatch):
    os.mkfifo(pipe := tmp_path / "pipe.mkv")
    sender = threading.Thread(target=pipe.write_bytes, args=[encode(tmp_path / "a.mkv", masks).read_bytes()])
    sender.start()
    assert_shows(pipe, masks)
    sender.join()
    monkeypatch.setattr("tcfdnet.io.video.PIPE_PATIENCE_S", 0.01)
    with pytest.raises(TcfdnetError, match="nothing writes to it"):
        find(pipe)


@linux_only
@pytest.mark.parametrize("name", ["a.npz", "a.npy", "a.pkl", "a.bag", "frames/1.png", "frames/1.pcd", "frames/1.bin"])
def test_a_pipe_in_place_of_another_file_is_refused(tmp_path, name):
    (tmp_path / "frames").mkdir()
    os.mkfifo(tmp_path / name)
    with pytest.raises(TcfdnetError, match="is a pipe"):
        find(tmp_path / name.split("/")[0])
