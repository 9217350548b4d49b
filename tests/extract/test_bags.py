import json
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from mcap.writer import Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tcfdnet import TcfdnetError
from tcfdnet.io.opening import open_sources
from tcfdnet.simulate.recordings import SceneLidar
from tcfdnet.workflows.walks import ReadOptions, find, walks_in

FORMATS = ["ros1", "ros1-lz4", "sqlite3", "mcap", "mcap-zstd"]
MAKERS_TYPES = {
    "livox_interfaces/msg/CustomPoint": "uint32 t\nfloat32 x\nfloat32 y\nfloat32 z\nuint8 r\nuint8 tag\nuint8 line",
    "livox_interfaces/msg/CustomMsg": (
        "std_msgs/Header header\nuint64 timebase\nuint32 point_num\nuint8 id\nuint8[3] rsvd\nCustomPoint[] points"
    ),
    "velodyne_msgs/msg/VelodyneScan": "std_msgs/Header header",
}
TENTHS = np.arange(100) / 10


@pytest.fixture(scope="module")
def body(actors):
    """Two seconds of one person's points alone."""
    return [scan[::4] for scan in SceneLidar(32, 900).scan(actors[:1], 20, np.random.default_rng(0), yard=False)]


def assert_is(bag, body, warnings=()):
    findings = find(bag)
    (found,) = findings.walks
    assert np.array_equal(np.concatenate(found.walk.frames), np.concatenate(body))
    assert found.walk.times == pytest.approx(TENTHS[:20], abs=0.01)
    assert found.walk.fps == pytest.approx(10, rel=0.005)
    assert all(part in warning for part, warning in zip(warnings, findings.warnings, strict=True))


def message(types, data, kind, ros1, stamp=0):
    make = lambda name, *values: types.types[name.replace("/", "/msg/")](*values)  # noqa: E731
    header = make(
        "std_msgs/Header", *[0] * ros1, make("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9)), "sensor"
    )
    if kind == "points":  # padded, and with intensity first
        fields = [make("sensor_msgs/PointField", name, 4 * i, 7, 1) for i, name in enumerate("ixyz")]
        rows = np.c_[data[:, :1], data, data[:, :1]].astype("<f4").view(np.uint8).ravel()
        return make("sensor_msgs/PointCloud2", header, 1, len(data), fields, False, 20, len(rows), rows, True)
    if kind == "livox":
        points = [make("livox_interfaces/CustomPoint", 7, *point, 1, 2, 3) for point in data.tolist()]
        return make("livox_interfaces/CustomMsg", header, 5, len(points), 1, np.zeros(3, np.uint8), points)
    if kind == "packets":
        return make("velodyne_msgs/VelodyneScan", header)
    if kind == "h264":
        return make("sensor_msgs/CompressedImage", header, "h264", np.frombuffer(data, np.uint8))
    if kind == "png":
        return make("sensor_msgs/CompressedImage", header, "png", cv2.imencode(".png", data)[1].ravel())
    return make("sensor_msgs/Image", header, *data.shape[:2], kind, 0, data[0].nbytes, data.view(np.uint8).ravel())


def write_bag(folder, form, topics, logged=TENTHS, stamps=0 * TENTHS):
    """`topics` maps a name to its kind and its frames at 10 Hz. A frame of None is not recorded."""
    ros1 = form.startswith("ros1")
    types, path = (get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST), folder / ("a.bag" if ros1 else "a"))
    for name, definition in MAKERS_TYPES.items():
        types.register(get_types_from_msg(definition, name))
    if ros1:
        writer = rosbag1.Writer(path)
        if "lz4" in form:
            writer.set_compression(writer.CompressionFormat.LZ4)
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[form.split("-")[0].upper()])
        if "zstd" in form:
            mode = rosbag2.CompressionMode[[*form.upper().split("-"), "STORAGE"][2]]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    events = sorted((n, topic) for topic, (_, frames) in topics.items() for n, f in enumerate(frames) if f is not None)
    with writer:
        connections = {}
        for number, topic in events:
            sent = message(types, topics[topic][1][number], topics[topic][0], ros1, stamps[number])
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, sent.__msgtype__, typestore=types)
            data = (types.serialize_ros1 if ros1 else types.serialize_cdr)(sent, sent.__msgtype__)
            writer.write(connections[topic], 1_700_000_000 * 10**9 + round(logged[number] * 1e9), data)
    return path


@pytest.mark.parametrize("form", FORMATS)
def test_topics_read_back_exactly(film, scans, tmp_path, form):
    topics = {"/points": ("points", scans[:3]), "/raw": ("bgr8", film[:3]), "/small": ("png", film[:3])}
    with open_sources(write_bag(tmp_path, form, topics), ReadOptions(topics=list(topics))) as (points, raw, small):
        assert all(np.array_equal(frame.data, scan) for frame, scan in zip(points.frames(), scans[:3], strict=True))
        for source in raw, small:
            assert np.array_equal([frame.data for frame in source.frames()], np.array(film[:3])[..., ::-1])
        assert (points.fps, points.warnings) == (10, [])


@pytest.mark.parametrize("form", FORMATS)
def test_a_cut_bag_gives_what_could_be_read(scans, tmp_path, caplog, form):
    bag = write_bag(tmp_path, form, {"/points": ("points", scans)})
    file = max(bag.iterdir(), key=lambda path: path.stat().st_size) if bag.is_dir() else bag
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    (found,) = walks_in(bag)
    assert 22 <= found.last <= 26
    assert f"reading stopped at frame {found.last + 1}" in caplog.text


def test_topics_are_chosen_or_asked_for(film, tmp_path):
    depth = [np.zeros((4, 4), np.uint16)] * 2
    bag = write_bag(tmp_path, "mcap", {"/left": ("bgr8", film[:2]), "/depth": ("16UC1", depth)})
    with open_sources(next(bag.glob("*.mcap")), ReadOptions()) as sources:
        assert [source.name for source in sources] == [f"{bag / 'a.mcap'} /left"]
    with pytest.raises(TcfdnetError, match=r"no images or clouds on /nope.*/left"):
        find(bag, ReadOptions(topics=["/nope"]))
    bag = write_bag(tmp_path, "ros1", {"/left": ("bgr8", film[:2]), "/right": ("bgr8", film[:2])})
    with pytest.raises(TcfdnetError, match=r"/left, /right.*--topic"):
        walks_in(bag)
    bag.write_bytes(b"not a bag")
    with pytest.raises(TcfdnetError, match="is not a ROS bag"):
        walks_in(bag)


def test_a_subjects_passes_are_paired_by_time(film, scans, run_cli, tmp_path):
    """The person passes twice. The LiDAR is switched on for the second pass only."""
    empty = np.median(film[::4], axis=0).astype(np.uint8)
    topics = {
        "/camera": ("bgr8", film[10:30] + [empty] * 20 + film[10:30]),
        "/lidar": ("points", [None] * 40 + scans[10:30]),
    }
    bag = write_bag(tmp_path, "mcap", topics)
    status, output, _ = run_cli("extract", bag, "--subject", "Ada", "--all", "--out", tmp_path / "site", "--json")
    assert status == 0
    filed = [(Path(walk["path"]).parts[-2:], walk["first"]) for walk in json.loads(output)["walks"]]
    assert filed == [(("pass-001", "camera.npz"), 0), (("pass-002", "camera.npz"), 40), (("pass-002", "lidar.npz"), 0)]


THREES = TENTHS // 0.2999 * 0.3 + 0.2 + np.arange(100) % 3 / 100
CLOCKS = {
    "logged in threes": (THREES, 50 + TENTHS),
    "logged after a stall": (np.where(abs(TENTHS - 1) < 0.55, 1.55 + TENTHS / 100, TENTHS), 50 + TENTHS),
    "converted all at once": (TENTHS / 1000, 50 + TENTHS),
    "logged in threes, and never stamped": (THREES, 0 * TENTHS),
    "stamped in whole seconds": (TENTHS, TENTHS // 1),
    "stamped by a clock that is then set": (TENTHS, TENTHS + 1e9 * (TENTHS > 1)),
}


@pytest.mark.parametrize("clocks", CLOCKS)
def test_frames_are_timed_by_whichever_clock_is_sane(body, tmp_path, clocks):
    assert_is(write_bag(tmp_path, "ros1", {"/points": ("points", body)}, *CLOCKS[clocks]), body)


@pytest.mark.parametrize("form", ["ros1", "sqlite3"])
def test_livox_messages_are_points(body, tmp_path, form):
    assert_is(write_bag(tmp_path, form, {"/livox": ("livox", body)}), body)


@pytest.mark.parametrize("form", ["sqlite3", "mcap", "sqlite3-zstd-message", "mcap-zstd-message", "sqlite3-zstd-file"])
def test_a_ros_2_bag_needs_no_metadata(body, tmp_path, form):
    bag = write_bag(tmp_path, form, {"/points": ("points", body)})
    assert_is(bag, body)
    (bag / "metadata.yaml").unlink()
    assert_is(bag, body)
    assert_is(next(bag.iterdir()), body)


def test_a_bag_that_is_still_active_is_read(body, tmp_path):
    bag = write_bag(tmp_path, "ros1", {"/points": ("points", body)}).rename(tmp_path / "a.bag.active")
    assert_is(bag, body)
    content = bag.read_bytes()
    place = content.index(b"index_pos=") + len(b"index_pos=")
    bag.write_bytes(content[:place] + bytes(8) + content[place + 8 :])
    assert_is(bag, body, ["reading stopped at frame 20"])


def test_mcap_may_hold_ros_1_messages(body, tmp_path):
    types = get_typestore(Stores.ROS1_NOETIC)
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start("ros1")
        channel = writer.register_channel(
            "/p", "ros1", writer.register_schema("sensor_msgs/PointCloud2", "ros1msg", b"")
        )
        for number, scan in enumerate(body):
            sent = message(types, scan, "points", ros1=True)
            writer.add_message(channel, number * 10**8, bytes(types.serialize_ros1(sent, sent.__msgtype__)), 0)
        writer.finish()
    assert_is(tmp_path / "a.mcap", body)


def test_the_start_of_a_cut_chunk_is_read(body, tmp_path):
    file = write_bag(tmp_path, "mcap", {"/points": ("points", body)}) / "a.mcap"
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    (found,) = walks_in(file)
    assert 6 < len(found.walk) < 14
    assert all(map(np.array_equal, found.walk.frames, body))


def test_h264_in_compressed_images_is_video_and_a_sensor_that_cannot_be_read_is_named(film, tmp_path):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width, encoder.pix_fmt = *film[0].shape[:2], "yuv420p"
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18"}
    packets = [bytes(packet) for frame in film for packet in encoder.encode(av.VideoFrame.from_ndarray(frame, "bgr24"))]
    findings = find(write_bag(tmp_path, "mcap", {"/camera": ("h264", packets), "/velodyne": ("packets", [0] * 3)}))
    assert [(found.start_s, found.end_s, len(found.walk)) for found in findings.walks] == [(0, pytest.approx(4), 40)]
    assert ["/velodyne was not read" in warning for warning in findings.warnings] == [True]
