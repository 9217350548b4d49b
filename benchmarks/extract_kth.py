"""Extraction on the KTH walking videos (Schuldt et al., 2004), in each of which one person crosses four times.

Run: python benchmarks/extract_kth.py KTH [--tuning] [--model DIR]

People 13-25 are the test; --tuning takes 1-12. Everyone is enrolled from d1, and each walk of d3 and d4 is a probe.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import tcfdnet
from tcfdnet.workflows.walks import Found, find

PASSES = 4


def passes_with_one_walk(walks: list[Found]) -> int:
    """A walk that carries on the way that the one before was going, from beyond its start, is the same pass."""
    counts, before = [], None
    for found in walks:
        start, end = found.places[0][0], found.places[-1][0]
        way = np.sign(end - start)
        if before and way == before[0] and way * (start - before[1]) > -10:
            counts[-1] += 1
        else:
            counts.append(1)
        before = way, end
    return min(counts.count(1), PASSES - max(len(counts) - PASSES, 0))


def main(folder: Path, people: range, model: tcfdnet.Recognizer) -> None:
    walks = defaultdict(list)
    for scene in "d1", "d3", "d4":
        good = total = reported = 0
        for person in people:
            for video in folder.glob(f"person{person:02}_walking_{scene}*.avi"):
                findings = find(video)
                walks[scene] += [(person, found.walk) for found in findings.walks]
                count = passes_with_one_walk(findings.walks)
                good, total, reported = good + count, total + PASSES, reported + len(findings.missed)
                if count < PASSES or findings.missed:
                    spans = [(round(each.start_s, 1), round(each.end_s, 1)) for each in findings.walks]
                    print(f"  {video.name}: {spans}", *(missed.outline() for missed in findings.missed))
        print(f"{scene}: {good} of {total} passes give one walk ({good / total:.1%}); {reported} reported as missed")
    names, enrolled = zip(*walks["d1"], strict=True)
    gallery = model.embed(enrolled)
    for scene in "d3", "d4":
        truths, probes = zip(*walks[scene], strict=True)
        right = np.sum(np.array(names)[model.distance(model.embed(probes), gallery).argmin(axis=1)] == truths)
        print(f"d1 to {scene}: rank-1 {right} of {len(probes)} walks ({right / len(probes):.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("kth", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    main(arguments.kth, range(1, 13) if arguments.tuning else range(13, 26), tcfdnet.load(arguments.model))
