"""A simulated site from raw video and scans, 2 s apart: python benchmarks/two_sensors.py SCRATCH [--adapt]

It prints how many pairs are right, and then what a survey and `adapt` gain on people who were never among the passes.
People come in twos: abreast, in file, or on paths of their own. SCRATCH keeps the recordings (1 GB) for the next run.
"""

import logging
import pickle
import shutil
import sys
import time
from pathlib import Path

import numpy as np

import tcfdnet
from tcfdnet.simulate.people import VariedPopulation
from tcfdnet.simulate.recordings import Actor, SceneCamera, SceneLidar, save_scans, save_video
from tcfdnet.simulate.scene import turned
from tcfdnet.survey.paths import Path as Track
from tcfdnet.workflows.passers import Passers, read_passers
from tcfdnet.workflows.survey import describe, passes_of, survey_site
from tcfdnet.workflows.walks import ReadOptions

CAMERA, LIDAR = SceneCamera(640, 480, 2.8), SceneLidar(beams=32, columns=900, raised=1.3)
LIDAR_AT, LIDAR_TURN = np.array([2.0, -3.5, 0], np.float32), np.radians(35)
FPS, FRAMES, LIDAR_AHEAD_S, ABREAST_M = 10, 28, 2.0, 0.75
PEOPLE = VariedPopulation(31_337)
PASSERS, OTHERS = list(range(160)), [*range(1000, 1040)] * 3


def episodes(people: list[int], rng: np.random.Generator) -> list[tuple[int, list[int], list[Actor]]]:
    """Each with the number of empty frames before it."""
    times, made = np.arange(FRAMES) / FPS, []
    for number, two in enumerate(rng.permutation(people).reshape(-1, 2).tolist()):
        heading, place = rng.uniform(0, 360), complex(rng.uniform(7.8, 9.5), rng.uniform(-1, 1))
        way = np.exp(1j * np.radians(heading))
        second = [(heading, place + ABREAST_M * 1j * way), (heading, place - 1.6 * way), None][number % 3]
        second = second or (rng.uniform(0, 360), place + rng.choice([-2j, 2j]))
        actors = [
            Actor.walking(PEOPLE.person(person), degrees, (at.real, at.imag), times, rng)
            for person, (degrees, at) in zip(two, [(heading, place), second], strict=True)
        ]
        made.append((int(rng.integers(12, 30)), two, actors))
    return made


def as_scanned(actor: Actor) -> Actor:
    return Actor(turned(actor.vertices - LIDAR_AT, -LIDAR_TURN), actor.faces, actor.colours)


def record(folder: Path, people: list[int], seed: int) -> list[tuple[int, Track, Track]]:
    """Returns each pass's person, with their true track in the picture and on the LiDAR's floor."""
    rng, truth, start = np.random.default_rng(seed), [], 0
    script = episodes(people, rng)

    def filmed():
        for gap, _, actors in script:
            for cast, count in ([], gap), (actors, FRAMES):
                yield from CAMERA.film(cast, count, np.random.default_rng(1))

    def scanned():
        yield from LIDAR.scan([], round(LIDAR_AHEAD_S * FPS), rng)
        for gap, _, actors in script:
            yield from LIDAR.scan([], gap, rng)
            yield from LIDAR.scan(list(map(as_scanned, actors)), FRAMES, rng)

    folder.mkdir(parents=True)
    save_video(filmed(), folder / "door.mp4", FPS)
    save_scans((scan[scan[:, 0] > np.abs(scan[:, 1]) / 2] for scan in scanned()), folder / "hall")
    for gap, two, actors in script:
        times, start = (start + gap + np.arange(FRAMES)) / FPS, start + gap + FRAMES
        for person, actor in zip(two, actors, strict=True):
            columns, rows, _ = CAMERA.project((actor.vertices.min(axis=1) + actor.vertices.max(axis=1)) / 2)
            floor = as_scanned(actor).vertices.mean(axis=1) @ (1, 1j, 0)
            truth.append((person, Track(times, columns + 1j * rows), Track(times + LIDAR_AHEAD_S, floor)))
    return truth


def seen(folder: Path, people: list[int], seed: int) -> tuple[list[Passers], dict]:
    """Both sensors' passes, and for each walk the number of its true pass and its person."""
    if not (cached := folder / "passes.pickle").exists():
        shutil.rmtree(folder, ignore_errors=True)
        truth = record(folder, people, seed)
        both = [
            read_passers(path.stem, [path], ReadOptions(fps=FPS)) for path in (folder / "door.mp4", folder / "hall")
        ]
        cached.write_bytes(pickle.dumps((both, truth)))
    (both, truth), whose = pickle.loads(cached.read_bytes()), {}
    for side, passers in enumerate(both, 1):
        for walk in passers.walks:
            middles = [scan.mean(axis=0) @ (1, 1j, 0) for scan in walk.frames] if side == 2 else None
            places = walk.boxes @ (0.5, 0.5j, 0.5, 0.5j) if middles is None else np.array(middles)
            apart = [
                np.abs(one[side].at(walk.times) - places).mean()
                + 1e4 * (abs(one[side].times - walk.times[len(walk) // 2]).min() > 0.1)
                for one in truth
            ]
            whose[walk] = (number := int(np.argmin(apart))), truth[number][0]
    return both, whose


def rank1(gallery: tcfdnet.Gallery, both: list[Passers], whose: dict, label: str) -> None:
    """Each person's first pass by one sensor is enrolled, and their other passes by the other sensor search."""
    templates = [dict(zip(one.walks, gallery.embed(one.walks, sensor=one.name), strict=True)) for one in both]
    hits = []
    for number, (enrolled, probes) in enumerate((templates, templates[::-1])):
        first = {whose[walk][1]: walk for walk in reversed(enrolled) if not enrolled[walk].fault}
        gallery.backup(copy := gallery.path.with_suffix(f".{number}.db"))
        site = tcfdnet.Gallery(copy, gallery.model)
        site.enroll_templates((str(person), enrolled[walk]) for person, walk in first.items())
        for walk, probe in probes.items():
            if (person := whose[walk][1]) in first and whose[first[person]] != whose[walk] and not probe.fault:
                hits.append(site.identify(probe, 1).candidates[0].name == str(person))
    print(f"{label}: rank-1 {100 * np.mean(hits):.1f} of {len(hits)} searches", flush=True)


def main(scratch: Path, adapting: bool) -> None:
    (passers, whose), others = seen(scratch / "passers", PASSERS, 1), seen(scratch / "others", OTHERS, 2)
    shutil.rmtree(work := scratch / "work", ignore_errors=True)
    found = passes_of(passers)
    right = sum(whose[camera] == whose[lidar] for camera, lidar in found.passes)
    possible = len(set.intersection(*({whose[walk] for walk in one.walks} for one in passers)))
    print(f"{right} of {len(found.passes)} pairs are right. Both sensors gave a walk of {possible} passes.")
    models = {"Shipped": None}
    if adapting:
        from tcfdnet.training.adapt import adapt
        from tcfdnet.training.adapt_passes import from_walks

        began = time.process_time()
        done = adapt(lambda config: from_walks(found.passes, config), work / "run")
        print(done.describe(), f"It took {time.process_time() - began:.0f} CPU-seconds.")
        models |= {"Adapted": done.model} if done.model else {}
    for label, folder in models.items():
        plain, surveyed = (tcfdnet.Gallery(work / f"{label}-{n}.db", tcfdnet.load(folder)) for n in (0, 1))
        plain.set_surveys({}, {})
        rank1(plain, *others, label)
        print(describe(survey_site(surveyed, passers)))
        rank1(surveyed, *others, f"{label}, surveyed")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(Path(sys.argv[1]), "--adapt" in sys.argv)
