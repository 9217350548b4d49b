"""LiDAR packets, live and captured."""

import json
import socket
from functools import cache

import numpy as np
import pytest
from watch.door import BEGAN, seconds
from watch.scanners import SimulatedOuster, replay, velodyne_packets, write_pcap
from watch.servers import free_port, until

from tcfdnet import Modality, TcfdnetError
from tcfdnet.gallery import sensors
from tcfdnet.gallery.transactions import transaction
from tcfdnet.io.opening import open_sources
from tcfdnet.io.options import ReadOptions
from tcfdnet.io.ouster import Ouster
from tcfdnet.simulate.recordings import SceneLidar
from tcfdnet.survey.learned import Survey
from tcfdnet.survey.paths import Link
from tcfdnet.watch import Sensor, Settings, Watcher, watch
from tcfdnet.workflows.door import crossing_of

OUSTER = SimulatedOuster(beams=48, columns=512)


@cache
def scans():
    lidar, rng = SceneLidar(48, 1080), np.random.default_rng(0)
    empty = list(lidar.scan([], 10, rng))
    return [*empty, *empty, *lidar.scan([crossing_of(0, leftward=True)], 50, rng), *empty, *empty]


@cache
def packets(maker):
    pack = OUSTER.packets if maker == "ouster" else velodyne_packets
    return [pack(scan, 3_595 + number / 10) for number, scan in enumerate(scans())]  # a Velodyne's hour turns over


@pytest.mark.parametrize("maker", ["ouster", "velodyne"])
def test_replayed_packets_give_the_pass_that_their_capture_does(gallery, tmp_path, maker):
    metadata = OUSTER.write_metadata(tmp_path / "yard.json")
    capture = write_pcap(tmp_path / "yard.pcap", packets(maker), BEGAN.timestamp())
    (captured,) = watch(gallery, {"captured": capture})
    assert (captured.direction, captured.clock) == ("left", "stream")
    assert seconds(captured.at) == pytest.approx(BEGAN.timestamp() + 2, abs=0.3)

    address = f"{maker}://127.0.0.1:{(port := free_port(socket.SOCK_DGRAM))}?metadata={metadata}"
    with Watcher(gallery, Settings({"live": Sensor(address, live=False)})) as watcher:
        replay([[b"noise"] * 5] * 5 + packets(maker), port)
        until(lambda: watcher.sensors[0].health.frames > 80)
        watcher.stop()
        (live,) = watcher
    assert (live.direction, live.match) == (captured.direction, captured.match)
    assert live.seconds == pytest.approx(captured.seconds, abs=0.25)


@pytest.mark.parametrize("maker", ["ouster", "velodyne"])
def test_a_capture_gives_back_the_points_and_survives_being_cut_short(tmp_path, maker):
    from scipy.spatial import KDTree

    OUSTER.write_metadata(tmp_path / "ouster.json")
    path = write_pcap(tmp_path / "yard.pcap", packets(maker)[40:46], BEGAN.timestamp())
    path.write_bytes(path.read_bytes()[:-700])
    with open_sources(path, ReadOptions()) as (source,):
        frames = list(source.frames())
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert len(frames[0].data) > 3_000
    assert np.quantile(KDTree(scans()[41]).query(frames[0].data)[0], 0.99) < 0.1


def test_linked_sensors_that_see_one_person_give_one_answer(gallery):
    with transaction(gallery.path, write=True) as db:
        for name in "east", "west":
            sensors.store(db, name, Modality.LIDAR, Survey())
        sensors.store_link(db, "east", "west", Link(2, 0, 1, (0, 0)), dated=True)

    def seen(began, points):
        return [(BEGAN.timestamp() + began + number / 10, scan[points]) for number, scan in enumerate(scans())]

    list(watch(gallery, {"east": seen(0, np.s_[::3]), "west": seen(2, np.s_[1::3]), "unlinked": seen(0, np.s_[2::3])}))
    (alone,), both = gallery.passes(sensor="unlinked"), gallery.passes(sensor="east") + gallery.passes(sensor="west")
    first, second = sorted(both, key=lambda each: each.id)
    assert (alone.same_as, first.same_as, second.same_as) == (None, None, first.id)
    assert (first.match, first.chance) == (second.match, second.chance)


@pytest.mark.parametrize("metadata", [None, "{", "[]", '{"data_format": {}}'])
def test_an_ousters_capture_needs_its_metadata(tmp_path, metadata):
    path = write_pcap(tmp_path / "yard.pcap", packets("ouster")[:3], BEGAN.timestamp())
    if metadata:
        path.with_suffix(".json").write_text(metadata)
    with pytest.raises(TcfdnetError, match="metadata"), open_sources(path, ReadOptions()):
        pass


def test_every_profile_decodes_as_ousters_own_sdk_does(tmp_path):
    core = pytest.importorskip("ouster.sdk.core")
    info, rng = core.SensorInfo.from_default(core.LidarMode._1024x10), np.random.default_rng(0)
    document = json.loads(info.to_json_string())
    document["beam_intrinsics"]["beam_to_lidar_transform"][11] = 20.0  # as in a dome
    document["config_params"]["udp_port_lidar"] = 7502
    profiles = set(core.UDPProfileLidar.__members__) - {"UNKNOWN", "OFF", "FIVE_WORD_PIXEL"}  # those that hold ranges
    assert len(profiles) > 10
    for profile in sorted(profiles):
        document["lidar_data_format"]["udp_profile_lidar"] = profile
        (metadata := tmp_path / "sensor.json").write_text(json.dumps(document))
        frame = core.LidarFrame(info := core.SensorInfo(metadata.read_text()))
        for name in frame.fields:
            if (field := frame.field(name)).dtype.kind == "u":
                field[:] = 8 * rng.integers(0, 30, field.shape)
        ranges = frame.field("RANGE")
        ranges[:] = 8 * rng.integers(50, 20_000, ranges.shape) * (rng.random(ranges.shape) > 0.1)
        frame.frame_id, frame.measurement_id[:], frame.timestamp[:] = 1, np.arange(1024), 1 + np.arange(1024)
        frame.status[:], frame.packet_timestamp[:] = 0xFFFFFFFF if profile == "LEGACY" else 1, 1
        sent = [bytes(packet.buf) for packet in core.frame_to_packets(frame, core.PacketFormat(info), 0, 0)]
        ours = Ouster(metadata)
        assert [ours.place(packet)[0] for packet in sent] == [n / 64 for n in range(64)], profile
        theirs = core.XYZLut(info)(ranges).swapaxes(0, 1)[ranges.T > 0]
        assert np.abs(ours.points(sent) - theirs).max() < 1e-3, profile
