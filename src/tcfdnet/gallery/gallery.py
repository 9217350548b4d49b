"""Enrolment and identification."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import audit, enrolment, kept, maker, migration, sensors
from tcfdnet.gallery.database import log, set_setting, setting
from tcfdnet.gallery.enrolment import Enrolment
from tcfdnet.gallery.evidence import DEFAULT_RATE, Calibration, Site
from tcfdnet.gallery.index import Shelf, load_shelves
from tcfdnet.gallery.misfits import Misfit, misfits, read_filed
from tcfdnet.gallery.records import Records
from tcfdnet.gallery.search import Ranking, search
from tcfdnet.gallery.sensing import Sensing
from tcfdnet.gallery.surveying import survey_of
from tcfdnet.gallery.template import Template, templates
from tcfdnet.gallery.text import clean_basis, clean_name
from tcfdnet.gallery.transactions import transaction
from tcfdnet.gallery.verification import Verification, verify
from tcfdnet.survey.learned import Survey
from tcfdnet.survey.paths import Link
from tcfdnet.walk import Modality, Walk

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

Pass = Walk | Template | Sequence[Walk | Template]


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float  # x: one stranger's search in 10^x would match as well


@dataclass(frozen=True)
class Identification:
    match: str | None
    candidates: list[Candidate]
    chance: float | None  # that a stranger would match as well; None where the evidence is too thin to say
    reason: str
    warnings: list[str] = field(default_factory=list)
    measured: dict[str, float | None] = field(default_factory=dict)  # stature, pace and stride, in metres


class Gallery(Sensing):
    """Enrolled people in one SQLite file, which the first enrolment creates.

    `model` becomes the gallery's own model: the default one gives way to the one that made the gallery.
    Threads may share one `Gallery`, and processes one file.
    """

    def __init__(self, path: str | PathLike[str], model: "Recognizer") -> None:
        super().__init__(path)
        self.model = maker.own_model(self.path, model) if self.exists() else model
        self._embedding, self._loading = threading.Lock(), threading.Lock()
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the embeddings held in memory. The file is open only during a call."""
        with self._loading:
            self._revision: str | None = None
            self._shelves: dict[Modality, Shelf] = {}

    def embed(self, walks: Sequence[Walk], *, sensor: str | None = None) -> list[Template]:
        """`sensor` names the one that saw them, here and below. Without it, each walk's own `sensor` counts."""
        walks = [_named(walk, sensor) for walk in walks]
        surveys = None
        if (named := {(walk.sensor, walk.modality) for walk in walks if walk.sensor}) and self.exists():
            with transaction(self.path) as db:
                for name, modality in named:
                    sensors.is_known(db, name, modality)
            surveys = list(map(self.learned().of, (walk.sensor for walk in walks)))
        with self._embedding:
            return templates(self.model, walks, surveys)

    def enroll(
        self,
        name: str,
        walks: Walk | Sequence[Walk],
        *,
        basis: str | None = None,
        keep_walks: bool = False,
        confirm: bool = False,
        sensor: str | None = None,
    ) -> Enrolment:
        """Add one walk or several, all or none, to a new or known person. A walk that they have is not added again.

        `basis` records their consent or another legal basis. `keep_walks` stores the frames too. Without `confirm`, a
        walk that clearly matches someone else, or a new name much like a known one, raises `NeedsConfirming`.
        """
        name, basis, walks = clean_name(name), clean_basis(basis), [walks] if isinstance(walks, Walk) else walks
        if not walks:
            raise TcfdnetError(f"Give at least one walk to enrol {name}.")
        embedded = zip(self.embed(walks, sensor=sensor), walks, strict=True)
        new = [self._usable(template, walk.name) for template, walk in embedded]
        frames = [kept.pack(walk) if keep_walks else None for walk in walks]
        resembles = enrolment.likenesses(self.model, self.site(), new) if not confirm and self.exists() else []
        with self._enrolling() as db:
            new, warnings = _heeded(db, new)
            done = enrolment.enroll(db, self.model, name, zip(new, frames, strict=True), basis, resembles, confirm)
        return replace(done, warnings=done.warnings + warnings)

    def enroll_templates(
        self, named: Iterable[tuple[str, Template]], *, basis: str | None = None, confirm: bool = False
    ) -> None:
        """Add many walks that this gallery's model has embedded already, in one transaction.

        They are not compared with other people's. `check` does that.
        """
        checked, basis = (
            ((name, self._usable(template, f"A walk of {name}")) for name, template in named),
            clean_basis(basis),
        )
        with self._enrolling() as db:
            heeded = ((name, sensors.heed(db, walk)[0] if walk.survey else walk) for name, walk in checked)
            enrolment.enroll_many(db, heeded, basis, confirm)

    def identify(
        self, walk: Pass, top: int = 5, *, fpir: float = DEFAULT_RATE, sensor: str | None = None
    ) -> Identification:
        """Rank the people, and name the first unless over `fpir` of strangers would match as well.

        A list is one pass that several sensors saw, and gets one answer from them all.
        """
        probes, warnings = self._probes(walk, sensor, top)
        while True:
            ranking = search(self.model, self.site(), probes, top, fpir)
            with transaction(self.path, write=True) as db:
                query = "SELECT id, name FROM people WHERE id IN (SELECT value FROM json_each(?))"
                names = dict(db.execute(query, [json.dumps(list(ranking.scores))]))
                if len(names) < len(ranking.scores):  # someone was erased while we searched
                    continue
                seen_by = " and ".join(probe.sensor or probe.modality for probe in probes)
                audit.log_search(db, seen_by, ranking.named, ranking.scores)
            candidates = [Candidate(names[person], score) for person, score in ranking.scores.items()]
            measured = self._learned.surveys.metres(min(probes, key=lambda probe: probe.stature_error or 1))
            return Identification(
                names.get(ranking.named), candidates, ranking.chance, ranking.reason, warnings, measured
            )

    def rank(
        self, walk: Pass, top: int = 5, *, fpir: float = DEFAULT_RATE, sensor: str | None = None, note: bool = True
    ) -> Ranking:
        """As `identify`, but by people's numbers, and not logged. `note=False` is for a pass ranked before."""
        probes, warnings = self._probes(walk, sensor, top, note)
        return replace(search(self.model, self.site(), probes, top, fpir), warnings=warnings)

    def verify(
        self, first: Walk | Template, second: Walk | Template, *, fmr: float = DEFAULT_RATE, sensor: str | None = None
    ) -> Verification:
        """Whether two walks are by one person, judged by this gallery's site. `sensor` saw both."""
        (one, other), warnings = self._probes([first, second], sensor, note=False)
        result = replace(verify(self.model, one, other, self.site(), fmr, self._learned.surveys), warnings=warnings)
        verdict = {True: "same", False: "no match", None: "undecided"}[result.same]
        self.log_use("verify", f"{one.modality} and {other.modality}, {verdict}")
        return result

    def check(self) -> list[Misfit]:
        """The walks that fit someone else better than their own person, the most suspect first."""
        with transaction(self.path) as db:
            maker.require(db, self.path, self.model)
            filed = read_filed(db, self.model)
        return misfits(self.model, filed)

    def site(self) -> Site:
        """The embeddings and calibration as they stand, reloaded only if the file has changed."""
        with self._loading, transaction(self.path) as db:
            maker.require(db, self.path, self.model)
            if (learned := self._learned_in(db)).revision != self._revision:
                self._revision, self._shelves = None, {}
                self._shelves, self._revision = load_shelves(db, self.model.shape, learned.surveys), learned.revision
            return Site(self._shelves, msgspec.convert(setting(db, "calibration"), Calibration))

    def survey(self, sensor: str, walks: Sequence[Walk]) -> Survey:
        """Learn a sensor from unnamed walks, creating the gallery if needed. Only statistics are stored."""
        sensor = sensors.clean_sensor(sensor)
        with self._embedding:
            survey = survey_of(self.model, walks, sensor)
        self.set_surveys({sensor: (walks[0].modality, survey)}, {})
        return survey

    def set_surveys(
        self, surveys: Mapping[str, tuple[Modality, Survey]], links: Mapping[tuple[str, str], tuple[Link, bool]]
    ) -> None:
        """Store all or none, creating the gallery if needed. `tcfdnet.workflows.survey` makes them."""
        with self._enrolling() as db:
            for name, (modality, survey) in surveys.items():
                sensors.store(db, name, modality, survey)
            for names, (link, dated) in links.items():
                sensors.store_link(db, *names, link, dated)

    def set_calibration(self, calibration: Calibration) -> None:
        """Replace the calibration: what strangers score on this site, in each direction."""
        with transaction(self.path, write=True) as db:
            maker.require(db, self.path, self.model)
            set_setting(db, "calibration", msgspec.to_builtins(calibration, enc_hook=lambda value: value.tolist()))
            log(db, "calibrate", note=", ".join(calibration) or "cleared")

    @classmethod
    def migrate(cls, old: str | PathLike[str], new: str | PathLike[str], model: "Recognizer") -> int:
        """Write a gallery for `model` from the kept walks of `old`. Returns how many walks were not kept."""
        return migration.migrate(Records(old), Path(new), model)

    @contextmanager
    def _enrolling(self) -> Iterator[sqlite3.Connection]:
        with transaction(self.path, write=True, create=True) as db:
            if setting(db, "model") is None:
                maker.adopt(db, self.path, self.model)
            maker.require(db, self.path, self.model)
            yield db

    def _probes(
        self, given: Pass, sensor: str | None, top: int = 1, note: bool = True
    ) -> tuple[list[Template], list[str]]:
        if top < 1:
            raise TcfdnetError(f"top must be 1 or more, not {top}.")
        if not (walks := [given] if isinstance(given, Walk | Template) else given):
            raise TcfdnetError("Give at least one walk.")
        embedded = (self.embed([walk], sensor=sensor)[0] if isinstance(walk, Walk) else walk for walk in walks)
        probes = [self._checked(_named(probe, sensor)) for probe in embedded]
        if not any(probe.sensor for probe in probes):
            return probes, []
        with transaction(self.path, write=note) as db:
            return _heeded(db, probes, note)

    def _usable(self, template: Template, what: str) -> Template:
        if template.fault:
            raise TcfdnetError(f"{what} cannot be enrolled: {template.fault}. Nothing was stored.")
        return self._checked(template)

    def _checked(self, template: Template) -> Template:
        if template.embedding.shape != tuple(self.model.shape) or not np.isfinite(template.embedding).all():
            raise TcfdnetError(f"An embedding must hold finite numbers in the shape {self.model.shape}.")
        return _named(template, None)


def _heeded(db: sqlite3.Connection, walks: list[Template], note: bool = True) -> tuple[list[Template], list[str]]:
    heeded = [sensors.heed(db, walk, note) for walk in walks]
    return [walk for walk, _ in heeded], list(dict.fromkeys(line for _, lines in heeded for line in lines))


def _named[Seen: (Walk, Template)](walk: Seen, sensor: str | None) -> Seen:
    sensor = walk.sensor if sensor is None else sensor
    return walk if sensor is None else replace(walk, sensor=sensors.clean_sensor(sensor))
