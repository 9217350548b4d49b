"""A walk as a real site sees it: on a bending path, past sensors of every kind and mounting, with their flaws."""

from dataclasses import replace

import numpy as np

from tcfdnet.simulate.flaws import draw_cut, spoil_masks, spoil_scans
from tcfdnet.simulate.people import Walker
from tcfdnet.simulate.scene import LIDAR_FPS, RANGE_FACTORS, Rig, draw_lidar, occlude, stroll, turned
from tcfdnet.simulate.sensors import BEAM_SPACING, NON_REPEATING, Camera
from tcfdnet.walk import Form, Walk

DENSE_CELL_M = 0.025  # the grid that a non-repeating scanner's lines are cut from
FINEST_CELL_M = 0.022  # finer scans cost time, and gather to the same portrait
MOST_CAMERA_FRAMES = 44
FEWEST_BEAMS = 8
STATURE_ERROR_M = 0.02


def field_walk(person: Walker, condition: str, view: str, rng: np.random.Generator, rig: Rig) -> tuple[Walk, Walk]:
    """As `simulate_walk`. Where `rig` leaves the length or the camera's rate open, each walk draws its own."""
    tags, (degrees, _, placing) = set(condition.split("-")), view.partition("-")
    seconds = rig.seconds or float(np.interp(rng.random(), (0, 0.08, 0.5, 0.8, 1), (0.7, 1.2, 1.6, 2.8, 3.2)))
    fps = rig.camera_fps or LIDAR_FPS * min(
        int(rng.choice([1, 1, 2, 3])), int(MOST_CAMERA_FRAMES / LIDAR_FPS / seconds) or 1
    )
    camera_times, lidar_times = (np.arange(round(seconds * rate)) / rate for rate in (fps, LIDAR_FPS))
    times = np.union1d(camera_times, lidar_times)
    hurrying = rng.normal(0, 0.01 if rng.random() < 0.8 else 0.04)
    wavering = rng.uniform(0, 0.025) * np.sin(rng.uniform(2, 5) * times + rng.uniform(0, 2 * np.pi))
    walk = stroll(person, tags, times + hurrying * (times - seconds / 2) ** 2 + wavering, rng)
    bend = rng.normal(0, 0.03 if rng.random() < 0.8 else 0.2)
    heading, name = 180 + int(degrees) + rng.uniform(-22, 22), f"a simulated walk ({condition}, {view})"

    distance = max(rng.uniform(*rig.range_m) * RANGE_FACTORS[placing], 2 + seconds)
    filmed = walk.at(np.searchsorted(times, camera_times)).placed(heading, (distance, 0), bend)
    masks, cut = _camera(rig, "nt" in tags, rng).see(filmed, walk.faces, rng), draw_cut(rig.cuts, rng)
    if rig.mask_error and rng.random() < 0.62:
        spoil_masks(masks, cut, rng)
    stature = float(filmed[:, :, 2].max(axis=1).mean() + rng.normal(0, STATURE_ERROR_M))

    beams = int(rng.choice(rig.beams))
    if beams == NON_REPEATING:
        step = np.degrees(DENSE_CELL_M / distance)
        lidar, points_a_scan = replace(draw_lidar(step, rng), step_across=step), np.exp(rng.uniform(3.7, 5.5))
    else:
        lidar, points_a_scan = draw_lidar(rng.uniform(*BEAM_SPACING[beams]), rng), None
        distance = max(min(distance, 1.7 / (FEWEST_BEAMS * np.radians(lidar.step_up))), 2 + seconds)
        finest = np.degrees(FINEST_CELL_M / distance)
        lidar = replace(lidar, step_up=max(lidar.step_up, finest), step_across=max(lidar.step_across, finest))
    lidar = replace(lidar, height=rng.uniform(0.6, 2 if rng.random() < 0.85 else 3.5))
    scanned = walk.at(np.searchsorted(times, lidar_times))
    clouds = lidar.see(scanned.placed(heading, (distance, 0), bend), walk.faces, rng)
    if "oc" in tags:
        occlude(masks, clouds, rng)
    if points_a_scan or rng.random() < 0.4:
        path = scanned.path(heading, (distance, 0), bend)
        clouds = spoil_scans(clouds, path, -lidar.height, draw_cut(rig.cuts, rng), points_a_scan, rng)
    bearing = rng.uniform(0, 2 * np.pi)
    return (
        Walk(Form.MASKS, list(masks), fps, name, stature=stature),
        Walk(Form.CLOUDS, [turned(cloud, bearing) for cloud in clouds], LIDAR_FPS, name),
    )


def _camera(rig: Rig, night: bool, rng: np.random.Generator) -> Camera:
    lowest, highest = rig.camera_height_m
    leaning, wide, biased = rng.random(3) < (0.15, 0.25, 0.42)
    return Camera(
        height=lowest + (highest - lowest) * rng.random() ** 2.3,
        pixels_per_metre=rng.uniform(*rig.pixels_per_metre),
        raggedness=rig.mask_error * (0.3 if night else rng.uniform(0.03, 0.2)),
        swell=rig.mask_error * rng.normal(0.05 * biased, 0.15 if biased else 0.035),
        blotches=rig.mask_error * night * rng.uniform(0.1, 0.4),
        roll=rng.normal(0, 0.15 if leaning else 0.02),
        aim=tuple(rng.normal(0, (0.3, 0.12)).clip(-0.6, 0.6) * (1 if wide else 0.25)),
    )
