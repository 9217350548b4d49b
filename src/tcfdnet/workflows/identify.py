"""Enrolling and identifying the people found in a walk or a recording, for the commands and the page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery
from tcfdnet.walk import Walk
from tcfdnet.workflows.walks import Findings, Found, ReadOptions, find, in_order


class UnusableWalkError(TcfdnetError):
    """A file was read as one walk, but the model can make nothing of it."""


class Answer(NamedTuple):
    entries: list[dict[str, Any]]
    notes: list[str]  # every warning, even where there is no entry to carry it
    error: str | None = None  # why the file could not be read


def one_person(found: Sequence[Found], source: str, person: int | None) -> Found:
    """The only person found, or the one chosen by their number among several."""
    if len(found) == 1 and (person is None or not found[0].from_recording):
        return found[0]
    if person is not None and 1 <= person <= len(found):
        return found[person - 1]
    choices = "".join(
        f"\n  {number}: {one.start_s:.1f} to {one.end_s:.1f} s, {one.walk.modality}"
        for number, one in enumerate(found, 1)
    )
    raise TcfdnetError(
        f"{source} holds {len(found)} walk(s). Choose with --person N; tcfdnet serve shows them.{choices}"
    )


def outline(found: Found) -> dict[str, Any]:
    return {
        "modality": found.walk.modality.value,
        "frames": len(found.walk),
        "from_recording": found.from_recording,
        "first": found.first,
        "last": found.last,
        "start_s": round(found.start_s, 2),
        "end_s": round(found.end_s, 2),
        "usable_s": [round(time, 2) for time in found.usable_s],
    }


def chosen_in(paths: Sequence[Path], options: ReadOptions, person: int | None) -> list[Found]:
    return [chosen_of(find(path, options), str(path), person) for path in paths]


def chosen_of(findings: Findings, source: str, person: int | None) -> Found:
    """One person, with the warnings about all of their recording."""
    one = one_person(findings.require(), source, person)
    # The one walk may not be that of the person meant.
    others = [f"{source}, {each.start_s:.1f} to {each.end_s:.1f} s: {each.reason}" for each in findings.missed]
    return replace(one, warnings=[*findings.warnings, *others, *one.warnings])


def enroll_found(
    gallery: Gallery,
    name: str,
    found: Sequence[Found],
    *,
    basis: str | None,
    keep_walks: bool,
    confirm: bool = False,
    sensor: str | None = None,
) -> dict[str, Any]:
    walks = [one.walk for one in found]
    done = gallery.enroll(name, walks, basis=basis, keep_walks=keep_walks, confirm=confirm, sensor=sensor)
    done = replace(done, warnings=[*done.warnings, *(warning for one in found for warning in one.warnings)])
    return asdict(done) | {"message": done.describe(), "walks": [outline(one) for one in found]}


def sightings(
    gallery: Gallery,
    findings: Findings,
    source: str,
    *,
    top: int,
    fpir: float,
    person: int | None = None,
    sensor: str | None = None,
    partners: Mapping[Found, Sequence[Walk]] | None = None,
) -> list[dict[str, Any]]:
    """An entry for each pass, or for the `person` chosen: who they are or why that is unknown, and when they passed.

    A walk that is all of its file, and that the model refuses, raises `UnusableWalkError`. `partners` holds what other
    sensors saw of the same passes.
    """
    meant = None if person is None else one_person(findings.require(), source, person)
    entries: list[tuple[tuple[float, float], dict[str, Any], Sequence[str]]] = []
    for number, one in enumerate(findings.walks, start=1):
        if meant not in (None, one):
            continue
        try:
            probes = gallery.embed([one.walk.seen_by(sensor), *(partners or {}).get(one, ())])
        except TcfdnetError as error:
            if not one.from_recording:
                raise UnusableWalkError(str(error)) from error
            entry = unanswered(source, str(error))
        else:
            entry = {"walk": source, **asdict(gallery.identify(probes, top, fpir=fpir))}
            entry["sensors"] = [probe.sensor for probe in probes if probe.sensor]
        entries.append((in_order(one), entry | {"person": number, **outline(one)}, one.warnings))
    if meant is None:
        for missed in findings.missed:
            entry = unanswered(source, missed.reason) | {"from_recording": True, **missed.outline()}
            entries.append((in_order(missed), entry, ()))
    if findings.nobody and not entries and findings.in_doubt:  # or the trouble would have nothing to travel with
        entries.append(((0, 0), unanswered(source, findings.nobody), ()))
    return [
        entry | {"warnings": [*entry.get("warnings", ()), *findings.warnings, *own]}
        for _, entry, own in sorted(entries, key=lambda each: each[0])
    ]


def answer_for(
    gallery: Gallery, path: Path, options: ReadOptions, *, top: int, fpir: float, sensor: str | None = None
) -> Answer:
    """Trouble with the file is part of the answer, so that it costs no other file its own."""
    try:
        findings = find(path, options)
    except TcfdnetError as error:
        return failed(path, error)
    try:
        entries = sightings(gallery, findings, str(path), top=top, fpir=fpir, sensor=sensor)
    except UnusableWalkError as error:
        return failed(path, error)
    return answered(entries, findings)


def failed(path: Path, error: TcfdnetError) -> Answer:
    return Answer([unanswered(str(path), str(error))], [], str(error))


def answered(entries: list[dict[str, Any]], findings: Findings) -> Answer:
    own = [warning for entry in entries for warning in entry["warnings"]]
    return Answer(entries, [*filter(None, [findings.nobody]), *findings.warnings, *own])


def unanswered(source: str, reason: str) -> dict[str, Any]:
    """The entry for a pass without a usable walk, or for a file that cannot be read."""
    place = dict.fromkeys(["person", "modality", "first", "last", "start_s", "end_s", "usable_s"])
    answer: dict[str, Any] = {"walk": source, "match": None, "candidates": [], "reason": reason}
    return answer | place | {"frames": 0, "from_recording": False, "warnings": []}


def describe(sighting: dict[str, Any]) -> str:
    title = sighting["walk"]
    if sighting["from_recording"]:
        who = f", person {sighting['person']}" if sighting["person"] else ""
        title += who + " ({start_s:.1f} to {end_s:.1f} s)".format(**sighting)
    if len(sighting.get("sensors", ())) > 1:
        title += f", by {' and '.join(sighting['sensors'])}"
    lines = [
        f"{title}: {sighting['match'] or ('unknown' if sighting['frames'] else 'no answer')}",
        f"  {sighting['reason']}",
    ]
    if (measured := sighting.get("measured", {})).get("stature_m") and sighting["sensors"]:
        text = (
            "  {stature_m:.2f} ± {stature_error_m:.2f} m tall, at {pace_m_s:.2f} m/s with a stride of {stride_m:.2f} m."
        )
        lines.append(text.format(**measured))
    for rank, candidate in enumerate(sighting["candidates"], 1):
        lines.append(f"  {rank:>2}. {candidate['score']:6.2f}  {candidate['name']}")
    return "\n".join(lines)
