"""Streams, pipes and programs' frames, and whom the watcher tells."""

import json
import os
import signal
import subprocess
import threading
import time
from urllib.request import urlopen

import cv2
import pytest
from watch import servers
from watch.door import EXPECTED, FPS, frames, record, seconds, walks_in, watching, who
from watch.servers import PASSWORD, passes_in, publishing, rtsp_address, subscribed, until, web_server

from tcfdnet import TcfdnetError
from tcfdnet.io.tape import Stored
from tcfdnet.watch import Sensor, Settings, Watcher, backlog, watch
from tcfdnet.watch.backlog import Arrival, Backlog
from tcfdnet.watch.feed import Health

TOKEN = "a-token-from-the-environment"


def pairs(start=0.0, leave_out=()):
    return [(start + n / FPS, frame[..., ::-1]) for n, frame in enumerate(frames()) if n not in leave_out]


def test_an_rtsp_camera_reaches_mqtt_across_a_cut_and_an_outage(gallery, video, rtsp, broker):
    door, dead = rtsp_address(rtsp.port, f"door?password={PASSWORD}"), rtsp_address(rtsp.port, "nothing")
    arguments = f"door={door}", f"yard={dead}", "--mqtt", f"mqtt://site:{PASSWORD}@127.0.0.1:{broker.port}/site"
    served = "--serve", "--port", servers.free_port(), "--log-requests"
    with (
        subscribed(broker.port) as heard,
        watching(gallery.path, *arguments, *served, env=os.environ | {"TCFDNET_TOKEN": TOKEN}) as watcher,
    ):
        until(lambda: ("site/available", "online") in heard)
        with publishing(record(video.with_name("empty.mp4"), 0, 2), door, loops=-1):
            until(lambda: ("site/sensors/door/available", "online") in heard)
            time.sleep(3)
        began = time.time()
        with publishing(video, door):
            until(lambda: passes_in(heard))
            broker.stop()
            until(lambda: len(watcher.passes) == 2)
        broker.start()
        until(lambda: len(passes_in(heard)) == 2)
        with urlopen(f"http://127.0.0.1:{served[2]}/?token={TOKEN}") as page:
            assert page.status == 200
        watcher.send_signal(signal.SIGHUP)
        assert watcher.wait(60) == 0
        until(lambda: [text for topic, text in heard if topic == "site/available"][-1] == "offline")

    assert who(gallery.passes()) == EXPECTED
    assert passes_in(heard) == watcher.passes == [each.announcement() for each in gallery.passes()]
    from_file = [found.start_s for found in walks_in(video)]
    first, second = (seconds(each.at) - began for each in gallery.passes())
    assert second - first == pytest.approx(from_file[1] - from_file[0], abs=0.5)
    assert first == pytest.approx(from_file[0], abs=3)
    assert {gap.sensor for gap in gallery.offline(since=began - 2, until=time.time())} == {"door", "yard"}
    told = "".join(watcher.said) + str(heard) + gallery.path.read_bytes().decode(errors="replace")
    assert "yard is offline" in told
    assert "GET / 200" in told
    assert PASSWORD not in told
    assert TOKEN not in told


def test_a_recording_through_a_pipe_loses_no_frame_and_keeps_its_spacing(gallery, tmp_path):
    video = record(tmp_path / "door.ts", form="mpegts")
    with subprocess.Popen(["cat", video], stdout=subprocess.PIPE) as cat:
        passes = list(watch(gallery, {"door": Sensor(f"/dev/fd/{cat.stdout.fileno()}", live=False)}))
    assert who(passes) == EXPECTED
    first, second = (found.start_s for found in walks_in(video))
    assert seconds(passes[1].at) - seconds(passes[0].at) == pytest.approx(second - first, abs=0.1)
    assert [(state.frames, state.dropped) for state in gallery.watched()] == [(len(frames()), 0)]


def test_an_http_camera_of_jpegs(gallery):
    def send(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        for frame in frames():
            jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
            request.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
            request.wfile.write(jpeg + b"\r\n")

    with web_server(send) as port:
        camera = Sensor(f"http://127.0.0.1:{port}/video", fps=FPS, live=False)
        assert who(watch(gallery, {"door": camera}, once=True)) == EXPECTED


def test_frames_keep_their_own_time_and_a_broken_source_stops_no_other(gallery):
    def broken():
        yield from pairs()[:5]
        raise OSError("unplugged")

    with pytest.raises(TcfdnetError, match=r"yard: .*unplugged"):
        list(watch(gallery, {"door": pairs(1.7e9), "yard": broken()}))
    assert who(passes := gallery.passes()) == EXPECTED
    assert (passes[0].clock, seconds(passes[0].at)) == ("stream", pytest.approx(1.7e9 + 4, abs=1.5))


def test_someone_who_walks_on_through_a_cut_passes_once(gallery):
    list(watch(gallery, {"door": pairs(1.7e9, leave_out=range(57, 79))}))
    assert [each.direction for each in gallery.passes()] == ["right", "left"]
    (gap,) = gallery.offline(until=1.7e9 + 20)
    assert gap.seconds == pytest.approx(2.3, abs=0.25)


def test_the_time_of_someone_still_in_view_is_not_yet_claimed_as_watched(gallery, video):
    def stalling():
        yield from pairs(1.7e9)[:140]
        resume.wait()

    resume, second = threading.Event(), 1.7e9 + walks_in(video)[1].start_s
    with Watcher(gallery, Settings({"door": Sensor(stalling(), live=False)})) as watcher:
        until(lambda: watcher.sensors[0].health.frames == 140 and gallery.count_passes())
        watcher.sensors[0].ledger.save()
        (gap,) = gallery.offline(until=1.7e9 + 60)
        resume.set()
    assert seconds(gap.since) < second


def test_a_webhook_is_retried_in_order_and_after_a_restart(gallery, video):
    statuses, taken = [503, 302], []

    def receive(request):
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        status = statuses.pop(0) if statuses and mended else 200 if mended else 500
        if status == 200:
            taken.append((body, request.path, request.headers["Authorization"]))
        request.send_response(status)
        request.send_header("Location", "/elsewhere")
        request.end_headers()

    with web_server(receive) as port:
        mended, address = False, f"http://a:b%40@127.0.0.1:{port}/hook?key=1"
        passes = list(watch(gallery, {"door": video}, webhook=address))
        mended = True
        with Watcher(gallery, Settings({"door": Sensor(video)}, webhook=address)) as watcher:
            until(lambda: not watcher.couriers[0].waiting())
    assert taken == [(each.announcement(), "/hook?key=1", "Basic YTpiQA==") for each in passes]
    assert len(taken) == 2


def test_a_sensor_has_one_watcher(gallery, tmp_path):
    with Watcher(gallery, Settings({"door": Sensor(tmp_path)})), pytest.raises(TcfdnetError, match="Another program"):
        list(watch(gallery, {"door": tmp_path}))


class TestBacklog:
    @pytest.fixture
    def clock(self, monkeypatch):
        class Clock:
            now = 0.0

            def monotonic(self):
                return self.now

        monkeypatch.setattr(backlog, "time", clock := Clock())
        return clock

    @pytest.mark.parametrize(("size", "speed"), [(10, 0.5), (10, 0.05), (backlog.MAX_BYTES // 20, 0.5), (10, 1)])
    def test_a_slow_reader_is_never_far_behind_and_resumes_at_a_key_frame(self, clock, size, speed):
        health, taken = Health("door"), []
        waiting = Backlog(health)
        for number in range(3_000):
            clock.now = number / 10
            waiting.put(Arrival(Stored(clock.now, size, number), number % 10 == 0, 0, ""))
            if number % round(1 / speed) == 0 and (arrival := waiting.get(0)):
                assert clock.now - arrival.stored.stamp <= backlog.MAX_LAG_S
                assert arrival.key or arrival.stored.content == taken[-1] + 1
                taken.append(arrival.stored.content)
        left = len(list(iter(lambda: waiting.get(0), None)))
        assert len(taken) + health.dropped + left == 3_000
        assert (health.dropped > 0) == (speed < 1)
        assert len(taken) > 0.8 * 3_000 * speed
