"""What a survey gains on `wall`, and what it costs when it is misused: python benchmarks/survey.py WALL CASIA_A

Each person's `00-nm` walks are enrolled by one sensor, and their others are identified by the other, through a real
gallery. For strangers, half of the people are enrolled and the rest search, both ways round.
"""

import logging
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from itertools import count, permutations
from pathlib import Path

import cv2
import numpy as np

import tcfdnet
from tcfdnet import Gallery, Walk
from tcfdnet.gallery import Template, templates
from tcfdnet.gallery.surveying import survey_of
from tcfdnet.survey.camera import Camera
from tcfdnet.survey.learned import Survey
from tcfdnet.walk.cutouts import Masks
from tcfdnet.walk.masks import cut_out

# The true camera, which serves only to film the same walks again with it turned.
WALL = Camera((640, 480), np.radians(20), np.radians(-2), 620)
scratch, serial, model = tempfile.TemporaryDirectory(), count(), tcfdnet.load()


@cache
def survey(*walks: Walk) -> Survey:
    return survey_of(model, walks, "a sensor")


def surveyed(**passes: list[Walk]) -> Gallery:
    gallery = Gallery(Path(scratch.name, f"{next(serial)}.db"), model)
    gallery.set_surveys({sensor: (walks[0].modality, survey(*walks)) for sensor, walks in passes.items()}, {})
    return gallery


def scanned(site: Gallery, walk: Walk) -> Template:
    """A level LiDAR's embedding does not depend on its survey, so it is made once."""
    number, own = site.learned().of("lidar")
    assert own.floor is None or own.floor.levelled(walk) is walk
    return replace(unsurveyed(walk), sensor="lidar", survey=number)


@cache
def unsurveyed(walk: Walk) -> Template:
    return templates(model, [walk])[0]


def answers(site: Gallery, enrolled: list, probes: list) -> Counter:
    """Both are (name, template) pairs. Works on a copy, and counts the probes."""
    site.backup(path := Path(scratch.name, f"{next(serial)}.db"))
    gallery, counts, known = Gallery(path, model), Counter(), {name for name, _ in enrolled}
    gallery.enroll_templates((pair for pair in enrolled if not pair[1].fault), confirm=True)
    for name, probe in probes:
        answer = gallery.identify(probe, 1)
        counts["known" if name in known else "strangers"] += 1
        counts["first"] += [one.name for one in answer.candidates] == [name]
        counts["named"] += answer.match == name
        counts["strangers named"] += bool(answer.match) and name not in known
        counts["warned"] += bool(answer.warnings)
    return counts


def row(label: str, site: Gallery, takes: list, camera: list[Walk], lidar: list[Walk], strangers: bool = False) -> None:
    seen = site.embed(camera, sensor="camera"), [*map(partial(scanned, site), lidar)]
    names, text, others = sorted({name for name, _ in takes}), f"{label:38}", Counter()
    for probes, gallery in permutations(seen):
        enrolled = [(name, one) for (name, first), one in zip(takes, gallery, strict=True) if first]
        asked = [(name, one) for (name, first), one in zip(takes, probes, strict=True) if not first]
        counts = answers(site, enrolled, asked)
        text += f" rank-1 {100 * counts['first'] / len(asked):5.1f}, named {100 * counts['named'] / len(asked):3.0f} |"
        others["warned"] += counts["warned"]
        for seed in range(4 * strangers):
            half = set(np.random.default_rng(seed // 2).permutation(names)[seed % 2 :: 2])
            everyone = [(name, one) for (name, _), one in zip(takes, probes, strict=True) if name not in half]
            others += answers(site, [pair for pair in enrolled if pair[0] in half], everyone)
    metres = site.learned().surveys.metres
    gaps = [metres(a)["stature_m"] - b.stature for a, b in zip(*seen, strict=True) if a.stature and b.stature]
    text += f" {len(gaps)} statures within {100 * np.sqrt(np.mean(np.square(gaps))):.1f} cm" if gaps else ""
    if strangers:
        text += f" | {100 * others['strangers named'] / others['strangers']:.1f}% of {others['strangers']} strangers"
    print(text + f" | {others['warned']} warned" * bool(others["warned"]), flush=True)


def turned(walk: Walk, pitch: float = 0, roll: float = 0, zoom: float = 1) -> Walk:
    """As another camera at the same spot would have seen it."""
    other = Camera(WALL.picture, WALL.pitch + np.radians(pitch), WALL.roll + np.radians(roll), WALL.focal * zoom)
    corners = np.float32([[0, 0], [640, 0], [640, 480], [0, 480]])
    warp = cv2.getPerspectiveTransform(corners, np.float32(other.pixels(WALL.rays(corners))))
    cutouts = []
    for cutout in walk.frames.cutouts:
        left, top, right, bottom = cutout.box
        box = cv2.perspectiveTransform(np.float32([[[left, top], [right, top], [left, bottom], [right, bottom]]]), warp)
        start, end = np.clip([box[0].min(axis=0) - 2, box[0].max(axis=0) + 3], 0, WALL.picture).astype(int)
        own = shifted(*-start) @ warp @ shifted(left, top)
        mask = cv2.warpPerspective(cutout.crop(), own, np.maximum(end - start, 1).tolist(), flags=cv2.INTER_NEAREST)
        cutouts.append(cut_out(mask, start.tolist(), cutout.shape))
    return replace(walk, frames=Masks(cutouts))


def shifted(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])


def in_view(walk: Walk) -> bool:
    return walk.boxes is not None and bool((walk.boxes[:, :2] > 0).all() and (walk.boxes[:, 2:] < walk.picture).all())


def wall(folder: Path) -> None:
    places, rng = sorted(folder.glob("*/*/*/")), np.random.default_rng(0)
    takes = [(place.parts[-3], place.parts[-2] == "00-nm") for place in places]
    camera, lidar = ([tcfdnet.read_walk(place / f"{kind}.npz") for place in places] for kind in ("camera", "lidar"))
    print(f"{'':38} camera to LiDAR         | LiDAR to camera")
    row("No survey", surveyed(), takes, camera, lidar, strangers=True)
    row("All passes", site := surveyed(camera=camera, lidar=lidar), takes, camera, lidar, strangers=True)
    row("The camera alone", surveyed(camera=camera), takes, camera, lidar)
    for size in 10, 10, 10, 30, 30, 30, 100:
        some = rng.permutation(len(takes))[:size]
        few = surveyed(camera=[camera[n] for n in some], lidar=[lidar[n] for n in some])
        row(f"{size} passes", few, takes, camera, lidar)

    for label, changes in (
        ("Turned 10 degrees down", [{"pitch": 10}]),
        ("Turned 10 degrees up", [{"pitch": -10}]),
        ("Rolled 10 degrees", [{"roll": 10}]),
        ("Sagged 2 degrees", [{"pitch": 2}]),
        ("Three cameras as one", [{}, {"pitch": -6, "roll": 6, "zoom": 0.8}, {"pitch": 4, "roll": -4, "zoom": 0.7}]),
        ("Two like cameras as one", [{}, {"pitch": 2}]),
    ):
        filmed = [turned(walk, **changes[rng.integers(len(changes))]) for walk in camera]
        enrolled = {name for (name, first), walk in zip(takes, filmed, strict=True) if first and in_view(walk)}
        kept = [n for n, walk in enumerate(filmed) if in_view(walk) and takes[n][0] in enrolled]
        walks = [filmed[n] for n in kept], [lidar[n] for n in kept]
        row(f"{label}: no survey", surveyed(), [takes[n] for n in kept], *walks)
        used = site if len(changes) == 1 else surveyed(camera=walks[0], lidar=lidar)
        row(f"{label}: surveyed", used, [takes[n] for n in kept], *walks)


def casia(folder: Path) -> None:
    """Across views, with each view as a sensor: walks 1-2 against 3-4, and then the reverse."""
    views = {view: sorted(folder.glob(f"*/{view}_[1-4]")) for view in ("00", "45", "90")}
    walks = {view: [tcfdnet.read_walk(path, fps=25) for path in paths] for view, paths in views.items()}
    for label, site in ("no survey", surveyed()), ("surveyed", surveyed(**walks)):
        halves, counts = {}, Counter()
        for view, paths in views.items():
            for path, one in zip(paths, site.embed(walks[view], sensor=view), strict=True):
                halves.setdefault((view, path.name[-1] in "12"), []).append((path.parent.name, one))
        for (view, early), (other, other_early) in permutations(halves, 2):
            if view != other and early != other_early:
                counts += answers(site, halves[view, early], halves[other, other_early])
        print(f"CASIA-A across views, {label}: rank-1 {100 * counts['first'] / counts['known']:.1f}", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for argument in map(Path, sys.argv[1:]):
        (casia if any(argument.glob("*/00_1")) else wall)(argument)
