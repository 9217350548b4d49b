"""Thresholds from a site's own labelled walks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery, Template
from tcfdnet.gallery.calibration import LEAST_PEOPLE, Calibrated, fit_calibration
from tcfdnet.gallery.index import shelves_of
from tcfdnet.progress import with_progress
from tcfdnet.workflows.passers import entries_of, walk_paths
from tcfdnet.workflows.walks import walks_in


def calibrate(gallery: Gallery, labelled: Path | None, **reading_options: Any) -> dict[str, Calibrated]:
    """Calibrate each direction that has enough people, from a folder for each person or from the gallery."""
    shelves = shelves_of(_templates_in(gallery, labelled, reading_options)) if labelled else gallery.site().shelves
    tails, results = fit_calibration(gallery.model, shelves)
    if not tails:
        found = " and ".join(f"{len(shelf.people)} by {shelf.sensor}" for shelf in shelves.values()) or "none"
        raise TcfdnetError(
            f"Calibration needs usable walks of {LEAST_PEOPLE} people or more by one sensor, but"
            f" {labelled or gallery.path} has {found}. Give a folder that holds a folder for each person."
        )
    gallery.set_calibration(gallery.site().calibration | tails)
    return results


def describe(results: dict[str, Calibrated]) -> str:
    lines = []
    for key, result in results.items():
        lines.append(f"{key}: calibrated on {result.different_pairs:,} pairs of {result.people} people.")
        if result.same_pairs_passed is not None:
            lines[-1] += f" Of one person's pairs, {result.same_pairs_passed:.0f}% pass a 1% false match rate."
    return "\n".join(lines)


def _templates_in(gallery: Gallery, folder: Path, options: dict[str, Any]) -> Iterator[tuple[int, Template]]:
    people = [path for path in entries_of(folder) if path.is_dir()]
    paths = [(person, path) for person, home in enumerate(people) for path in walk_paths(home)]
    for person, path in with_progress(paths, "Embedding"):
        found = walks_in(path, **options)
        if len(found) > 1:
            raise TcfdnetError(f"{path} holds {len(found)} walks. Cut out the right one with tcfdnet extract.")
        yield person, gallery.embed([found[0].walk])[0]
