"""How often an uncalibrated gallery names strangers, and names its own people rightly.

    python benchmarks/open_set.py DATASET [--strangers RECORDING...] [--model DIR] [--people N] [--fpir RATE]

DATASET has the `walks` layout. Half of its people are enrolled by their 00-nm walks from one sensor, and
everyone's other walks from the other sensor are searched for, on default settings. The spread is over
different halves. The people in --strangers are searched for in galleries of everyone, by each sensor.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import tcfdnet
from tcfdnet import Gallery, Modality
from tcfdnet.gallery import templates
from tcfdnet.gallery.evidence import DEFAULT_RATE
from tcfdnet.workflows.find import walks_in

HALVES = 10


def embed_dataset(model, dataset, sensor):
    """(person, whether a gallery walk, template) for each of one sensor's walks."""
    return [
        (path.parts[-4], path.parts[-3] == "00-nm", *templates(model, [tcfdnet.read_walk(path)]))
        for path in sorted(dataset.glob(f"*/*/*/{sensor}*"))
    ]


def matches(model, walks, enrolled, probes, fpir):
    with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder) / "site.db", model) as gallery:
        gallery.enroll_templates((who, walk) for who, kept, walk in walks if kept and who in enrolled)
        return [gallery.identify(probe, fpir=fpir) for probe in probes]


def rates(model, walks, sensor, enrolled, fpir):
    """In percent: strangers named; and enrolled people named rightly, named wrongly, and ranked first."""
    truth, probes = zip(*((who, walk) for who, kept, walk in walks[sensor] if not kept), strict=True)
    results = list(zip(truth, matches(model, walks[sensor.other], enrolled, probes, fpir), strict=True))
    strangers = [result.match is not None for who, result in results if who not in enrolled]
    known = [
        (result.match == who, result.match not in (who, None), result.candidates[0].name == who)
        for who, result in results
        if who in enrolled
    ]
    return 100 * np.array([np.mean(strangers), *np.mean(known, axis=0)])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--strangers", type=Path, nargs="*", default=[])
    parser.add_argument("--model", type=Path)
    parser.add_argument("--people", type=int, help="how many to enrol, in place of half")
    parser.add_argument("--fpir", type=float, default=DEFAULT_RATE)
    arguments = parser.parse_args()

    model, rng = tcfdnet.load(arguments.model), np.random.default_rng(0)
    walks = {sensor: embed_dataset(model, arguments.dataset, sensor) for sensor in Modality}
    people = sorted({who for who, _, _ in walks[Modality.CAMERA]})
    size = arguments.people or len(people) // 2
    halves = [set(people[:size]), *(set(rng.choice(people, size, replace=False)) for _ in range(HALVES - 1))]
    print(f"{size} of {len(people)} people enrolled. Percent: mean (lowest-highest) of {HALVES} galleries.")
    for sensor in Modality:
        table = np.array([rates(model, walks, sensor, half, arguments.fpir) for half in halves])
        labels = ["strangers named", "enrolled named rightly", "named wrongly", "ranked first"]
        cells = [f"{a} {b.mean():.1f} ({b.min():.1f}-{b.max():.1f})" for a, b in zip(labels, table.T, strict=True)]
        print(f"{sensor} to {sensor.other}: {', '.join(cells)}")

    for path in arguments.strangers:
        probes = templates(model, [found.walk for found in walks_in(path)])
        results = [
            result for sensor in Modality for result in matches(model, walks[sensor], people, probes, arguments.fpir)
        ]
        named, thin = sum(r.match is not None for r in results), sum(r.chance is None for r in results)
        print(f"{path.name}: {named} named in {len(results)} searches ({thin} too coarse to decide)")


if __name__ == "__main__":
    main()
