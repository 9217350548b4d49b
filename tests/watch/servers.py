"""A real RTSP server, a real MQTT broker and a webhook's receiver, each on loopback alone."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt import client as mqtt

PASSWORD = "open-sesame-42"
MEDIAMTX = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers: [{{user: site, pass: {password}, permissions: [{{action: publish}}, {{action: read}}]}}]
paths: {{all_others: }}
"""
MOSQUITTO = """
listener {port} 127.0.0.1
allow_anonymous true
persistence true
persistence_location {folder}/
user {user}
log_dest none
"""


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not come about"
        time.sleep(0.05)
    return result


class Daemon:
    """A server that can be stopped and started again on its port."""

    def __init__(self, command, port):
        self.command, self.port = command, port

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        until(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, f"{self.command[0]} did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, *_):
        self.process.terminate()
        self.process.wait()

    __enter__, __exit__ = start, stop


def rtsp_server(folder):
    (config := folder / "mediamtx.yml").write_text(MEDIAMTX.format(port=(port := free_port()), password=PASSWORD))
    return Daemon([program("mediamtx"), config], port)


def rtsp_address(port, path):
    return f"rtsp://site:{PASSWORD}@127.0.0.1:{port}/{path}"


@contextmanager
def publishing(video, address, loops=0):
    """A camera, which sends `video` at its own pace."""
    reading = ["-re", "-stream_loop", str(loops), "-i", video]
    command = ["ffmpeg", "-nostdin", "-v", "fatal", *reading, "-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp"]
    with subprocess.Popen([*command, address]) as camera:
        try:
            yield camera
        finally:
            camera.kill()


def broker(folder):
    import pwd

    settings = {"port": (port := free_port()), "folder": folder, "user": pwd.getpwuid(os.getuid()).pw_name}
    (config := folder / "mosquitto.conf").write_text(MOSQUITTO.format(**settings))
    return Daemon([program("mosquitto"), "-c", config], port)


@contextmanager
def subscribed(port):
    """Yields the (topic, text) of every message. Its session outlasts the broker's restart."""
    heard, ready = [], threading.Event()
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    client.on_message = lambda _client, _data, message: heard.append((message.topic, message.payload.decode()))
    client.on_subscribe = lambda *_: ready.set()
    client.reconnect_delay_set(1, 1)
    client.connect("127.0.0.1", port)
    client.subscribe("#", qos=1)
    client.loop_start()
    assert ready.wait(30)
    try:
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()


def passes_in(heard):
    return [json.loads(text) for topic, text in heard if topic.endswith("/passes")]


@contextmanager
def web_server(answer):
    """`answer` is given each request's handler. Yields the port."""
    handler = type("Handler", (BaseHTTPRequestHandler,), {"do_GET": answer, "do_POST": answer})
    handler.log_message = lambda *_: None
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
