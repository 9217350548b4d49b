"""The tuned engine against the reference engine, from raw walks to embeddings.

python benchmarks/embedding.py [MODEL] [--walks 8] [--seconds 2] [--rounds 5] [--device auto]
"""

import argparse
import statistics
import time

import numpy as np

import tcfdnet
from tcfdnet.simulate import DIRECTIONS, Population, Site, simulate_walk


def simulated_walks(count, seconds):
    rng, site, people = np.random.default_rng(0), Site(seconds=seconds), Population(4242)
    pairs = (simulate_walk(people.person(i), "00-nm", DIRECTIONS[i % 8], rng, site) for i in range(count // 2))
    return [walk for pair in pairs for walk in pair]


def seconds_taken(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def spread(values):
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?")
    parser.add_argument("--walks", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()

    walks = simulated_walks(options.walks, options.seconds)
    models = {name: tcfdnet.load(options.model, options.device, name) for name in ("reference", "auto")}
    plain, tuned = (model.embed(walks).reshape(len(walks), -1) for model in models.values())
    cosines = (plain * tuned).sum(1) / np.linalg.norm(plain, axis=1) / np.linalg.norm(tuned, axis=1)
    times = np.array([[seconds_taken(m.embed, walks) for m in models.values()] for _ in range(options.rounds)])
    for name, column in zip(models, times.T, strict=True):
        print(f"{name}: {spread(sum(map(len, walks)) / column)} frames a second")
    print(f"auto / reference: {spread(times[:, 0] / times[:, 1])}; least cosine {cosines.min():.5f}")


if __name__ == "__main__":
    main()
