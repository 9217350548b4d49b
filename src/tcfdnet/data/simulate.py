"""Write a dataset of simulated people."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast, get_args

import msgspec
import numpy as np
from joblib import Parallel, delayed

from tcfdnet.data.store import (
    MARK,
    Manifest,
    Packable,
    Packing,
    Protocol,
    Recorded,
    Split,
    preprocess_recorded,
    write_manifest,
    write_shard,
)
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_folder
from tcfdnet.io import write_walk
from tcfdnet.progress import with_progress
from tcfdnet.simulate import Population
from tcfdnet.simulate.mocap import read_performers
from tcfdnet.simulate.presets import PRESETS, Preset
from tcfdnet.simulate.sensors import BEAM_SPACING

PEOPLE_PER_SHARD = 50
MAX_SUBJECTS = 1_000_000


@dataclass(frozen=True)
class Cast:
    """The people of one dataset. Those from `first_test` on are its test split."""

    population: Population
    preset: Preset
    ids: list[str]
    first_test: int

    def walks(self, people: range) -> Iterator[Recorded]:
        for index in people:
            person = self.population.person(index)
            traits = person.traits().round(4).tolist()
            rng = np.random.default_rng([self.population.seed, index, 1])
            takes = self.preset.test_takes if index >= self.first_test else self.preset.training_takes
            for condition, view in takes(rng):
                camera, lidar = self.preset.walk(person, condition, view, rng, self.preset.rig)
                # Only training gets the walker's stature from a camera, which few sites can measure.
                camera = replace(camera, stature=None) if index >= self.first_test else camera
                yield Recorded(self.ids[index], condition, view, camera, lidar, traits=traits)


def simulate(
    out: Path,
    subjects: int,
    seed: int = 0,
    *,
    test_subjects: int | None = None,
    preset: str = "basic",
    motion: Path | None = None,
    leave_out: Sequence[str] = (),
    mesh_share: float = 0,
    form: str = "packed",
    jobs: int = -1,
    **rig: Any,
) -> None:
    """Simulate `subjects` people into `out`. Further keywords replace fields of the preset's `Rig`."""
    _check(subjects, test_subjects, seed, preset, mesh_share, form)
    chosen = replace(PRESETS[preset], rig=replace(PRESETS[preset].rig, **rig))
    if unknown := set(chosen.rig.beams) - {*BEAM_SPACING, *PRESETS[preset].rig.beams}:
        raise TcfdnetError(f"A simulated LiDAR has 16, 32, 64 or 128 beams, not {unknown.pop()}.")
    if any(leave_out) and not motion:
        raise TcfdnetError("--leave-out names performers of --motion, which is not given.")
    performers = read_performers(motion, tuple(leave_out)) if motion else []
    ids = [str(index).zfill(max(4, len(str(subjects - 1)))) for index in range(subjects)]
    first_test = subjects - test_subjects if test_subjects else 0 if test_subjects is None else subjects
    people = Cast(chosen.population(seed, performers, mesh_share, chosen.variety), chosen, ids, first_test)
    shards = [range(subjects)[start : start + PEOPLE_PER_SHARD] for start in range(0, subjects, PEOPLE_PER_SHARD)]
    with atomic_folder(out) as folder:
        # Starting workers costs more than a few shards do.
        parallel = Parallel(jobs if len(shards) > 2 else 1, return_as="generator")
        written = parallel(delayed(_write)(folder, people, shard, form) for shard in shards)
        names = list(with_progress(written, "Simulating", len(shards)))
        split = None if test_subjects is None else Split(ids[:first_test], ids[first_test:])
        manifest = Manifest(cast(Protocol, chosen.protocol), names, split, True, f"{chosen.population.__name__} {seed}")
        if form == "walks":
            (folder / MARK).write_bytes(msgspec.json.encode(msgspec.structs.replace(manifest, shards=[])))
        else:
            write_manifest(folder, manifest)


def _check(subjects: int, test_subjects: int | None, seed: int, preset: str, mesh_share: float, form: str) -> None:
    for holds, rule in (
        (1 <= subjects <= MAX_SUBJECTS, f"subjects must be from 1 to {MAX_SUBJECTS:,}"),
        (0 <= (test_subjects or 0) <= subjects, "test subjects are counted among the subjects, so cannot exceed them"),
        (seed >= 0, "the seed must not be negative"),
        (preset in PRESETS, f"the preset must be one of {', '.join(PRESETS)}"),
        (0 <= mesh_share <= 1, "the share of mesh bodies must be from 0 to 1"),
        (form in (*get_args(Packing), "walks"), "the form must be packed, lean, portraits or walks"),
    ):
        if not holds:
            raise TcfdnetError(f"Cannot simulate: {rule}.")


def _preprocessed(walks: Iterator[Recorded], form: Packing) -> Iterator[Packable]:
    for walk in walks:
        with suppress(TcfdnetError):  # once in some 50,000 walks, a sensor's flaws leave nothing of the walker
            yield preprocess_recorded(walk, form)


def _write(folder: Path, people: Cast, shard: range, form: str) -> str:
    name = people.ids[shard[0]]
    if form != "walks":
        write_shard(folder, name, _preprocessed(people.walks(shard), cast(Packing, form)))
        return name
    for recorded in people.walks(shard):
        for walk in filter(None, (recorded.camera, recorded.lidar)):
            write_walk(walk, folder / recorded.subject / recorded.condition / recorded.view / f"{walk.modality}.npz")
    return name
