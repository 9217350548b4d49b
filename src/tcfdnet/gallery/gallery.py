"""Enrolment and identification."""

import json
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file
from tcfdnet.gallery import kept, maker
from tcfdnet.gallery.database import erase_walks, log, mark_changed, set_setting, setting, transaction
from tcfdnet.gallery.evidence import DEFAULT_RATE, Calibration, Site
from tcfdnet.gallery.index import Shelf, load_shelves
from tcfdnet.gallery.records import Records
from tcfdnet.gallery.search import search
from tcfdnet.gallery.template import Template, templates
from tcfdnet.gallery.text import clean_basis, clean_name
from tcfdnet.progress import with_progress
from tcfdnet.scoring.tail import Tail
from tcfdnet.walk import Modality, Walk

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float  # higher is more alike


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

    def embed(self, walks: Sequence[Walk]) -> list[Template]:
        with self._embedding:
            return templates(self.model, walks)

    def enroll(
        self, name: str, walks: Walk | Sequence[Walk], *, basis: str | None = None, keep_walks: bool = False
    ) -> None:
        """Add one walk or several, all or none, to a new or known person.

        `basis` records their consent or another legal basis. `keep_walks` stores the frames too.
        """
        name, walks = clean_name(name), [walks] if isinstance(walks, Walk) else walks
        if not walks:
            raise TcfdnetError(f"Give at least one walk to enrol {name}.")
        frames = [kept.pack(walk) if keep_walks else None for walk in walks]
        self._store(zip([name] * len(walks), self.embed(walks), frames, strict=True), basis)

    def enroll_templates(self, named: Iterable[tuple[str, Template]], *, basis: str | None = None) -> None:
        """Add many walks that this gallery's model has embedded already, in one transaction."""
        self._store(((name, template, None) for name, template in named), basis)

    def identify(self, walk: Walk | Template, top: int = 5, *, fpir: float = DEFAULT_RATE) -> Identification:
        """Rank the people, and name the first unless over `fpir` of strangers would match as well."""
        if top < 1:
            raise TcfdnetError(f"top must be 1 or more, not {top}.")
        probe = self.embed([walk])[0] if isinstance(walk, Walk) else walk
        while True:
            ranking = search(self.model, self.site(), self._checked(probe), top, fpir)
            with transaction(self.path, write=True) as db:
                query = "SELECT id, name FROM people WHERE id IN (SELECT value FROM json_each(?))"
                names = dict(db.execute(query, [json.dumps(list(ranking.scores))]))
                if len(names) < len(ranking.scores):  # someone was erased while we searched
                    continue
                log(db, "search", ranking.named, probe.modality)
            candidates = [Candidate(names[person], score) for person, score in ranking.scores.items()]
            return Identification(names.get(ranking.named), candidates, ranking.chance, ranking.reason)

    def site(self) -> Site:
        """The embeddings and calibration as they stand, reloaded only if the file has changed."""
        with self._loading, transaction(self.path) as db:
            maker.require(db, self.path, self.model)
            if (revision := setting(db, "revision")) != self._revision:
                self._revision, self._shelves = None, {}
                self._shelves, self._revision = load_shelves(db, self.model.shape), revision
            return Site(self._shelves, {key: Tail(**tail) for key, tail in setting(db, "calibration").items()})

    def set_calibration(self, tails: Calibration) -> None:
        """Replace the calibration: what strangers score on this site, in each direction."""
        with transaction(self.path, write=True) as db:
            maker.require(db, self.path, self.model)
            set_setting(db, "calibration", {direction: asdict(tail) for direction, tail in tails.items()})
            log(db, "calibrate", note=", ".join(tails) or "cleared")

    @classmethod
    def migrate(cls, old: str | PathLike[str], new: str | PathLike[str], model: "Recognizer") -> int:
        """Write a gallery for `model` from the kept walks of `old`. Returns how many walks were not kept."""
        with atomic_file(Path(new)) as draft:
            Records(old)._copy_to(draft)
            with transaction(draft, write=True) as db:
                ids = db.execute("SELECT walk FROM kept").fetchall()
                if not ids:
                    raise TcfdnetError(f"{old} kept no walks, so its people must be enrolled again.")
                for (walk,) in with_progress(ids, "Embedding"):
                    (frames,) = db.execute("SELECT frames FROM kept WHERE walk = ?", [walk]).fetchone()
                    embedding = _bytes(model.embed([kept.unpack(frames)])[0])
                    db.execute("UPDATE walks SET embedding = ? WHERE id = ?", [embedding, walk])
                maker.adopt(db, Path(new), model)
                log(db, "migrate")
                return erase_walks(db, "id NOT IN (SELECT walk FROM kept)", [], "not kept for the new model")

    def _store(self, walks: Iterable[tuple[str, Template, bytes | None]], basis: str | None) -> None:
        basis = clean_basis(basis)
        with transaction(self.path, write=True, create=True) as db:
            if setting(db, "model") is None:
                maker.adopt(db, self.path, self.model)
            maker.require(db, self.path, self.model)
            for given, template, frames in walks:
                name = clean_name(given)
                known = db.execute("SELECT id FROM people WHERE name = ?", [name]).fetchone()
                person = known[0] if known else db.execute("INSERT INTO people (name) VALUES (?)", [name]).lastrowid
                embedding = _bytes(self._checked(template).embedding)
                row = [person, template.modality, time.time(), basis, template.detail, embedding]
                walk = db.execute("INSERT INTO walks VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
                if frames:
                    db.execute("INSERT INTO kept VALUES (?, ?)", [walk, frames])
                log(db, "enroll", person, template.modality)
            mark_changed(db)

    def _checked(self, template: Template) -> Template:
        if template.embedding.shape != tuple(self.model.shape) or not np.isfinite(template.embedding).all():
            raise TcfdnetError(f"An embedding must hold finite numbers in the shape {self.model.shape}.")
        return template


def _bytes(embedding: np.ndarray) -> bytes:
    return embedding.astype("<f4").tobytes()
