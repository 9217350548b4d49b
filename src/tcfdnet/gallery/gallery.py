"""Enrolment and identification."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import audit, copies, enrolment, kept, maker, sensors
from tcfdnet.gallery.database import log, set_setting, setting
from tcfdnet.gallery.enrolment import Enrolment
from tcfdnet.gallery.erasure import erase_walks
from tcfdnet.gallery.evidence import DEFAULT_RATE, Calibration, Site
from tcfdnet.gallery.index import Shelf, load_shelves
from tcfdnet.gallery.misfits import Misfit, misfits, read_filed
from tcfdnet.gallery.records import Records
from tcfdnet.gallery.search import search
from tcfdnet.gallery.template import Template, templates
from tcfdnet.gallery.text import clean_basis, clean_name
from tcfdnet.gallery.transactions import transaction
from tcfdnet.gallery.verification import Verification, verify
from tcfdnet.progress import with_progress
from tcfdnet.walk import Modality, Walk

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer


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


class Gallery(Records):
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
        with self._embedding:
            return templates(self.model, walks)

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
            return enrolment.enroll(db, self.model, name, zip(new, frames, strict=True), basis, resembles, confirm)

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
            enrolment.enroll_many(db, checked, basis, confirm)

    def identify(
        self, walk: Walk | Template, top: int = 5, *, fpir: float = DEFAULT_RATE, sensor: str | None = None
    ) -> Identification:
        """Rank the people, and name the first unless over `fpir` of strangers would match as well."""
        if top < 1:
            raise TcfdnetError(f"top must be 1 or more, not {top}.")
        probe = self._template(walk, sensor)
        while True:
            ranking = search(self.model, self.site(), probe, top, fpir)
            with transaction(self.path, write=True) as db:
                query = "SELECT id, name FROM people WHERE id IN (SELECT value FROM json_each(?))"
                names = dict(db.execute(query, [json.dumps(list(ranking.scores))]))
                if len(names) < len(ranking.scores):  # someone was erased while we searched
                    continue
                sensors.register(db, probe.sensor, probe.modality)
                audit.log_search(db, probe.sensor or probe.modality, ranking.named, ranking.scores)
            candidates = [Candidate(names[person], score) for person, score in ranking.scores.items()]
            return Identification(names.get(ranking.named), candidates, ranking.chance, ranking.reason)

    def verify(
        self, first: Walk | Template, second: Walk | Template, *, fmr: float = DEFAULT_RATE, sensor: str | None = None
    ) -> Verification:
        """Whether two walks are by one person, judged by this gallery's site. `sensor` saw both."""
        one, other = self._template(first, sensor), self._template(second, sensor)
        result = verify(self.model, one, other, self.site(), fmr)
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
            if (revision := setting(db, "revision")) != self._revision:
                self._revision, self._shelves = None, {}
                self._shelves, self._revision = load_shelves(db, self.model.shape), revision
            return Site(self._shelves, msgspec.convert(setting(db, "calibration"), Calibration))

    def set_calibration(self, calibration: Calibration) -> None:
        """Replace the calibration: what strangers score on this site, in each direction."""
        with transaction(self.path, write=True) as db:
            maker.require(db, self.path, self.model)
            set_setting(db, "calibration", msgspec.to_builtins(calibration, enc_hook=lambda value: value.tolist()))
            log(db, "calibrate", note=", ".join(calibration) or "cleared")

    @classmethod
    def migrate(cls, old: str | PathLike[str], new: str | PathLike[str], model: "Recognizer") -> int:
        """Write a gallery for `model` from the kept walks of `old`. Returns how many walks were not kept."""
        source = Records(old)
        with copies.copy_of(source.path, Path(new)) as draft:
            source._copy_to(draft)
            with transaction(draft, write=True) as db:
                ids = db.execute("SELECT walk FROM kept").fetchall()
                if not ids:
                    raise TcfdnetError(f"{old} kept no walks, so its people must be enrolled again.")
                for (walk,) in with_progress(ids, "Embedding"):
                    (frames,) = db.execute("SELECT frames FROM kept WHERE walk = ?", [walk]).fetchone()
                    db.execute(
                        "UPDATE walks SET embedding = :embedding, detail = :detail, whole = :whole WHERE id = :id",
                        enrolment.measures(templates(model, [kept.unpack(frames)])[0]) | {"id": walk},
                    )
                maker.adopt(db, Path(new), model)
                log(db, "migrate")
                dropped = erase_walks(db, "id NOT IN (SELECT walk FROM kept)", [], "not kept for the new model")
        source.log_use("migrate", "copied for another model")
        return dropped

    @contextmanager
    def _enrolling(self) -> Iterator[sqlite3.Connection]:
        with transaction(self.path, write=True, create=True) as db:
            if setting(db, "model") is None:
                maker.adopt(db, self.path, self.model)
            maker.require(db, self.path, self.model)
            yield db

    def _template(self, walk: Walk | Template, sensor: str | None) -> Template:
        if isinstance(walk, Walk):
            return self._checked(self.embed([walk], sensor=sensor)[0])
        return self._checked(_named(walk, sensor))

    def _usable(self, template: Template, what: str) -> Template:
        if template.fault:
            raise TcfdnetError(f"{what} cannot be enrolled: {template.fault}. Nothing was stored.")
        return self._checked(template)

    def _checked(self, template: Template) -> Template:
        if template.embedding.shape != tuple(self.model.shape) or not np.isfinite(template.embedding).all():
            raise TcfdnetError(f"An embedding must hold finite numbers in the shape {self.model.shape}.")
        return _named(template, None)


def _named[Seen: (Walk, Template)](walk: Seen, sensor: str | None) -> Seen:
    sensor = walk.sensor if sensor is None else sensor
    return walk if sensor is None else replace(walk, sensor=sensors.clean_sensor(sensor))
