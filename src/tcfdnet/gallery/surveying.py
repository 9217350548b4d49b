"""Making surveys from unnamed walks, and tying together the sensors that saw the same passes."""

from collections.abc import Sequence
from statistics import mode
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.enrolment import repeat_distance
from tcfdnet.gallery.template import Template, templates
from tcfdnet.scoring.tail import TINY, Tail, closeness
from tcfdnet.survey.figures import Figure
from tcfdnet.survey.floor import survey_floor
from tcfdnet.survey.learned import Habits, Survey
from tcfdnet.survey.optics import LEAST_ERROR, Basis, average, spread_of, survey_camera
from tcfdnet.walk import Modality, Walk

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

LEAST_PASSES = 8
# Under either, the passes are one or two people's: of the usual distance in the model's cohort, and of a stature.
LEAST_VARIETY, LEAST_STATURE_SPREAD = 0.5, 0.012
# The nearest pairs of passes are often one person twice. So strangers are judged by the pairs between these shares.
NEAR, LESS_NEAR = 0.05, 0.2


def survey_of(model: "Recognizer", walks: Sequence[Walk], name: str) -> Survey:
    """A camera's metres are only assumed: see `to_scale`."""
    _require_enough(len(walks), len(walks), name)
    if len({walk.modality for walk in walks}) > 1:
        raise TcfdnetError(f"The walks of {name} must all be a camera's, or all a LiDAR's.")
    survey = survey_mounting(walks)
    measured = templates(model, walks, [(None, survey)] * len(walks), leniently=True)
    usable = _distinct(model, [template for template in measured if not template.fault])
    _require_enough(len(usable), len(walks), name)
    embeddings = np.array([template.embedding for template in usable])
    distances = model.distance(embeddings, embeddings)[np.triu_indices(len(usable), 1)]
    statures = np.array([template.stature for template in usable if template.stature])
    if _too_alike(model, usable[0].modality, distances, statures):
        raise TcfdnetError(
            f"The passes of {name} are too alike: they seem to be of one or two people. "
            "A survey needs many different passers-by. Nothing was stored."
        )
    if usable[0].modality is Modality.LIDAR and len(statures) >= LEAST_PASSES:
        survey = msgspec.structs.replace(survey, stature=average(statures), stature_spread=spread_of(statures))
    return msgspec.structs.replace(survey, passes=len(usable), habits=_habits(embeddings, distances))


def survey_mounting(walks: Sequence[Walk]) -> Survey:
    """The part of a survey that needs no model."""
    if walks[0].modality is Modality.LIDAR:
        floor, doubts = survey_floor(walks)
        return Survey(len(walks), floor=floor, doubts=doubts)
    figures = list(filter(None, map(Figure.of, walks)))
    picture = mode(figure.picture for figure in figures) if figures else None
    figures = [figure for figure in figures if figure.picture == picture]
    if len(figures) < max(LEAST_PASSES, len(walks) / 2):
        doubt = "Too few walks keep their place in pictures of one size, so the mounting is unknown."
        return Survey(len(walks), doubts=[doubt])
    optics, doubts = survey_camera(figures)
    if optics is None:
        return Survey(len(walks), doubts=doubts)
    statures = optics.read(figures).statures
    return Survey(len(walks), optics, None, average(statures), spread_of(statures), None, doubts)


def to_scale(survey: Survey, factor: float, basis: Basis) -> Survey:
    """A camera's survey in true metres."""
    assert survey.optics
    assert survey.stature
    lengths = {"stature": survey.stature * factor, "stature_spread": survey.stature_spread * factor}
    return msgspec.structs.replace(survey, optics=survey.optics.scaled(factor, basis), **lengths)


def to_scale_of_lidar(survey: Survey, lidar: Survey, pairs: Sequence[tuple[Walk, Walk]]) -> Survey:
    """From passes that both saw, which also show how good the camera's statures are."""
    both = ((survey.measure(seen), lidar.measure(scanned)) for seen, scanned in pairs)
    rows = [(ours.stature, theirs.stature, theirs.stature_error) for ours, theirs in both]
    ours, theirs, errors = np.array([row for row in rows if None not in row], float).reshape(-1, 3).T
    if len(ours) < LEAST_PASSES / 2:
        return survey
    ratios = theirs / ours
    scaled = to_scale(survey, average(ratios), "lidar")
    assert scaled.optics
    scatter = spread_of(np.log(ratios)) ** 2
    excess = scatter * (1 + 1 / len(ratios)) - np.median(errors / theirs) ** 2 - 2 * LEAST_ERROR**2
    unexplained = float(np.sqrt(max(excess, scatter / len(ratios))))
    return msgspec.structs.replace(scaled, optics=msgspec.structs.replace(scaled.optics, unexplained=unexplained))


def _require_enough(usable: int, given: int, name: str) -> None:
    if usable < LEAST_PASSES:
        others = f", once {given - usable} repeated or unusable ones are left out" if usable < given else ""
        raise TcfdnetError(
            f"A survey of {name} would be too unsure: it has {usable} pass(es){others}. It needs {LEAST_PASSES}, and "
            "is better with 30 or more. Nothing was stored."
        )


def _distinct(model: "Recognizer", walks: list[Template]) -> list[Template]:
    if not walks:
        return walks
    embeddings = np.array([walk.embedding for walk in walks])
    repeats = np.tril(model.distance(embeddings, embeddings) <= max(repeat_distance(model, walks[0]), TINY), -1)
    return [walk for walk, repeat in zip(walks, repeats.any(axis=1), strict=True) if not repeat]


def _too_alike(model: "Recognizer", modality: Modality, distances: np.ndarray, statures: np.ndarray) -> bool:
    if len(statures) >= LEAST_PASSES and np.std(np.log(statures)) < LEAST_STATURE_SPREAD:
        return True
    cohort = model.cohort.get(modality, distances[:0])[:100]
    return len(cohort) > 2 and bool(np.median(distances) < LEAST_VARIETY * np.median(model.distance(cohort, cohort)))


def _habits(embeddings: np.ndarray, distances: np.ndarray) -> Habits:
    flat = embeddings.reshape(len(embeddings), -1)
    radius = np.sqrt(np.sum(np.var(flat, axis=0, ddof=1)))
    knee, below = closeness(np.quantile(distances, [NEAR, LESS_NEAR])).tolist()
    excess = max((knee - below) / float(np.log(LESS_NEAR / NEAR)), TINY)
    return Habits(flat.mean(axis=0).tolist(), float(radius), Tail(NEAR, knee, excess, len(embeddings) // 2))
