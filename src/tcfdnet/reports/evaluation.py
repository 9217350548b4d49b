"""The HTML report of `evaluate`, `compare` and `ablate`, and its figures as PDF."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tcfdnet.evaluation import DirectionScores, Evaluation
from tcfdnet.files import atomic_folder
from tcfdnet.reports.figures import Plate
from tcfdnet.reports.page import write_page
from tcfdnet.reports.preview import film_strip
from tcfdnet.reports.tables import Table, direction_title
from tcfdnet.walk import Modality, sensors_of

MISSES_SHOWN = 5
Pictures = Callable[[Modality, int], np.ndarray]  # a row of that sensor's embeddings to RGB (T, H, W, 3)


@dataclass(frozen=True)
class ShownWalk:
    role: str
    name: str
    distance: float | None
    strip: bytes | None


def write_report(
    path: Path,
    title: str,
    tables: Sequence[Table],
    *,
    facts: Sequence[tuple[str, str]] = (),
    notes: Sequence[str] = (),
    plates: Sequence[Plate] = (),
    misses: dict[str, list[list[ShownWalk]]] | None = None,
    overwrite: bool = False,
) -> None:
    """Write one self-contained page. Tables alone will do, such as `spread_table` makes of repeated runs."""
    context = {"tables": tables, "facts": facts, "notes": notes, "plates": plates, "misses": misses or {}}
    write_page(path, "evaluation.html", title=title, overwrite=overwrite, **context)


def save_figures(folder: Path, plates: Sequence[Plate]) -> None:
    with atomic_folder(folder) as draft:
        for plate in plates:
            (draft / f"{plate.name}.pdf").write_bytes(plate.encode("pdf"))
            if plate.key:
                (draft / f"{plate.name}-labels.txt").write_text("\n".join([*plate.key, ""]), "utf-8", errors="replace")


def worst_misses(evaluation: Evaluation, pictures: Pictures | None = None) -> dict[str, list[list[ShownWalk]]]:
    """For each direction, the probes that someone else won by the widest margin."""
    return {
        direction_title(direction): [
            _show_miss(scores, search, *sensors_of(direction), pictures=pictures) for search in _widest_margins(scores)
        ]
        for direction, scores in evaluation.directions.items()
    }


def _widest_margins(scores: DirectionScores) -> np.ndarray:
    own, other = scores.searches.own.distance, scores.searches.other.distance
    missed = np.flatnonzero(scores.overall & np.isfinite(own) & (other <= own))
    return missed[np.argsort(other[missed] - own[missed], kind="stable")][:MISSES_SHOWN]


def _show_miss(scores: DirectionScores, search: int, *sensors: Modality, pictures: Pictures | None) -> list[ShownWalk]:
    def strip(sensor: Modality, row: int) -> bytes | None:
        return film_strip(pictures(sensor, row), 5) if pictures else None

    probe = scores.probe_rows[search]
    shown = [ShownWalk("Probe", scores.probes.name(probe), None, strip(sensors[0], probe))]
    for role, nearest in (("Taken for", scores.searches.other), ("Own nearest walk", scores.searches.own)):
        row = nearest.row[search]
        shown.append(ShownWalk(role, scores.gallery.name(row), float(nearest.distance[search]), strip(sensors[1], row)))
    return shown
