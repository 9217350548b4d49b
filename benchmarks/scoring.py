"""Scoring time against the bare matrix products, and memory, on embeddings of SUSTech1K's size.

OMP_NUM_THREADS=1 python benchmarks/scoring.py [--rounds 1]
"""

import argparse
import resource
import time

import numpy as np

from tcfdnet.bench.timing import spread
from tcfdnet.evaluation import Embeddings, score
from tcfdnet.evaluation.protocols import OVERALL, Sustech1k
from tcfdnet.simulate import CONDITIONS, VIEWS


def random_walks(count):
    """Each person has 00-nm and one other condition from every view."""
    rng, index = np.random.default_rng(0), np.arange(count)
    person = index // 24
    conditions = np.where(index % 24 < 12, "00-nm", np.array([f"01-{tag}" for tag in CONDITIONS])[person % 8])
    centres = 0.25 * rng.standard_normal((person[-1] + 1, 16, 256), np.float32)
    sensors = []
    for _ in range(2):
        vectors = rng.standard_normal((count, 16, 256), np.float32)
        for row, own in enumerate(person):
            vectors[row] += centres[own]
        sensors.append(Embeddings(vectors, person, conditions, np.array(VIEWS)[index % 12]))
    return sensors


def cpu_seconds(work, *arguments, **options):
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def products_seconds(probes, gallery):
    """One contiguous probes-by-gallery product for each part, and nothing else."""
    rows, columns = Sustech1k().probes(probes)[OVERALL], Sustech1k().gallery(gallery)
    out = np.ones((rows.sum(), columns.sum()), np.float32)
    parts = ((probes.vectors[rows, part], gallery.vectors[columns, part]) for part in range(16))
    return sum(cpu_seconds(np.matmul, a, b.T, out=out) for a, b in parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()

    camera, lidar = random_walks(19_228)
    ours, ratios, peaks = [], [], []
    for _ in range(options.rounds):
        ours.append(cpu_seconds(score, camera, lidar, "sustech1k", resamples=1000))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
        ratios.append(ours[-1] / (products_seconds(camera, lidar) + products_seconds(lidar, camera)))
    if ours:
        print(f"19,228 both ways: {spread(ours)} s; times the bare products: {spread(ratios)}")
        print(f"Peak memory, with the embeddings: {peaks[0]:.2f} GB")


if __name__ == "__main__":
    main()
