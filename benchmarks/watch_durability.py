"""Whether a pass is lost or doubled by cut streams, kills and a broker's outage: python benchmarks/watch_durability.py

Needs ffmpeg, mediamtx and mosquitto. Live, a camera films one person after another, and is cut off 20 times while the
watcher is killed 20 times. Then the same footage is read from a folder of 7 s files, under 20 more kills.
"""

import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from shutil import copy

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from watch import door, servers
from watch.door import seconds, watching

from tcfdnet import Gallery
from tcfdnet.watch import watch

TROUBLES, LOOPS, FILE_S = 20, 12, 7
rng = random.Random(0)


class Cable:
    """Carries connections to a port on loopback, and can be pulled."""

    def __init__(self, port: int) -> None:
        self._listener, self._to, self._ends = socket.create_server(("127.0.0.1", 0)), port, []
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._to))
            self._ends += ends
            for pair in ends, ends[::-1]:
                threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65_536):
                target.sendall(data)

    def pull(self) -> None:
        while self._ends:
            with suppress(OSError):
                self._ends.pop().shutdown(socket.SHUT_RDWR)


def live(folder: Path, video: Path, gallery: Gallery) -> None:
    printed, loop_s = [], len(door.frames()) / door.FPS
    with ExitStack() as stack:
        rtsp, broker = (stack.enter_context(start(folder)) for start in (servers.rtsp_server, servers.broker))
        heard, cable = stack.enter_context(servers.subscribed(broker.port)), Cable(rtsp.port)
        stack.enter_context(servers.publishing(video, servers.rtsp_address(rtsp.port, "door"), loops=-1))
        began, source = time.time(), f"door={servers.rtsp_address(cable.port, 'door')}"
        for run in range(TROUBLES + 1):
            with watching(gallery.path, source, "--mqtt", f"mqtt://127.0.0.1:{broker.port}") as watcher:
                servers.until(lambda: any("Watching" in line for line in watcher.said))
                if run == TROUBLES:
                    time.sleep(10)
                    watcher.terminate()
                    watcher.wait()
                else:
                    time.sleep(rng.uniform(0, 6))
                    cable.pull()
                    time.sleep(rng.uniform(3, 12))
            printed += watcher.passes
            if run in (8, 11):
                broker.stop() if run == 8 else broker.start()
        ended, sent = time.time(), servers.passes_in(heard)

    passes, crossings = gallery.passes(), Counter()
    middles = [(found.start_s + found.end_s) / 2 for found in door.walks_in(video)]
    truth = [began + loop * loop_s + middle for loop in range(int((ended - began) / loop_s) + 1) for middle in middles]
    for each in passes:
        ways = [n for n in range(len(truth)) if each.direction in (None, door.EXPECTED[n % 2][1])]
        crossings[min(ways, key=lambda n: abs(truth[n] - seconds(each.at) - each.seconds / 2))] += 1
    unseen = [at for n, at in enumerate(truth) if at < ended and n not in crossings]
    unexplained = [at for at in unseen if not gallery.offline(since=at - 3, until=at + 3)]
    ids, versions = {each.id for each in passes}, Counter((each["id"], each["match"]) for each in sent)
    print(
        f"Live, for {ended - began:.0f} s: {len(passes)} passes recorded, of {len(crossings) + len(unseen)} crossings"
    )
    print(f"  printed but not in the gallery: {len({each['id'] for each in printed} - ids)}")
    print(f"  crossings recorded twice: {sum(count > 1 for count in crossings.values())}")
    print(f"  crossings not recorded: {len(unseen)}, of which outside a recorded gap: {len(unexplained)}")
    print(f"  never sent to MQTT: {len(ids - {each['id'] for each in sent})}; sent twice: {len(sent) - len(versions)}")
    print(f"  sent again with a name, after a cut: {len(versions) - len({each['id'] for each in sent})}")


def from_files(folder: Path, video: Path, gallery: Gallery, unbroken: Gallery) -> None:
    (files := folder / "files").mkdir()
    cutting = ["-c", "copy", "-f", "segment", "-segment_time", str(FILE_S), "-reset_timestamps", "1"]
    looping = ["ffmpeg", "-v", "error", "-stream_loop", str(LOOPS - 1), "-i", video]
    subprocess.run([*looping, *cutting, files / "%04d.mp4"], check=True)
    for path in sorted(files.iterdir()):
        path.rename(files / f"{door.BEGAN + timedelta(seconds=FILE_S * int(path.stem)):%Y%m%d_%H%M%S}.mp4")
    expected = list(watch(unbroken, {"door": files}, once=True))
    for _ in range(TROUBLES):  # each soon after it has recorded one more
        before = gallery.count_passes()
        with watching(gallery.path, f"door={files}", "--once") as watcher:
            servers.until(lambda: gallery.count_passes() > before or watcher.poll() is not None)  # noqa: B023
            time.sleep(rng.uniform(0, 0.3))
    left = len(list(watch(gallery, {"door": files}, once=True)))
    passes = gallery.passes()
    same = sum(
        (one.match, one.direction) == (other.match, other.direction) and abs(seconds(one.at) - seconds(other.at)) < 0.5
        for one, other in zip(passes, expected, strict=False)
    )
    print(f"From files: {2 * LOOPS} crossings, {len(expected)} passes unbroken, and {len(passes)} under kills")
    print(f"  the same in name, direction and time: {same}; left for the last run: {left}")


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    first = door.enrolled(folder / "site.db", video := door.record(folder / "door.mp4"))
    one, two, three = (Gallery(copy(first.path, folder / f"{n}.db"), first.model) for n in range(3))
    if "--files" not in sys.argv:
        live(folder, video, one)
    if "--live" not in sys.argv:
        from_files(folder, video, two, three)
