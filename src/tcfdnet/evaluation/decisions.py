"""Who a gallery would really name: galleries drawn from a dataset's people, and searched by the gallery's own rule."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.evaluation.protocols import OVERALL, SAME_VIEW, Protocol
from tcfdnet.evaluation.scores import DirectionScores
from tcfdnet.gallery.calibration import LEAST_PEOPLE, fit_calibration
from tcfdnet.gallery.evidence import DEFAULT_RATE, Site
from tcfdnet.gallery.index import shelves_of
from tcfdnet.gallery.search import search
from tcfdnet.gallery.template import Template

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

GALLERIES = 20
DEFAULT_SIZES, DEFAULT_SEARCHES = (10,), 20
MOST_LABELLED = 30


@dataclass(frozen=True)
class Decisions:
    """Percentages of searches, at the default false-positive rate."""

    condition: str
    enrolled: int
    calibrated: bool  # on other people, who then do not search
    stranger_searches: int
    strangers_named: float
    worst_gallery: float  # its share of strangers named
    named_rightly: float  # of enrolled people's searches
    named_wrongly: float
    refused: float  # of all searches


@dataclass(frozen=True)
class Trial:
    """One direction's walks. The two functions give the template of a row of its probes, and of its gallery."""

    model: "Recognizer"
    scores: DirectionScores
    rules: Protocol
    probe: Callable[[int], Template]
    enrolled: Callable[[int], Template]

    def decisions(self, sizes: Sequence[int], searches: int) -> Iterator[Decisions]:
        """Each gallery is searched by up to `searches` probes of its own people, and as many of strangers."""
        conditions = [name for name in (SAME_VIEW, OVERALL) if name in self.scores.conditions]
        for condition, size, calibrated in product(conditions, sizes, (False, True)):
            outcomes = [
                (turn, *outcome)
                for turn in range(GALLERIES)
                for outcome in self._gallery(turn, condition, size, calibrated, searches)
            ]
            turns, stranger, named, right, refused = np.array(outcomes, int).reshape(-1, 5).T
            if (stranger := stranger == 1).any() and not stranger.all():
                worst = max(named[stranger & (turns == turn)].mean() for turn in np.unique(turns[stranger]))
                shares = named[stranger], worst, right[~stranger], (named - right)[~stranger], refused
                yield Decisions(
                    condition, size, calibrated, int(stranger.sum()), *(100 * float(np.mean(s)) for s in shares)
                )

    def _gallery(self, turn: int, condition: str, size: int, calibrated: bool, most: int) -> Iterator[tuple[bool, ...]]:
        rows, probes = self._walks(turn, condition)
        rng, owners, truths = (
            np.random.default_rng([size, turn]),
            self.scores.gallery.subject,
            self.scores.probes.subject,
        )
        people = rng.permutation(np.unique(owners[rows])).tolist()
        labelled = people[size:][: calibrated * int(np.clip((len(people) - size) // 2, LEAST_PEOPLE, MOST_LABELLED))]
        if len(people) <= size + len(labelled):
            return
        numbers = {name: number for number, name in enumerate(people)}

        def walks_of(
            who: list[str], among: np.ndarray, names: np.ndarray, template: Callable
        ) -> list[tuple[int, Template]]:
            return [(numbers[names[row]], template(row)) for row in among[np.isin(names[among], who)]]

        known = walks_of(labelled, rows, owners, self.enrolled) + walks_of(labelled, probes, truths, self.probe)
        calibration, _ = fit_calibration(self.model, shelves_of(known))
        site = Site(shelves_of(walks_of(people[:size], rows, owners, self.enrolled)), calibration)
        probes = rng.permutation(probes[~np.isin(truths[probes], labelled)])
        own = np.isin(truths[probes], people[:size])
        for row in np.r_[probes[own][:most], probes[~own][:most]]:
            probe, person = self.probe(row), numbers.get(truths[row], size)
            named = search(self.model, site, probe, 1, DEFAULT_RATE).named
            yield person >= size, named is not None, named == person, probe.fault is not None

    def _walks(self, turn: int, condition: str) -> tuple[np.ndarray, np.ndarray]:
        """The gallery's rows and the probes'. Under a cross-view protocol, the views take turns as the gallery."""
        scores = self.scores
        rows, probes = scores.gallery_rows, scores.probe_rows[scores.overall]
        if not self.rules.cross_view:
            return rows, probes
        view = scores.searches.views[[turn % len(scores.searches.views)]]
        searched = self.rules.searched(self.rules.viewpoints(scores.probes)[probes], view, condition)[:, 0]
        return rows[self.rules.viewpoints(scores.gallery)[rows] == view], probes[searched]
