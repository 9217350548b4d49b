"""Simulated people who pass a high camera and a LiDAR that stands elsewhere, with a clock 2 s ahead."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

import tcfdnet
from tcfdnet import Walk
from tcfdnet.simulate import Population
from tcfdnet.simulate.scene import turned
from tcfdnet.simulate.sensors import Lidar
from tcfdnet.simulate.site import WallCamera
from tcfdnet.walk import Form

DOOR = WallCamera(height=3.2, pitch=22, roll=3, focal=560)
HALL_AT, HALL_TURN, HALL_AHEAD_S = np.array([-1, 2, 0], np.float32), -0.3, 2.0
PASSERS = 24

model = cache(tcfdnet.load)


class Seen(NamedTuple):
    camera: Walk
    lidar: Walk
    stature: float


@cache
def seen(person, take=0, camera=DOOR):
    rng = np.random.default_rng([person, take])
    passing = camera.passing(Population(77).person(person), rng, (3.5, 9), 1.5)
    scans = Lidar(1.4, 0.35, 0.35).see(turned(passing.vertices - HALL_AT, -HALL_TURN), passing.faces, rng)
    times = 9.0 * person + rng.uniform(0, 6) + np.arange(len(scans)) / 10
    lidar = Walk(Form.CLOUDS, scans, 10, times=times + HALL_AHEAD_S)
    return Seen(replace(camera.film(passing, rng), times=times), lidar, passing.stature)


def stream(camera=DOOR, count=PASSERS):
    return [seen(person, 0, camera) for person in range(count)]
