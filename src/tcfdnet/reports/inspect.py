"""The picture that `inspect` draws."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tcfdnet.files import atomic_file
from tcfdnet.walk.checks import spread_sample

FRAMES_SHOWN = 10
STRIP_INCHES, MAP_INCHES, LINE_INCHES = 1.35, 3.0, 0.19


def draw_inspection(
    path: Path, walks: Mapping[str, np.ndarray], maps: Mapping[str, np.ndarray] | None = None, texts: Sequence[str] = ()
) -> None:
    """A strip of RGB frames for each walk, then a row of feature maps, then the texts chosen."""
    heights = [STRIP_INCHES] * len(walks) + [MAP_INCHES] * bool(maps) + [LINE_INCHES * (len(texts) + 2)] * bool(texts)
    figure = Figure((11, sum(heights)), layout="constrained")
    rows = iter(figure.add_gridspec(len(heights), 1, height_ratios=heights))
    for title, frames in walks.items():
        axes = figure.add_subplot(next(rows))
        axes.imshow(np.hstack(spread_sample(frames, FRAMES_SHOWN)), interpolation="nearest")
        axes.set_title(title, loc="left", fontsize=10, parse_math=False)
        axes.set_axis_off()
    if maps:
        cells = next(rows).subgridspec(1, len(maps))
        for column, (title, values) in enumerate(maps.items()):
            axes = figure.add_subplot(cells[column], xticks=[], yticks=[])
            figure.colorbar(axes.imshow(values, vmin=min(values.min(), 0)), ax=axes)
            axes.set_title(title, fontsize=10)
    if texts:
        axes = figure.add_subplot(next(rows))
        axes.set_title("Texts chosen, best first (Eq. 14)", loc="left", fontsize=10)
        axes.text(0, 1, "\n".join(texts), va="top", fontsize=8.5, linespacing=1.5, parse_math=False, in_layout=False)
        axes.set_axis_off()
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=110)
