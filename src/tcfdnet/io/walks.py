"""Walks on disk."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tcfdnet.io.kinds import is_bag
from tcfdnet.io.opening import open_sources, scene_in
from tcfdnet.io.options import ReadOptions
from tcfdnet.io.reading import reading
from tcfdnet.io.source import Frame, Source, assumed
from tcfdnet.walk import Modality, Walk
from tcfdnet.walk.checks import WholeSceneError
from tcfdnet.walk.coordinates import Coordinates
from tcfdnet.walk.cutouts import Masks
from tcfdnet.walk.people import People
from tcfdnet.walk.steps import odd_cadence


def read_walk(
    path: str | Path,
    *,
    fps: float | None = None,
    units: str = "m",
    up: str = "z",
    sensor_at: Sequence[float] | None = None,
) -> Walk:
    """One person's frames from one sensor. `fps` overrides the file's own frame rate."""
    return _logged(*walk_and_warnings(Path(path), ReadOptions(fps, units, up, sensor_at)))


def read_dataset_walk(path: Path, **options: Any) -> Walk:
    """As `read_walk`, but `fps` is only for files that have no rate, and each does not warn that it has none."""
    return _logged(*walk_and_warnings(path, ReadOptions(**options), in_dataset=True))


def _logged(walk: Walk, warnings: list[str]) -> Walk:
    for warning in warnings:
        logging.getLogger(__name__).warning("%s", warning)
    return walk


def walk_and_warnings(path: Path, options: ReadOptions, *, in_dataset: bool = False) -> tuple[Walk, list[str]]:
    if path.suffix.lower() == ".pkl":
        from tcfdnet.io.pickles import read_pickled_walk

        with reading(path, "a pickled walk"):
            walk = read_pickled_walk(path, options.fps, **vars(options.coordinates))
        warnings, guessed = list[str](), options.fps is None
    else:
        with reading(path, "a walk", pipes=True):
            if is_bag(path):
                raise WholeSceneError(str(path), "it is a ROS bag")
        with open_sources(path, options) as (source,):
            if in_dataset:
                source.given_fps, source.hinted_fps = None, options.fps or source.hinted_fps
            if scene := scene_in(source, options.coordinates):
                raise scene
            people = people_in(source, source.frames(strict=True), options.coordinates)
        walk = replace(people, may_skip=source.stored_walk.ours).only_walk()
        warnings, guessed = source.warnings, source.rate_assumed
    if guessed and not in_dataset:
        warnings += map(str, filter(None, [assumed(walk.name, walk.fps), odd_cadence(walk)]))
    return walk, warnings


def people_in(source: Source, frames: Iterator[Frame], coordinates: Coordinates) -> People:
    """From all the `frames` of a source that shows people alone."""
    times, cuts = [], []

    def arrays() -> Iterator[np.ndarray]:
        for frame in frames:
            times.append(frame.time)
            cuts.extend([frame.number] * frame.cut)
            yield frame.data

    if source.modality is Modality.CAMERA:
        people = People.in_masks(arrays(), source.fps, source.name)
    else:
        people = People.in_clouds(arrays(), source.fps, source.name, coordinates)
    stored, whole = source.stored_walk, people.whole
    if stored.placement and isinstance(whole.frames, Masks):
        whole = replace(whole, frames=replace(whole.frames, cut_from=stored.placement))
    fps = source.fps if source.stated_fps else source.rate_at(np.array(times)[people.seen], np.flatnonzero(people.seen))
    whole = replace(whole, fps=fps, times=stored.start + np.array(times), stature=stored.stature)
    return replace(people, whole=whole, cuts=cuts, followed=stored.ours and stored.timed)
