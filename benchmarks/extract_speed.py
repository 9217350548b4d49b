"""Extraction against real time, and its memory against the recording's length.

Three people cross again and again, in 720p video at 30 Hz and in 100,000-point scans at 10 Hz.
Run: python benchmarks/extract_speed.py
"""

import statistics
import tempfile
import time
import tracemalloc
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from tcfdnet.simulate import Population
from tcfdnet.simulate.recordings import SceneCamera, SceneLidar, crossing, save_scans, save_video
from tcfdnet.workflows.extract import extract

SECONDS, RUNS = 5, 3


def speed(name: str, recording: Path, folder: Path) -> None:
    extract([recording], folder / f"{name}-warm")
    wall, cpu = [], []
    for run in range(RUNS):
        started = time.perf_counter(), time.process_time()
        walks = extract([recording], folder / f"{name}-{run}").walks
        wall.append(SECONDS / (time.perf_counter() - started[0]))
        cpu.append(SECONDS / (time.process_time() - started[1]))
    print(
        f"{name}: {statistics.median(wall):.1f}x real time ({min(wall):.1f} to {max(wall):.1f}); "
        f"{statistics.median(cpu):.1f}x by CPU time; {len(walks)} walks"
    )


def memory(name: str, recordings: list[Path]) -> None:
    peaks = []
    for recording in recordings:
        tracemalloc.start()
        extract([recording], recording.with_name(f"{recording.stem}-walks"))
        peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
        tracemalloc.stop()
    print(f"{name}: peak {peaks[0]:.1f} MiB for one minute, and {peaks[1] / peaks[0]:.2f}x that for three")


def main() -> None:
    rng = np.random.default_rng(0)
    actors = crossing([Population(7).person(i) for i in range(3)], SECONDS, 30, rng)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        speed("camera", save_video(SceneCamera().film(actors, 30 * SECONDS, rng), folder / "v.mp4", 30), folder)
        scans = SceneLidar().scan([actor.every(3) for actor in actors], 10 * SECONDS, rng)
        speed("lidar", save_scans(scans, folder / "scans"), folder)

        # Smaller and slower sensors keep this part short.
        slow = [actor.every(6) for actor in actors]
        film = list(SceneCamera(480, 270).film(slow, 5 * SECONDS, rng))
        memory("camera", [save_video(islice(cycle(film), n), folder / f"{n}.mp4", 5) for n in (300, 900)])
        scans = list(SceneLidar(16, 900).scan(slow, 5 * SECONDS, rng))
        for count in 300, 900:
            (folder / f"s{count}").mkdir()
            for number, scan in enumerate(islice(cycle(scans), count)):
                np.save(folder / f"s{count}" / f"{1_700_000_000 + number / 5:.1f}.npy", scan)
        memory("lidar", [folder / "s300", folder / "s900"])


if __name__ == "__main__":
    main()
