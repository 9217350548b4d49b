import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from tcfdnet import TcfdnetError
from tcfdnet.io.bags import open_bag
from tcfdnet.workflows.find import walks_in

FORMATS = ["ros1", "ros1-lz4", "sqlite3", "mcap", "mcap-zstd"]


def message(types, data, kind, ros1):
    make = lambda name, *values: types.types[name.replace("/", "/msg/")](*values)  # noqa: E731
    header = make("std_msgs/Header", *[0] * ros1, make("builtin_interfaces/Time", 0, 0), "sensor")
    if kind == "points":  # padded, and with intensity first
        fields = [make("sensor_msgs/PointField", name, 4 * i, 7, 1) for i, name in enumerate("ixyz")]
        rows = np.c_[data[:, :1], data, data[:, :1]].astype("<f4").view(np.uint8).ravel()
        return make("sensor_msgs/PointCloud2", header, 1, len(data), fields, False, 20, len(rows), rows, True)
    if kind == "png":
        return make("sensor_msgs/CompressedImage", header, "png", cv2.imencode(".png", data)[1].ravel())
    return make("sensor_msgs/Image", header, *data.shape[:2], kind, 0, data[0].nbytes, data.view(np.uint8).ravel())


def write_bag(folder, form, topics):
    """`topics` maps a name to its kind and its frames at 10 Hz. A frame of None is not recorded."""
    ros1 = form.startswith("ros1")
    types, path = (get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST), folder / ("a.bag" if ros1 else "a"))
    if ros1:
        writer = rosbag1.Writer(path)
        if "lz4" in form:
            writer.set_compression(writer.CompressionFormat.LZ4)
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[form.split("-")[0].upper()])
        if "zstd" in form:
            writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    events = sorted((n, topic) for topic, (_, frames) in topics.items() for n, f in enumerate(frames) if f is not None)
    with writer:
        connections = {}
        for number, topic in events:
            sent = message(types, topics[topic][1][number], topics[topic][0], ros1)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, sent.__msgtype__, typestore=types)
            data = (types.serialize_ros1 if ros1 else types.serialize_cdr)(sent, sent.__msgtype__)
            writer.write(connections[topic], 1_700_000_000 * 10**9 + number * 10**8, data)
    return path


@pytest.mark.parametrize("form", FORMATS)
def test_topics_read_back_exactly(film, scans, tmp_path, form):
    topics = {"/points": ("points", scans[:3]), "/raw": ("bgr8", film[:3]), "/small": ("png", film[:3])}
    points, raw, small = open_bag(write_bag(tmp_path, form, topics), list(topics))
    assert all(np.array_equal(*pair) for pair in zip(points.frames(), scans[:3], strict=True))
    for source in raw, small:
        assert np.array_equal(list(source.frames()), np.array(film[:3])[..., ::-1])
    assert (points.fps, points.damage) == (10, [])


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
    assert [source.name for source in open_bag(next(bag.glob("*.mcap")))] == [f"{bag / 'a.mcap'} /left"]
    with pytest.raises(TcfdnetError, match=r"no images or clouds on /nope.*/left"):
        open_bag(bag, ["/nope"])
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
