"""Whether one person stands out from the others of a site, with no labelled walks of that site.

A new site moves all of its embeddings together, so that its strangers look alike beside the model's cohort.
Subtracting the site's own mean undoes most of that. What remains must pass two tests, since each fails alone:
Student's test misses that look-alikes are commoner than a normal law says, and the cohort's look-alikes
understate those of a site whose people vary in fewer ways.
"""

import numpy as np

from tcfdnet.scoring.tail import Tail, closeness

COHORT_WEIGHT = 10  # the cohort's spread counts for as much as this many of the site's people
SELF_SUFFICIENT = 100  # a site of this many people shows its own look-alikes
TAIL_SHARE, LEAST_TAIL = 0.005, 30  # the closest pairs, from which the rest is extrapolated


class Crowd:
    """Some people about their own centre, and how close their look-alikes come."""

    def __init__(self, probes: np.ndarray, enrolled: np.ndarray) -> None:
        """Row i of each is one person's `centred_directions`, by the probe's sensor and by the gallery's."""
        self.directions = enrolled
        different = closeness(1 - (probes @ enrolled.T)[np.tri(len(probes), k=-1, dtype=bool)])
        count = max(round(TAIL_SHARE * len(different)), min(LEAST_TAIL, len(different) // 3))
        self.look_alikes = Tail.fit(different, count)


def chance_of_standing_out(probe: np.ndarray, people: np.ndarray, cohort: Crowd | None) -> float:
    """The chance that a given stranger resembles `probe` as much as `people[0]` does.

    `probe` is (parts, dim), and `people` (n, parts, dim) are five or more.
    """
    directions, toward = centred_directions(people), _directions(probe[None] - people.mean(axis=0))[0]
    if cohort and len(people) < SELF_SUFFICIENT:
        crowd, prior = cohort, cohort.directions @ toward
    else:
        crowd, prior = Crowd(directions, directions), None
    cosines = directions @ toward
    return max(student_chance(cosines, prior), crowd.look_alikes.chance(float(closeness(1 - cosines[0]))))


def student_chance(cosines: np.ndarray, prior: np.ndarray | None) -> float:
    """Student's test of the first cosine against the rest, whose spread `prior` steadies."""
    from scipy.special import stdtr

    first, others = _fisher(cosines[0]), _fisher(cosines[1:])
    squares, freedom = others.var() * len(others), len(others) - 1
    if prior is not None:
        squares, freedom = squares + COHORT_WEIGHT * _fisher(prior).var(), freedom + COHORT_WEIGHT
    spread = np.sqrt(squares / freedom * (1 + 1 / len(others)))
    return float(stdtr(freedom, (others.mean() - first) / max(spread, 1e-9)))


def centred_directions(people: np.ndarray) -> np.ndarray:
    """Map (n, parts, dim) to unit rows that point from the people's centre to each of them."""
    return _directions(people - people.mean(axis=0))


def _directions(embeddings: np.ndarray) -> np.ndarray:
    rows = embeddings.reshape(len(embeddings), -1)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def _fisher(cosines: np.ndarray) -> np.ndarray:
    return np.arctanh(np.clip(cosines, -0.999999, 0.999999), dtype=float)
