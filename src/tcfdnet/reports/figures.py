"""The figures of an evaluation. They are built without pyplot, so no display or global state is involved."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tcfdnet.evaluation import OVERALL, DirectionScores, Embeddings, Evaluation
from tcfdnet.evaluation.search import MAX_VIEWS
from tcfdnet.reports.labels import Labels
from tcfdnet.reports.tables import direction_title
from tcfdnet.reports.views import CAPTION as VIEWS_CAPTION
from tcfdnet.reports.views import draw_views, view_matrix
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
    key: Sequence[str] = ()  # the labels that it shows by number

    def encode(self, file_format: str) -> bytes:
        content = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            self.figure.savefig(content, format=file_format, dpi=130)
        return content.getvalue()


def draw_plates(evaluation: Evaluation) -> list[Plate]:
    with matplotlib.rc_context(_STYLE):
        return list(_plates(evaluation))


def _plates(evaluation: Evaluation) -> Iterator[Plate]:
    directions, labels = evaluation.directions, Labels()
    caption = (
        "The share of probes whose own person is within each rank; higher is better. "
        f"Black is all probes, and each colour is one condition, of up to {MAX_CURVES}."
    )
    yield Plate("cmc", "Cumulative match", caption, _panels(directions, partial(_cmc, label=labels)), labels.key)
    if with_rates := {name: scores for name, scores in directions.items() if scores.open_set}:
        caption = (
            "Misses against false alarms as the threshold moves; lower and further left is better. Blue is searches of "
            "the gallery: known people missed (FNIR) against strangers named (FPIR). Orange is pairs of walks: one "
            "person's taken for two (FNMR) against two people's taken for one (FMR). The dot is where those two are "
            "equal (EER). Each curve stops where the data do: at one search, or at one pair of people."
        )
        yield Plate("det", "Detection error trade-off", caption, _panels(with_rates, _det))
        caption = (
            "Distances from probes to gallery walks: blue to their own person's, and orange to other people's. "
            "The less the two overlap, the better."
        )
        yield Plate("distances", "Same person and different people", caption, _panels(with_rates, _distances))
    if with_views := {
        name: scores for name, scores in directions.items() if 1 < len(scores.searches.views) <= MAX_VIEWS
    }:
        labels = Labels()
        caption = VIEWS_CAPTION + (
            f"Cells of one view do not count toward {OVERALL}."
            if evaluation.rules.cross_view
            else "A probe counts where its person has a gallery walk in that view."
        )
        figure = _panels(with_views, lambda axes, own: draw_views(axes, view_matrix(evaluation, own), labels), 4.8)
        yield Plate("views", "View by view", caption, figure, labels.key)
    if tsne := _tsne(evaluation):
        caption = (
            f"The walks of up to {TSNE_PEOPLE} people, drawn at random, laid out so that alike embeddings lie close. "
            "A colour is a person, and a shape is a sensor. With a good model, each colour gathers, in both shapes. "
            "The axes, and the distances between groups, mean nothing."
        )
        yield Plate("tsne", "Map of the embeddings (t-SNE)", caption, tsne)


def _panels(
    directions: dict[str, DirectionScores], draw: Callable[[Axes, DirectionScores], None], height: float = 3.6
) -> Figure:
    columns, rows = min(len(directions), 2), (len(directions) + 1) // 2
    figure = Figure((5 * columns, height * rows), layout="constrained")
    for index, (name, scores) in enumerate(directions.items(), 1):
        draw(figure.add_subplot(rows, columns, index, title=direction_title(name)), scores)
    return figure


def _cmc(axes: Axes, scores: DirectionScores, label: Labels) -> None:
    names = [*list(scores.conditions)[:-1][:MAX_CURVES], OVERALL]
    lines = []
    for name in names:
        cmc = scores.conditions[name]["cmc"]
        style: dict[str, Any] = {"color": "black", "linewidth": 2} if name == OVERALL else {"linewidth": 1}
        lines += axes.plot(range(1, len(cmc) + 1), cmc, **style)
    axes.set(xlabel="Rank", ylabel="Identified (%)", ylim=(0, 101), xticks=[1, 5, 10, 15, 20])
    axes.legend(lines, list(map(label, names)), ncols=2, loc="lower right")


def _det(axes: Axes, scores: DirectionScores) -> None:
    assert scores.open_set
    rates, lowest = scores.open_set, 10.0
    # Two people's walks are confused or told apart together, so they count as one trial however many they are.
    couples = max(math.comb(len(set(scores.gallery.subject[scores.gallery_rows])), 2), 1)
    curves = {
        f"Searches, {rates.non_mated_searches:,} by strangers": (rates.identification_det, rates.non_mated_searches),
        f"Pairs of walks, from {couples:,} pairs of people": (rates.verification_det, couples),
    }
    for label, (curve, trials) in curves.items():
        alarms, misses = np.array(curve.false_positive), np.array(curve.false_negative)
        seen = alarms >= 100 / trials
        axes.plot(alarms[seen], misses[seen], label=label, marker="|", markevery=[0] if seen.any() else None)
        lowest = alarms[seen].min(initial=lowest)
    axes.plot(max(rates.eer, lowest), rates.eer, "ko", markersize=4, label=f"EER {rates.eer:.1f}%")
    axes.set(xscale="log", xlim=(0.8 * lowest, 100), ylim=(-1, 101), xlabel="False alarms (%)", ylabel="Misses (%)")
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
