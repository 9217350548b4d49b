"""Rank-1 for each pair of views, with the counts that say how much a cell can be trusted."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from tcfdnet.evaluation import OVERALL, DirectionScores, Evaluation
from tcfdnet.evaluation.protocols import SAME_VIEW
from tcfdnet.evaluation.search import MAX_VIEWS
from tcfdnet.reports.labels import Labels

FEW_PROBES = 5
CAPTION = (
    "Rank-1 (%) against one gallery view at a time; darker blue is higher. The number of probes behind a cell is in "
    f"brackets, and a cell with fewer than {FEW_PROBES} is grey, as it says little. Each column gives the number of "
    "people that it ranks: with few, any model scores well. A dash is a cell with no probes. "
)


@dataclass(frozen=True)
class ViewMatrix:
    rank1: np.ndarray  # (probe views, gallery views), NaN where a cell is empty
    probes: np.ndarray  # likewise, how many
    probe_views: list[str]
    gallery_views: list[str]
    people: list[int]  # in each gallery view


def view_matrix(evaluation: Evaluation, scores: DirectionScores) -> ViewMatrix:
    rules, galleries, first = evaluation.rules, scores.searches.views, scores.searches.first_by_view[scores.overall]
    labels = rules.viewpoints(scores.probes)[scores.probe_rows[scores.overall]]
    counted = np.isfinite(first)
    if rules.cross_view:
        counted = rules.searched(labels, galleries, OVERALL) | rules.searched(labels, galleries, SAME_VIEW)
    views, row = np.unique(labels, return_inverse=True)
    hits, counts = np.zeros((2, len(views), first.shape[1]), int)
    np.add.at(hits, row, first == 1)
    np.add.at(counts, row, counted)
    rank1 = 100 * hits / np.where(counts > 0, counts, np.nan)
    owners, seen_from = (x[scores.gallery_rows] for x in (scores.gallery.subject, rules.viewpoints(scores.gallery)))
    people = [len(set(owners[seen_from == view])) for view in galleries]
    return ViewMatrix(rank1[:MAX_VIEWS], counts[:MAX_VIEWS], views[:MAX_VIEWS].tolist(), galleries.tolist(), people)


def draw_views(axes: Axes, matrix: ViewMatrix, label: Labels) -> None:
    few = matrix.probes < FEW_PROBES
    colours = colormaps["Blues"].with_extremes(bad="#e8e8e8")
    image = axes.imshow(np.where(few, np.nan, matrix.rank1), cmap=colours, vmin=0, vmax=100, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label="Rank-1 (%)", fraction=0.04, pad=0.02)
    columns = [f"{label(view)} ({count:,})" for view, count in zip(matrix.gallery_views, matrix.people, strict=True)]
    axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right")
    axes.set_yticks(range(len(matrix.probe_views)), map(label, matrix.probe_views))
    axes.set(xlabel="Gallery view (people in it)", ylabel="Probe view")
    size = min(8, 80 / max(matrix.rank1.shape))
    for cell, value in np.ndenumerate(matrix.rank1):
        text = "-" if np.isnan(value) else f"{value:.0f}\n({matrix.probes[cell]})"
        colour = "#555" if few[cell] else "white" if value > 60 else "black"
        axes.text(cell[1], cell[0], text, ha="center", va="center", color=colour, fontsize=size)
