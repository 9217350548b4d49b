"""Peak memory while one walk is embedded, as it grows from 100 to 10,000 frames. Needs a Unix.

python benchmarks/long_walk.py [MODEL]
"""

import resource
import sys
from dataclasses import replace

import tcfdnet
from tcfdnet.bench.embedding import simulated_walks

if __name__ == "__main__":
    model, first = tcfdnet.load(*sys.argv[1:]), None
    for frames in 100, 1000, 10_000:
        # The repeats are the same arrays, so the input itself does not grow.
        model.embed(replace(walk, frames=[*walk.frames] * (frames // len(walk))) for walk in simulated_walks(1))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        first = first or peak
        print(f"{frames:,} frames of each sensor: {peak:.0f} MiB, {peak / first:.2f}x")
