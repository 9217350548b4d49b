"""The figures of an evaluation. They are built without pyplot, so no display or global state is involved."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tcfdnet.evaluation import OVERALL, DirectionScores, Embeddings, Evaluation
from tcfdnet.evaluation.protocols import SAME_VIEW
from tcfdnet.evaluation.search import MAX_VIEWS
from tcfdnet.reports.tables import direction_title
from tcfdnet.scoring.distance import distance
from tcfdnet.walk import sensors_of

TSNE_PEOPLE, TSNE_WALKS = 20, 16  # as many as have a colour of their own; walks for each person and sensor
MAX_CURVES = 10
_STYLE: Any = {
    "text.parse_math": False,  # a label such as $x$ stays text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Plate:
    """A drawn figure with its words."""

    name: str
    title: str
    caption: str
    figure: Figure

    def encode(self, file_format: str) -> bytes:
        content = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            self.figure.savefig(content, format=file_format, dpi=130)
        return content.getvalue()


def draw_plates(evaluation: Evaluation) -> list[Plate]:
    with matplotlib.rc_context(_STYLE):
        return list(_plates(evaluation))


def _plates(evaluation: Evaluation) -> Iterator[Plate]:
    directions = evaluation.directions
    caption = "The share of probes whose own person is within each rank."
    yield Plate("cmc", "Cumulative match", caption, _panels(directions, _cmc))
    if with_rates := {name: scores for name, scores in directions.items() if scores.open_set}:
        caption = "Misses against false alarms as the threshold moves. Lower and further left is better."
        yield Plate("det", "Detection error trade-off", caption, _panels(with_rates, _det))
        caption = "Distances from probes to gallery walks. The less the two overlap, the better."
        yield Plate("distances", "Same person and different people", caption, _panels(with_rates, _distances))
    if with_views := {
        name: scores for name, scores in directions.items() if 1 < len(scores.searches.views) <= MAX_VIEWS
    }:
        caption = "Rank-1 (%) against one gallery view at a time. " + (
            "The diagonal does not count toward the scores."
            if evaluation.rules.cross_view
            else "A probe counts where its person has a gallery walk in that view."
        )
        figure = _panels(with_views, lambda axes, scores: _views(axes, *view_matrix(evaluation, scores)), 4.8)
        yield Plate("views", "View by view", caption, figure)
    if tsne := _tsne(evaluation):
        caption = f"Up to {TSNE_PEOPLE} people, drawn at random. A colour is a person; a shape is a sensor."
        yield Plate("tsne", "t-SNE", caption, tsne)


def _panels(
    directions: dict[str, DirectionScores], draw: Callable[[Axes, DirectionScores], None], height: float = 3.6
) -> Figure:
    columns, rows = min(len(directions), 2), (len(directions) + 1) // 2
    figure = Figure((5 * columns, height * rows), layout="constrained")
    for index, (name, scores) in enumerate(directions.items(), 1):
        draw(figure.add_subplot(rows, columns, index, title=direction_title(name)), scores)
    return figure


def _short(label: str) -> str:
    return label if len(label) <= 20 else f"{label[:17]}..."


def _cmc(axes: Axes, scores: DirectionScores) -> None:
    names = [*list(scores.conditions)[:-1][:MAX_CURVES], OVERALL]
    lines = []
    for name in names:
        cmc = scores.conditions[name]["cmc"]
        style: dict[str, Any] = {"color": "black", "linewidth": 2} if name == OVERALL else {"linewidth": 1}
        lines += axes.plot(range(1, len(cmc) + 1), cmc, **style)
    axes.set(xlabel="Rank", ylabel="Identified (%)", ylim=(0, 101), xticks=[1, 5, 10, 15, 20])
    axes.legend(lines, list(map(_short, names)), ncols=2)


def _det(axes: Axes, scores: DirectionScores) -> None:
    assert scores.open_set
    curves = {
        "Search: FNIR against FPIR": scores.open_set.identification_det,
        "One to one: FNMR against FMR": scores.open_set.verification_det,
    }
    for label, curve in curves.items():
        axes.plot(curve.false_positive, curve.false_negative, label=label)
    eer = scores.open_set.eer
    axes.plot(max(eer, 0.01), eer, "ko", markersize=4, label=f"EER {eer:.1f}%")
    axes.set(xscale="log", xlim=(0.01, 100), ylim=(-1, 101), xlabel="False alarms (%)", ylabel="Misses (%)")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.grid(alpha=0.3)
    axes.legend()


def _distances(axes: Axes, scores: DirectionScores) -> None:
    groups = {"Same person": scores.searches.same_pairs, "Different people": scores.searches.different_pairs}
    ends = np.array([np.quantile(values, [0.001, 0.999]) for values in groups.values()], float)
    edges = np.histogram_bin_edges(ends, 50)
    for label, values in groups.items():
        axes.stairs(100 * np.histogram(values, edges)[0] / len(values), edges, fill=True, alpha=0.55, label=label)
    axes.set(xlabel="Distance", ylabel="Share of pairs (%)")
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.legend()


def view_matrix(evaluation: Evaluation, scores: DirectionScores) -> tuple[np.ndarray, list[str], list[str]]:
    """Overall rank-1 (probe views, gallery views), NaN where a cell is empty, and the two lists of views."""
    first = scores.searches.first_by_view[scores.overall]
    labels = evaluation.rules.viewpoints(scores.probes)[scores.probe_rows[scores.overall]]
    views, row = np.unique(labels, return_inverse=True)
    hits, counts = np.zeros((2, len(views), first.shape[1]))
    np.add.at(hits, row, first == 1)
    np.add.at(
        counts,
        row,
        _compared(evaluation, labels, scores.searches.views) if evaluation.rules.cross_view else np.isfinite(first),
    )
    matrix = 100 * hits / np.where(counts > 0, counts, np.nan)
    return matrix[:MAX_VIEWS], views[:MAX_VIEWS].tolist(), scores.searches.views.tolist()


def _compared(evaluation: Evaluation, probes: np.ndarray, galleries: np.ndarray) -> np.ndarray:
    return evaluation.rules.searched(probes, galleries, OVERALL) | evaluation.rules.searched(
        probes, galleries, SAME_VIEW
    )


def _views(axes: Axes, matrix: np.ndarray, probe_views: list[str], gallery_views: list[str]) -> None:
    axes.imshow(matrix, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    axes.set_xticks(range(len(gallery_views)), map(_short, gallery_views), rotation=45, ha="right")
    axes.set_yticks(range(len(probe_views)), map(_short, probe_views))
    axes.set(xlabel="Gallery view", ylabel="Probe view")
    for (row, column), value in np.ndenumerate(matrix):
        text, colour = "-" if np.isnan(value) else f"{value:.0f}", "white" if value > 60 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=7)


def _tsne(evaluation: Evaluation) -> Figure | None:
    from sklearn.manifold import TSNE

    sensors: dict[str, Embeddings] = {}
    for direction, scores in evaluation.directions.items():
        sensors |= dict(zip(sensors_of(direction), (scores.probes, scores.gallery), strict=True))
    rng = np.random.default_rng(0)
    people = rng.permutation(np.unique(np.concatenate([walks.subject for walks in sensors.values()])))
    picks = [
        (sensor, colour, row)
        for sensor, walks in sensors.items()
        for colour, person in enumerate(people[:TSNE_PEOPLE])
        for row in rng.permutation(np.flatnonzero(walks.subject == person))[:TSNE_WALKS]
    ]
    vectors = np.stack([sensors[sensor].vectors[row] for sensor, _, row in picks])
    distances = distance(vectors, vectors, evaluation.metric)
    if len(picks) < 8 or distances.max() == 0:
        return None
    layout = TSNE(metric="precomputed", init="random", perplexity=min(30, len(picks) / 8), random_state=0)
    points = layout.fit_transform(distances / distances.max())

    figure = Figure((7, 5.5), layout="constrained")
    axes = figure.add_subplot(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    names, colours, _ = map(np.array, zip(*picks, strict=True))
    for sensor in sensors:
        marker, chosen = "o" if sensor == "camera" else "^", names == sensor
        shades = matplotlib.colormaps["tab20"](colours[chosen])
        x, y = points[chosen].T
        axes.scatter(x, y, s=28, c=shades, marker=marker, edgecolors="#333", linewidths=0.3)
        axes.scatter([], [], c="grey", marker=marker, label=direction_title(sensor))
    figure.legend(loc="outside lower center", ncols=2)
    return figure
