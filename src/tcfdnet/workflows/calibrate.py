"""Thresholds from a site's own labelled walks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery
from tcfdnet.gallery.evidence import DEFAULT_RATE
from tcfdnet.gallery.index import Shelf, evenly, shelve
from tcfdnet.io.clouds import READERS
from tcfdnet.io.images import IMAGE_SUFFIXES
from tcfdnet.io.reading import reading
from tcfdnet.io.walks import VIDEO_SUFFIXES, is_bag
from tcfdnet.progress import with_progress
from tcfdnet.scoring.tail import Tail, closeness
from tcfdnet.walk import Modality, direction
from tcfdnet.walk.checks import MIN_FRAMES
from tcfdnet.workflows.find import walks_in

LEAST_PEOPLE = 10
MOST_WALKS = 2_000  # of each sensor; more would change little, and the pairs grow as their square
TAIL_SHARE, LEAST_TAIL = 0.025, 10  # the closest pairs, from which the rest is extrapolated
PAIRS_PER_PERSON = 4  # pairs share people, so more than this many each are not fresh evidence
WALK_SUFFIXES = VIDEO_SUFFIXES | {".npz", ".npy", ".pkl"}


@dataclass(frozen=True)
class Calibrated:
    people: int
    different_pairs: int
    same_pairs: int
    same_pairs_passed: float | None  # percent, one to one at the default false match rate


def calibrate(gallery: Gallery, labelled: Path | None, **reading_options: Any) -> dict[str, Calibrated]:
    """Calibrate each direction that has enough people, from a folder for each person or from the gallery."""
    shelves = _embed_folder(gallery, labelled, reading_options) if labelled else gallery.site().shelves
    usable = [shelf for shelf in shelves.values() if len(shelf.people) >= LEAST_PEOPLE]
    if not usable:
        found = " and ".join(f"{len(shelf.people)} by {shelf.sensor}" for shelf in shelves.values()) or "none"
        raise TcfdnetError(
            f"Calibration needs walks of {LEAST_PEOPLE} people or more by one sensor, but"
            f" {labelled or gallery.path} has {found}. Give a folder that holds a folder for each person."
        )
    tails, results = {}, {}
    for probes, enrolled in product(usable, repeat=2):
        key = direction(probes.sensor, enrolled.sensor)
        tails[key], results[key] = _fit(gallery, probes, enrolled)
    gallery.set_calibration(gallery.site().calibration | tails)
    return results


def describe(results: dict[str, Calibrated]) -> str:
    lines = []
    for key, result in results.items():
        lines.append(f"{key}: calibrated on {result.different_pairs:,} pairs among {result.people} people.")
        if result.same_pairs_passed is not None:
            lines[-1] += f" Of one person's pairs, {result.same_pairs_passed:.0f}% pass a 1% false match rate."
    return "\n".join(lines)


def _fit(gallery: Gallery, probes: Shelf, enrolled: Shelf) -> tuple[Tail, Calibrated]:
    """Each walk is a stranger to every other person, as in a search."""
    rows, (places, means) = evenly(len(probes.embeddings), MOST_WALKS), enrolled.sample
    vectors, owners = probes.embeddings[rows], probes.owners()[rows, None]
    different = closeness(gallery.model.distance(vectors, means))[owners != enrolled.people[places]]
    people = min(len(probes.people), len(places))
    tail = Tail.fit(different, max(round(TAIL_SHARE * len(different)), LEAST_TAIL))
    tail = replace(tail, count=min(tail.count, PAIRS_PER_PERSON * people))

    columns = evenly(len(enrolled.embeddings), MOST_WALKS)
    same = owners == enrolled.owners()[columns]
    if probes is enrolled:
        np.fill_diagonal(same, False)
    genuine = closeness(gallery.model.distance(vectors, enrolled.embeddings[columns])[same])
    passed = 100 * float(np.mean(tail.rarity(genuine) >= -np.log10(DEFAULT_RATE))) if len(genuine) else None
    return tail, Calibrated(people, len(different), len(genuine), passed)


def _embed_folder(gallery: Gallery, folder: Path, options: dict[str, Any]) -> dict[Modality, Shelf]:
    people = [path for path in _entries(folder) if path.is_dir()]
    paths = [(person, path) for person, home in enumerate(people) for path in _walk_paths(home)]
    embedded: dict[Modality, list[tuple[int, np.ndarray]]] = {}
    for person, path in with_progress(paths, "Embedding"):
        found = walks_in(path, **options)
        if len(found) > 1:
            raise TcfdnetError(f"{path} holds {len(found)} walks. Cut out the right one with tcfdnet extract.")
        (template,) = gallery.embed([found[0].walk])
        embedded.setdefault(template.modality, []).append((person, template.embedding))
    shelves = {}
    for sensor, walks in embedded.items():
        owners, embeddings = map(np.array, zip(*walks, strict=True))
        shelves[sensor] = shelve(sensor, embeddings, owners, np.full(len(walks), np.nan))
    return shelves


def _walk_paths(path: Path) -> Iterator[Path]:
    """The walks and recordings at or under `path`."""
    entries = _entries(path) if path.is_dir() else []
    frames = [entry for entry in entries if entry.suffix.lower() in IMAGE_SUFFIXES | READERS.keys()]
    if is_bag(path) or len(frames) >= MIN_FRAMES or (path.is_file() and path.suffix.lower() in WALK_SUFFIXES):
        yield path
    else:
        for entry in entries:
            yield from _walk_paths(entry)


def _entries(folder: Path) -> list[Path]:
    with reading(folder, "a folder"):
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
