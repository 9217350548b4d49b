"""Search time, memory and exactness as a gallery grows: python benchmarks/gallery_scale.py [WALKS...]

The embeddings are random, in the shipped model's shape, two walks a person. A search is timed from the
probe's embedding to the decision, and includes writing the audit log to disk.
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from tcfdnet import Gallery, Modality, load
from tcfdnet.gallery import Template

MODEL = load()
rng = np.random.default_rng(0)


def random_embeddings(count):
    values = rng.standard_normal((count, *MODEL.shape), np.float32)
    return values / np.linalg.norm(values, axis=2, keepdims=True)


def timed(call, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = call(*arguments)
    return result, time.perf_counter() - wall, time.process_time() - cpu


def measure(path, count):
    walks = random_embeddings(count)
    gallery = Gallery(path, MODEL)
    gallery.enroll_templates((f"p{i // 2}", Template(walk, Modality.LIDAR)) for i, walk in enumerate(walks))
    _, loading, _ = timed(gallery.site)

    # Strangers are the hardest test of rank 1, since their nearest people are nearly tied.
    probes = random_embeddings(int(np.clip(20_000_000 / count, 20, 1000)))
    runs = [timed(gallery.identify, Template(probe, Modality.CAMERA)) for probe in probes]
    exact = (probes[:, 0].astype(float) @ walks[:, 0].astype(float).T).argmax(1) // 2
    agreed = sum(run[0].candidates[0].name == f"p{person}" for run, person in zip(runs, exact, strict=True))
    low, middle, high = np.percentile([1000 * run[1] for run in runs], [5, 50, 95])

    gallery.close()
    tracemalloc.start()
    gallery.identify(Template(probes[0], Modality.CAMERA))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    _, erase, _ = timed(gallery.remove, "p0")
    print(
        f"{count:>9,} walks: search {middle:.1f} ms (5-95%: {low:.1f}-{high:.1f};"
        f" CPU {1000 * np.median([run[2] for run in runs]):.1f}), exact at rank 1 in {agreed}/{len(runs)},"
        f" load {loading:.2f} s, peak memory {peak / 1e6:,.1f} MB, file {path.stat().st_size / 1e6:,.1f} MB,"
        f" remove {erase:.2f} s",
        flush=True,
    )


if __name__ == "__main__":
    for count in [int(argument) for argument in sys.argv[1:]] or [1_000, 100_000, 1_000_000]:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder) / "gallery.db", count)
