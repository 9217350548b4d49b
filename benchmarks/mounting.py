"""Accuracy by where the sensors stand, on simulated people: python benchmarks/mounting.py

The same people pass each camera and each LiDAR twice. A camera's walks are compared with a good LiDAR's of the other
pass, and a LiDAR's with a good camera's, both ways round, in galleries that are surveyed from these same walks.
"""

from dataclasses import replace
from functools import cache

import numpy as np

import tcfdnet
from tcfdnet.gallery.comparison import Compared, Surveys, weighed
from tcfdnet.gallery.surveying import survey_of
from tcfdnet.gallery.template import templates
from tcfdnet.simulate.people import VariedPopulation
from tcfdnet.simulate.sensors import Lidar
from tcfdnet.simulate.site import WallCamera
from tcfdnet.walk import Form, Walk

PEOPLE, SECONDS = 48, 1.6
GOOD_CAMERA, GOOD_LIDAR, USUAL = WallCamera(2.5, 14), Lidar(1.3, 0.35, 0.35), (5, 9)
CAMERAS = [
    (WallCamera(1.5, 4), USUAL),
    (GOOD_CAMERA, USUAL),
    (WallCamera(4, 25), USUAL),
    (WallCamera(6, 37), USUAL),
    (WallCamera(4, 45, focal=400), (2, 4)),
    (WallCamera(2.5, 6), (12, 16)),
    (WallCamera(2.5, 4), (20, 26)),
    (WallCamera(2.5, 20, 8, 300, barrel=0.2), (3, 6)),
]
LIDARS = [(replace(GOOD_LIDAR, step_up=step), ranges) for ranges in (USUAL, (12, 16)) for step in (0.35, 0.7, 1.33, 2)]
model, person = tcfdnet.load(), cache(VariedPopulation(4_321).person)


@cache
def measured(sensor: WallCamera | Lidar, ranges: tuple[float, float]) -> tuple:
    """Its survey, the templates without and with that, and the true statures."""
    walks, statures = [], []
    for take in 0, 1:
        for number in range(PEOPLE):
            rng, filmed = np.random.default_rng([number, take]), isinstance(sensor, WallCamera)
            passing = (sensor if filmed else WallCamera(1, 0)).passing(person(number), rng, ranges, SECONDS)
            scans = None if filmed else sensor.see(passing.vertices, passing.faces, rng)
            walks.append(sensor.film(passing, rng) if filmed else Walk(Form.CLOUDS, scans, 10))
            statures.append(passing.stature)
    try:
        survey = survey_of(model, walks, "it")
    except tcfdnet.TcfdnetError:
        return None, [], [], []
    return (
        survey,
        templates(model, walks),
        templates(model, walks, [(1 if filmed else 2, survey)] * len(walks)),
        statures,
    )


def rank1(surveys: Surveys, camera: list, lidar: list) -> float:
    """A walk that is refused counts as a miss."""
    hits = []
    for probes, enrolled in (camera, lidar), (lidar, camera):
        for start in 0, PEOPLE:
            own = enrolled[start : start + PEOPLE]
            columns = (np.array([getattr(one, key) for one in own], float) for key in ("stature", "stature_error"))
            numbers, embeddings = np.array([one.survey or 0 for one in own]), np.array([one.embedding for one in own])
            shelf = Compared(surveys, own[0].modality, embeddings, numbers, *columns)
            for number, probe in enumerate(probes[PEOPLE - start :][:PEOPLE]):
                nearest = weighed(shelf.distances(probe, model.metric), shelf.odds(probe)).argmin()
                hits.append(nearest == number and not (probe.fault or own[number].fault))
    return 100 * float(np.mean(hits))


def row(label: str, camera: tuple, lidar: tuple, varied: tuple) -> None:
    if varied[0] is None:
        print(f"| {label} | Too few usable walks | | | |", flush=True)
        return
    surveys = Surveys({1: camera[0], 2: lidar[0]})
    misses = [surveys.metres(one)["stature_m"] - true for one, true in zip(*varied[2:], strict=True) if one.stature]
    detail, error = np.median([one.detail for one in varied[1]]), 100 * np.sqrt(np.mean(np.square(misses)))
    scores = rank1(Surveys(), camera[1], lidar[1]), rank1(surveys, camera[2], lidar[2])
    print(f"| {label} | {detail:.0f} | {error:.1f} | {scores[0]:.0f} | {scores[1]:.0f} |", flush=True)


if __name__ == "__main__":
    print("| Height m | Pitch | Focal px | Range m | Pixels tall | Stature error cm | Rank-1 | Surveyed |")
    for camera, ranges in CAMERAS:
        label = f"{camera.height} | {camera.pitch} | {camera.focal} | {ranges[0]}-{ranges[1]}"
        row(label, own := measured(camera, ranges), measured(GOOD_LIDAR, USUAL), own)
    print("| Beams apart | Range m | Points a scan | Stature error cm | Rank-1 | Surveyed |")
    for lidar, ranges in LIDARS:
        row(
            f"{lidar.step_up} | {ranges[0]}-{ranges[1]}",
            measured(GOOD_CAMERA, USUAL),
            own := measured(lidar, ranges),
            own,
        )
