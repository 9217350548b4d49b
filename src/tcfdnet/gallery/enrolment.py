"""Storing walks, and the checks that catch a slip at enrolment."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tcfdnet.gallery import people, retention, sensors
from tcfdnet.gallery.database import log, mark_changed, set_setting, setting
from tcfdnet.gallery.evidence import DEFAULT_RATE, LEAST_PEOPLE, Site
from tcfdnet.gallery.refusals import NeedsConfirming
from tcfdnet.gallery.search import search
from tcfdnet.gallery.template import Template
from tcfdnet.gallery.text import clean_name, same_name

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

# Of the usual distance between strangers. Another engine changes less, and another walk at least twice as much.
REPEAT_SHARE = 0.035
ROUNDING = 1e-5  # of an embedding's length
CLEAR_CHANCE = 1e-3  # about this share of honest enrolments is held up


@dataclass(frozen=True)
class Enrolment:
    name: str
    new_person: bool
    walk_ids: list[int]  # of the walks that were added
    repeated: int  # walks that they had already
    warnings: list[str]

    def describe(self) -> str:
        added = f"{len(self.walk_ids)} walk(s)"
        if self.new_person:
            done = f"Enrolled {self.name} as a new person, with {added}."
        else:
            done = f"Added {added} to {self.name}." if self.walk_ids else f"Nothing was added to {self.name}."
        repeats = [f"{self.repeated} repeated walk(s) were not stored again."] if self.repeated else []
        return " ".join([done, *repeats, *self.warnings])


@dataclass(frozen=True)
class Likeness:
    """Someone in the gallery whom a new walk resembles."""

    person: int
    repeat: bool  # it is one of their walks
    clear: bool


def likenesses(model: "Recognizer", site: Site, walks: Sequence[Template]) -> list[Likeness]:
    found = []
    for walk in walks:
        shelf = site.shelves.get(walk.modality)
        if shelf and len(repeats := _repeats(model, walk, shelf.embeddings)):
            found += [Likeness(int(person), True, True) for person in shelf.owners()[repeats]]
        elif (ranking := search(model, site, walk, 1, DEFAULT_RATE)).named:
            found.append(Likeness(ranking.named, False, (ranking.chance or 0) <= CLEAR_CHANCE))
    return list(dict.fromkeys(found))


def enroll(
    db: sqlite3.Connection,
    model: "Recognizer",
    name: str,
    walks: Iterable[tuple[Template, bytes | None]],
    basis: str | None,
    resembles: Sequence[Likeness],
    confirm: bool,
) -> Enrolment:
    """Add one person's walks, each with its frames if they are to be kept."""
    known = people.called(db, name)
    doubts, warnings = [] if known or confirm else people.name_doubts(db, name), []
    for likeness in resembles:
        if likeness.person not in known and (other := people.name_of(db, likeness.person)):
            if likeness.repeat:
                doubts.append(f"This very walk is enrolled already, as {other}.")
            elif likeness.clear:
                doubts.append(f"This walk clearly matches {other}.")
            else:
                warnings.append(f"This walk also resembles {other}. If they are one person, merge them.")
    if doubts:
        raise NeedsConfirming(*doubts)

    person, added, repeated = known[0] if known else people.add(db, name), [], 0
    for template, frames in walks:
        ids, embeddings = stored_walks(db, model, "person = ? AND modality = ?", [person, template.modality])
        if len(repeats := _repeats(model, template, embeddings)):
            walk, repeated = int(ids[repeats[0]]), repeated + 1
            db.execute("UPDATE walks SET basis = coalesce(?, basis) WHERE id = ?", [basis, walk])
            log(db, "enroll", person, f"{template.modality}, a repeat of walk {walk}")
        else:
            walk = setting(db, "last_walk") + 1
            _insert(db, walk, person, measures(template), retention.enrolment_time(db), basis)
            _finish(db, walk)
            added.append(walk)
            if template.defect:
                warnings.append(
                    f"Walk {walk} {template.defect}. It will name walks seen in that way only once {LEAST_PEOPLE} "
                    "people are enrolled so. Add a whole, near walk if you can."
                )
        if frames:
            db.execute("INSERT OR IGNORE INTO kept VALUES (?, ?)", [walk, frames])
    return Enrolment(people.name_of(db, person) or name, not known, added, repeated, warnings)


def enroll_many(
    db: sqlite3.Connection, named: Iterable[tuple[str, Template]], basis: str | None, confirm: bool
) -> None:
    """Checks names and exact repeats alone: a search for each walk would take time as the square of their number."""
    walk, now = setting(db, "last_walk"), retention.enrolment_time(db)
    name, person, theirs = None, 0, set()
    for given, template in named:
        if given != name:
            name, cleaned = given, clean_name(given)
            alike = people.alike(db, cleaned)
            known = next((number for number, other in alike.items() if same_name(other, cleaned)), None)
            if alike and not (known or confirm):
                raise NeedsConfirming(*people.name_doubts(db, cleaned))
            person = known or people.add(db, cleaned)
            query = "SELECT modality, embedding FROM walks WHERE person = ?"
            theirs = set(db.execute(query, [person])) if known else set()
        measured = measures(template)
        if (key := (measured["modality"], measured["embedding"])) not in theirs:
            theirs.add(key)
            _insert(db, walk := walk + 1, person, measured, now, basis)
    _finish(db, walk)


def measures(template: Template) -> dict[str, Any]:
    """The columns of `walks` that are worked out from the frames."""
    embedding = template.embedding.astype("<f4").tobytes()
    columns = {column: value for column, value in vars(template).items() if column not in ("fault", "oddness")}
    return columns | {"modality": str(template.modality), "embedding": embedding}


def stored_walks(
    db: sqlite3.Connection, model: "Recognizer", where: str, values: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """The ids and embeddings of the walks that match an SQL condition."""
    rows = db.execute(f"SELECT id, embedding FROM walks WHERE {where} ORDER BY id", values).fetchall()
    embeddings = np.frombuffer(b"".join(row[1] for row in rows), "<f4").reshape(len(rows), *model.shape)
    return np.array([row[0] for row in rows], int), embeddings


def repeat_distance(model: "Recognizer", walk: Template) -> float:
    """Within this of `walk` lie only copies of it. Models differ in scale, so the model's cohort sets it."""
    strangers = model.cohort.get(walk.modality)
    if strangers is None or len(strangers) < 2:
        return 0.0
    return REPEAT_SHARE * float(np.median(model.distance(strangers[:1], strangers[1:])))


def _repeats(model: "Recognizer", walk: Template, embeddings: np.ndarray) -> np.ndarray:
    """The places of those among `embeddings` that are `walk` again."""
    if not len(embeddings):
        return np.empty(0, int)
    distances = model.distance(walk.embedding[None], embeddings)[0]
    near = distances <= repeat_distance(model, walk)
    # Distances lose their last digits near zero, so the nearest is compared directly as well.
    nearest = distances.argmin()
    near[nearest] |= np.linalg.norm(embeddings[nearest] - walk.embedding) <= ROUNDING * np.linalg.norm(walk.embedding)
    return np.flatnonzero(near)


def _insert(db: sqlite3.Connection, walk: int, person: int, measured: dict, at: float, basis: str | None) -> None:
    sensors.register(db, measured["sensor"], measured["modality"])
    row = {"id": walk, "person": person, "enrolled_at": at, "basis": basis} | measured
    db.execute(f"INSERT INTO walks ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])
    log(db, "enroll", person, measured["sensor"] or measured["modality"])


def _finish(db: sqlite3.Connection, last_walk: int) -> None:
    """SQLite would reuse an erased walk's id, and a command meant for that walk would then hit another."""
    set_setting(db, "last_walk", last_walk)
    mark_changed(db)
