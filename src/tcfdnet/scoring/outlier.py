"""Whether one person stands out from the others of a site, with no knowledge of that site.

A new site moves all of its embeddings together, so that its strangers look alike beside the model's cohort.
Subtracting the site's own mean undoes most of that. What remains is tested as an outlier among the site's
other people, whose spread is steadied by the cohort's while they are few.
"""

import numpy as np

COHORT_WEIGHT = 15  # the cohort's spread counts for as much as this many of the site's people


def chance_of_standing_out(probe: np.ndarray, people: np.ndarray, cohort: np.ndarray) -> float:
    """The chance that a given stranger resembles `probe` as much as `people[0]` does, beside the rest.

    `probe` is (parts, dim); `people` (three or more) and `cohort` (possibly none) are (n, parts, dim).
    """
    from scipy.special import stdtr

    centre = people.mean(axis=0)
    candidate, *rest = _likeness(probe - centre, people - centre)
    others = np.array(rest)
    squares, freedom = others.var() * len(others), len(others) - 1
    if len(cohort):
        squares += COHORT_WEIGHT * _likeness(probe - centre, cohort - cohort.mean(axis=0)).var()
        freedom += COHORT_WEIGHT
    spread = np.sqrt(squares / freedom * (1 + 1 / len(others)))
    return float(stdtr(freedom, (others.mean() - candidate) / max(spread, 1e-9)))


def _likeness(probe: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Fisher's z of the cosine, which is close to normal among strangers."""
    rows, probe = people.reshape(len(people), -1).astype(float), probe.ravel()
    cosines = rows @ probe / (np.linalg.norm(rows, axis=1) * np.linalg.norm(probe)).clip(1e-12)
    return np.arctanh(cosines.clip(-0.999999, 0.999999))
