"""Whether `watch` keeps up with four 1080p cameras and a LiDAR, and how soon it announces each pass.

python benchmarks/watch_load.py [SECONDS] [--together]

Needs ffmpeg and mediamtx. The watcher, the RTSP server and the senders all share two cores. Each sensor has someone
in view for about a third of the time: in turn, or with --together all at once.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from videos import encode
from watch import servers
from watch.door import seconds, watching
from watch.scanners import SimulatedOuster, replay

import tcfdnet
from tcfdnet.simulate.recordings import SceneCamera, SceneLidar
from tcfdnet.workflows.door import CROSSING_S, crossing_of, filmed
from tcfdnet.workflows.sample import enroll_sample

CAMERAS, FPS, LOOP_S, SETTLING_S = 4, 15, 20, 10
BEAMS, COLUMNS = 64, 1600


def footage(folder: Path) -> tuple[Path, Path]:
    """A crossing and a second of the empty scene, with a sensor's noise, at 4 Mbit/s."""
    camera, paths = SceneCamera(1920, 1080), (folder / "crossing.ts", folder / "empty.ts")
    for path, actors, length in zip(paths, ([crossing_of(2, False, FPS)], []), (CROSSING_S, 2.5), strict=True):
        if not path.exists():
            rate = {"crf": "18", "maxrate": "4M", "bufsize": "4M", "g": "30", "bf": "0"}
            encode(path, list(filmed(actors, length, camera, FPS)), FPS, form="mpegts", **rate)
    return paths


def looped(folder: Path, lead: int) -> Path:
    """A crossing after `lead` empty clips, filled up with more."""
    crossing, empty = footage(folder)
    clips = [empty] * lead + [crossing] + [empty] * (round((LOOP_S - CROSSING_S) / 2.5) - lead)
    (listing := folder / "clips.txt").write_text("".join(f"file '{clip.name}'\n" for clip in clips))
    path = folder / f"loop-{lead}.mp4"
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-f", "concat", "-i", listing, "-c", "copy", path], check=True)
    return path


def lidar_packets(lead_s: float) -> tuple[list[list[bytes]], int]:
    lidar, ouster, rng = SceneLidar(BEAMS, COLUMNS), SimulatedOuster(BEAMS, COLUMNS), np.random.default_rng(0)
    empty = list(lidar.scan([], 5, rng))
    # The sensor's stamps stand still, so the scans are timed by their arrival.
    still = [ouster.packets(scan, 0) for scan in empty]
    crossing = [ouster.packets(scan, 0) for scan in lidar.scan([crossing_of(2, True)], round(10 * LOOP_S / 3), rng)]
    rest = [still[n % 5] for n in range(10 * LOOP_S - len(crossing))]
    return rest[: round(10 * lead_s)] + crossing + rest[round(10 * lead_s) :], len(empty[0])


def cpu_seconds(process: int) -> float:
    return sum(map(int, Path(f"/proc/{process}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def main(length_s: float, together: bool) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        clips = Path(os.environ.get("CLIPS", folder))  # to keep them between runs
        videos = [looped(clips, 2 if together else number + 2) for number in range(CAMERAS)]
        scans, points = lidar_packets(5 if together else 2.5)
        enroll_sample(gallery := tcfdnet.Gallery(folder / "site.db", tcfdnet.load()))
        metadata = SimulatedOuster(BEAMS, COLUMNS).write_metadata(folder / "ouster.json")
        rtsp, port = stack.enter_context(servers.rtsp_server(folder)), servers.free_port(socket.SOCK_DGRAM)
        cameras = {f"camera{number}": servers.rtsp_address(rtsp.port, number) for number in range(CAMERAS)}
        sources = cameras | {"lidar": f"ouster://127.0.0.1:{port}?metadata={metadata}"}
        for video, address in zip(videos, cameras.values(), strict=True):
            stack.enter_context(servers.publishing(video, address, loops=-1))
        stack.callback((done := threading.Event()).set)
        threading.Thread(target=replay, args=[cycle(scans), port, done.is_set], daemon=True).start()
        watcher = stack.enter_context(watching(gallery.path, *(f"{name}={at}" for name, at in sources.items())))

        time.sleep(SETTLING_S)
        began, cpu, delays = time.time(), cpu_seconds(watcher.pid), {}
        while time.time() < began + length_s:
            for each in watcher.passes[len(delays) :]:
                delays[len(delays)] = time.time() - seconds(each["at"]) - each["seconds"]
            time.sleep(0.02)
        cores = (cpu_seconds(watcher.pid) - cpu) / length_s
        status = Path(f"/proc/{watcher.pid}/status").read_text()
        states, passes = gallery.watched(), watcher.passes[: len(delays)]

    timed = [n for n, each in enumerate(passes) if seconds(each["at"]) + each["seconds"] > began]
    print(f"{CAMERAS} cameras at {FPS} Hz, and {points:,} points at 10 Hz, for {length_s:.0f} s")
    for state in states:
        own = [n for n in timed if passes[n]["sensor"] == state.sensor]
        in_view = sum(passes[n]["seconds"] for n in own) / length_s
        print(
            f"  {state.sensor}: {state.frames} frames, {state.dropped} dropped, {len(own)} passes,"
            f" in view {in_view:.0%}, announced after {json.dumps([round(delays[n], 2) for n in own])} s"
        )
    median, most = np.quantile([delays[n] for n in timed], [0.5, 0.95])
    print(f"Announced after {median:.2f} s (median) and {most:.2f} s (95th percentile), of {len(timed)} passes")
    print(f"The watcher used {cores:.2f} cores and {int(status.split('VmHWM:')[1].split()[0]) / 1024:.0f} MB")
    print("".join(line for line in watcher.said if not line.startswith("Watching")), end="")


if __name__ == "__main__":
    main(next((float(word) for word in sys.argv[1:] if word[0] != "-"), 120), "--together" in sys.argv)
