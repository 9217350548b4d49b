"""Comparing walks in the light of their sensors' surveys. docs/site.md gives the reasoning."""

import math
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tcfdnet.gallery.template import Template
from tcfdnet.scoring.distance import Metric, distance
from tcfdnet.scoring.tail import Tail, closeness
from tcfdnet.survey.learned import Survey
from tcfdnet.survey.optics import ADULT_M, average, spread_of
from tcfdnet.walk import Modality

# Metres between two walks' statures, beyond their errors, and how often: as usual, and in heels or a hat.
CHANGES = ((0.01, 0.8), (0.045, 0.17))
MISMEASURED = 0.03  # the share that could be anything
BETWEEN_STRANGERS = 0.13
# Near a probe, the share of strangers within a distance grows as about its tenth power. So evidence that makes someone
# twice as likely is worth the tenth root of two in distance.
POWER = 10
LEAST_ENROLLED = 5
STATURE_SPREAD_M, ENROLLED_BIAS_M, UNKNOWN_SITE_M = 0.095, 0.02, 0.2
REPEATS = 1.5  # some people pass again, so a mean is less sure than the count of passes says


class Scale(NamedTuple):
    """From a survey's metres to the site's."""

    factor: float = 1
    error: float = 0  # metres in a stature, for its having seen only a sample of the site's people
    scatter: float = 0  # metres by which each stature may be off, beyond its own error
    basis: str = "lidar"


class Statures(NamedTuple):
    """Those of the site's people, in metres."""

    mean: float
    error: float
    spread: float
    people: int
    basis: str


@dataclass(frozen=True)
class Surveys:
    """A gallery's surveys, each seen in the light of the others."""

    by_number: Mapping[int, Survey] = field(default_factory=dict)
    enrolled: Sequence[float] = ()  # the stature of each person whom a LiDAR enrolled

    @classmethod
    def of(cls, db: sqlite3.Connection, surveys: dict[int, Survey]) -> "Surveys":
        if not any(survey.optics for survey in surveys.values()):
            return cls(surveys)
        query = "SELECT avg(stature) FROM walks WHERE modality = 'lidar' AND stature NOT NULL GROUP BY person LIMIT 999"
        return cls(surveys, [stature for (stature,) in db.execute(query)])

    @cached_property
    def statures(self) -> Statures:
        known = [one for one in self.by_number.values() if one.stature and not _assumed(one)]
        known = [one for one in known if not one.optics] or known
        if count := sum(one.passes for one in known):
            rows = [(one.stature, one.stature_spread) for one in known]
            mean, spread = np.average(np.array(rows), axis=0, weights=[one.passes for one in known]).tolist()
            return Statures(mean, STATURE_SPREAD_M / count**0.5, spread, count, "passers")
        if (count := len(self.enrolled)) >= LEAST_ENROLLED:
            error, enrolled = math.hypot(STATURE_SPREAD_M / count**0.5, ENROLLED_BIAS_M), np.array(self.enrolled)
            return Statures(average(enrolled), error, max(spread_of(enrolled), STATURE_SPREAD_M), count, "enrolled")
        return Statures(ADULT_M, UNKNOWN_SITE_M, STATURE_SPREAD_M, 100, "assumed")

    def scale(self, number: int | None) -> Scale:
        """A camera whose metres were only assumed gives its passers the site's average stature."""
        survey, site = self.by_number.get(number or 0), self.statures
        if not (survey and survey.optics and survey.stature) or survey.optics.basis == "lidar":
            return Scale()
        factor = site.mean / survey.stature if _assumed(survey) else 1
        # Statures that vary more than the site's own do, beyond chance, were mismeasured.
        by_chance = site.spread**2 * (1 + math.sqrt(3 / survey.passes + 3 / site.people))
        scatter = math.sqrt(max((factor * survey.stature_spread) ** 2 - by_chance, 0))
        if _assumed(survey):
            return Scale(factor, STATURE_SPREAD_M / survey.passes**0.5, scatter, site.basis)
        return Scale(1, 0, scatter, "given")

    def scale_error(self, one: int, other: int) -> float:
        """The metres by which two surveys may differ over one stature."""
        scales = self.scale(one), self.scale(other)
        errors = [scale.error for scale in scales] if one != other else []
        unanchored = self.statures.error if any(errors) and not all(errors) else 0
        return math.hypot(*errors, unanchored, *(scale.scatter for scale in scales))

    @cached_property
    def means(self) -> dict[int, np.ndarray]:
        """Each sensor's mean embedding, drawn toward the site's by as much as chance would explain (James-Stein)."""
        known = {number: (one.passes, one.habits) for number, one in self.by_number.items() if one.habits}
        total = sum(passes for passes, _ in known.values())
        centre = np.sum([passes / total * np.array(habits.mean) for passes, habits in known.values()], axis=0)
        means = {}
        for number, (passes, habits) in known.items():
            own, noise = habits.mean - centre, REPEATS * habits.radius**2 * (1 / passes - 1 / total)
            means[number] = (centre + max(1 - noise / max(own @ own, 1e-12), 0) * own).astype(np.float32)
        return means

    @cached_property
    def radius(self) -> float:
        return float(np.mean([one.habits.radius for one in self.by_number.values() if one.habits]))

    def centred(self, embeddings: np.ndarray, number: int) -> np.ndarray:
        """Which way each differs from its sensor's mean, at the usual length."""
        own = embeddings.reshape(len(embeddings), -1) - self.means[number]
        own *= self.radius / np.linalg.norm(own, axis=1, keepdims=True).clip(1e-9)
        return own.reshape(embeddings.shape)

    def metres(self, walk: Template) -> dict[str, float | None]:
        """What was measured of a walk, to the site's scale."""
        scale = self.scale(walk.survey)
        lengths = {"stature_m": walk.stature, "pace_m_s": walk.pace, "stride_m": walk.stride}
        error = walk.stature_error and np.linalg.norm([walk.stature_error, self.scale_error(walk.survey or 0, 0)])
        scaled = {key: value and value * scale.factor for key, value in lengths.items()} | {"stature_error_m": error}
        return {key: None if value is None else round(float(value), 3) for key, value in scaled.items()}

    def strangers(self, number: int | None) -> Tail | None:
        """How near one sensor's passers come to one another. Those of two sensors come no nearer."""
        survey = self.by_number.get(number or 0)
        return survey.habits.strangers if survey and survey.habits else None


def _assumed(survey: Survey) -> bool:
    return bool(survey.optics and survey.optics.basis == "assumed")


@dataclass(frozen=True)
class Compared:
    """Walks of one modality, ready to be compared with any probe."""

    surveys: Surveys
    modality: Modality
    embeddings: np.ndarray
    numbers: np.ndarray  # of each walk's survey, or 0
    statures: np.ndarray  # NaN where unknown
    errors: np.ndarray
    _centred: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, surveys: Surveys, walk: Template) -> "Compared":
        measures = np.array([[walk.stature], [walk.stature_error]], float)
        return cls(surveys, walk.modality, walk.embedding[None], np.array([walk.survey or 0]), *measures)

    @cached_property
    def _rows(self) -> dict[int, np.ndarray]:
        return {number: np.flatnonzero(self.numbers == number) for number in np.unique(self.numbers).tolist()}

    def distances(self, probe: Template, metric: Metric) -> np.ndarray:
        """By embeddings alone. Between two surveyed sensors, each one's mean is taken out."""
        means, own = self.surveys.means, probe.survey or 0
        others = [number for number in self._rows if own in means and number in means and number != own]
        found = np.empty(len(self.numbers), np.float32)
        if len(others) < len(self._rows):
            found = distance(probe.embedding[None], self.embeddings, metric)[0]
        for number in others:
            if number not in self._centred:
                self._centred[number] = self.surveys.centred(self.embeddings[self._rows[number]], number)
            centred = self.surveys.centred(probe.embedding[None], own)
            found[self._rows[number]] = distance(centred, self._centred[number], metric)[0]
        return found

    def odds(self, probe: Template) -> np.ndarray:
        """By `stature_odds`, or 1 where a stature is unknown. Between LiDARs, the embedding has them already."""
        odds = np.ones(len(self.numbers), np.float32)
        if probe.stature is None or Modality.CAMERA not in (probe.modality, self.modality):
            return odds
        scale = self.surveys.scale
        for number, rows in self._rows.items():
            gaps = self.statures[rows] * scale(number).factor - probe.stature * scale(probe.survey).factor
            shared = self.surveys.scale_error(number, probe.survey or 0) ** 2 + (probe.stature_error or 0) ** 2
            odds[rows] = stature_odds(gaps, self.errors[rows] ** 2 + shared)
        return np.nan_to_num(odds, nan=1)

    def rarities(self, probe: Template, metric: Metric) -> np.ndarray | None:
        """x for each walk, where one stranger in 10^x would come as near. `None` unless the probe's survey says."""
        if (own := self.surveys.strangers(probe.survey)) is None:
            return None
        scores = closeness(weighed(self.distances(probe, metric), self.odds(probe).clip(max=1)))
        rarities = own.rarity(scores)
        for number, rows in self._rows.items():
            rarities[rows] = np.minimum(rarities[rows], (self.surveys.strangers(number) or own).rarity(scores[rows]))
        return rarities


def weighed(distances: np.ndarray, odds: np.ndarray) -> np.ndarray:
    return distances * odds ** (-1 / POWER)


def stature_odds(gaps: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """How many times likelier such gaps in stature are within one person's walks than between strangers'."""
    odds = np.full(np.shape(gaps), MISMEASURED)
    for change, share in CHANGES:
        own = variances + change**2
        odds += share * np.sqrt((BETWEEN_STRANGERS**2 + variances) / own) * np.exp(-(gaps**2) / (2 * own))
    return odds
