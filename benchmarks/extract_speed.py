"""Extraction against real time and against the decoder, and its memory over an hour.

Run: python benchmarks/extract_speed.py [busy] [still] [lidar] [memory] [--keep DIR]

Three simulated people cross again and again, in 1080p H.264 at 30 Hz and in 100,000-point scans at 10 Hz.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

import tcfdnet
from tcfdnet.extract.passes import scene_passes
from tcfdnet.io.source import Source
from tcfdnet.simulate import Population, simulate_walk
from tcfdnet.simulate.recordings import SceneCamera, SceneLidar, crossing
from tcfdnet.workflows.walks import Findings, ReadOptions, find, walks_as_they_end

SECONDS, RUNS = 5, 3


def actors(fps: float) -> list:
    return crossing([Population(7).person(i) for i in range(3)], SECONDS, fps, np.random.default_rng(0))


def looped(frames: Iterable[np.ndarray], path: Path, fps: int, seconds: int) -> Path:
    """Encoded once, at a surveillance camera's 4 Mbit/s at most, and copied until it lasts `seconds`."""
    if path.exists():
        return path
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "crf": "23", "maxrate": "4M", "bufsize": "8M", "bf": "0"}
        stream, packets = container.add_stream("libx264", fps, options=options), []
        for frame in frames:
            if not stream.cctx.is_open:
                stream.cctx.height, stream.cctx.width = frame.shape[:2]
            packets += stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24"))
        packets += stream.encode()
        for number, packet in enumerate(islice(cycle(packets), fps * seconds)):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
            copy.pts = copy.dts = number
            container.mux(copy)
    return path


def timed(job: Callable[[], object]) -> np.ndarray:
    """Median seconds on the clock, and of the CPU."""

    def now() -> np.ndarray:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime])

    spent = []
    for _ in range(RUNS):
        started = now()
        job()
        spent.append(now() - started)
    return np.median(spent, axis=0)


def decode(video: Path) -> None:
    with av.open(video) as container:
        container.streams.video[0].cctx.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def report(name: str, spent: np.ndarray, seconds: float, video: Path | None = None) -> None:
    line = f"{name}: {seconds / spent[0]:.1f}x real time, and {spent[1] / seconds:.3f} of a core"
    if video:
        line += "; {:.2f} times the decoder's time, and {:.2f} times its CPU".format(
            *spent / timed(lambda: decode(video))
        )
    print(line, flush=True)


def busy(folder: Path) -> None:
    rng, gallery = np.random.default_rng(0), folder / "site.db"
    video = looped(SceneCamera(1920, 1080).film(actors(30), 30 * SECONDS, rng), folder / "busy.mp4", 30, 60)
    gallery.unlink(missing_ok=True)
    with tcfdnet.Gallery(gallery, tcfdnet.load()) as site:
        for number in range(6):
            site.enroll(str(number), simulate_walk(Population(7).person(number), "00-nm", "090", rng)[1], confirm=True)
    command = [sys.executable, "-m", "tcfdnet", "identify", gallery, video, "--json"]
    spent = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    report("identify, with start-up, on a minute of three people", spent, 60, video)


def still(folder: Path) -> None:
    video = looped(SceneCamera(1920, 1080).film([], 60, np.random.default_rng(0)), folder / "still.mp4", 30, 120)
    report("two minutes of a still scene", timed(lambda: find(video)), 120, video)


def lidar(_folder: Path) -> None:
    scans = list(SceneLidar().scan(actors(10), 10 * SECONDS, np.random.default_rng(0)))

    def extract() -> None:
        source = Source.of("scans", tcfdnet.Modality.LIDAR, islice(cycle(scans), 300), 300, np.arange(300) / 10)
        list(scene_passes(source, ReadOptions()))

    report("half a minute of scans", timed(extract), 30)


def memory(folder: Path) -> None:
    camera, passer = SceneCamera(480, 270), actors(10)[:1]
    frames = [
        frame
        for cast, count in (([], 250), (passer, 50))
        for frame in camera.film(cast, count, np.random.default_rng(0))
    ]
    video, resident = looped(frames, folder / "hour.mp4", 10, 3600), []
    for _ in walks_as_they_end(video, ReadOptions(), Findings()):
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20)
    print(
        f"an hour with {len(resident)} passes: {resident[9]:.0f} MiB at the tenth, and {resident[-1]:.0f} at the last"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (busy, still, lidar, memory)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--keep", type=Path, help="a folder in which the videos are kept between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name in arguments.parts or parts:
            parts[name](arguments.keep or Path(temporary))
