"""Means over probes as the protocols weigh them, with intervals by bootstrap over people."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tally:
    """One condition's probes, with a row for each. The fields are the arguments of the functions below."""

    totals: np.ndarray
    cells: np.ndarray
    stratum: np.ndarray
    subjects: np.ndarray

    def means(self) -> np.ndarray:
        return mean_over_cells(self.totals, self.cells, self.stratum)

    def interval(self, resamples: int) -> np.ndarray | None:
        if not resamples or len(set(self.subjects)) < 2:
            return None
        return bootstrap_interval(self.totals, self.cells, self.stratum, self.subjects, resamples)


def mean_over_cells(totals: np.ndarray, cells: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """Average `totals` (probes, metrics), each a sum over that probe's `cells` galleries.

    Probes of one stratum (a view, under a cross-view protocol) share their cells, and every cell weighs the
    same, however many probes it has.
    """
    weights = 1 / np.bincount(stratum)[stratum]
    return weights @ totals / (weights @ cells)


def bootstrap_interval(
    totals: np.ndarray, cells: np.ndarray, stratum: np.ndarray, subjects: np.ndarray, resamples: int
) -> np.ndarray:
    """The 95% percentile interval of `mean_over_cells`, (metrics, 2).

    People are drawn with all their probes, since one person's probes succeed or fail together. The gallery
    stays as it is: redrawing it would change its size, and so the difficulty.
    """
    names, person = np.unique(subjects, return_inverse=True)
    people = len(names)
    draws = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), resamples)
    columns = np.column_stack([totals, cells, np.ones(len(cells))])
    sums = np.zeros((resamples, columns.shape[1] - 1))
    for index in np.unique(stratum):
        by_person = np.zeros((people, columns.shape[1]))
        np.add.at(by_person, person[stratum == index], columns[stratum == index])
        drawn = draws @ by_person
        sums += drawn[:, :-1] / drawn[:, -1:].clip(1)
    return np.percentile(sums[:, :-1] / sums[:, -1:], [2.5, 97.5], axis=0).T
