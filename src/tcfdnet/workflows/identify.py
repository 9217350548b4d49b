"""Enrolling and identifying the people found in a walk or a recording, for the commands and the page."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery
from tcfdnet.gallery.text import clean_name
from tcfdnet.workflows.find import Found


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
    }


def enroll_found(
    gallery: Gallery, name: str, found: Sequence[Found], *, basis: str | None, keep_walks: bool
) -> dict[str, Any]:
    gallery.enroll(name, [one.walk for one in found], basis=basis, keep_walks=keep_walks)
    return {"name": clean_name(name), "walks": [outline(one) for one in found]}


def identify_found(
    gallery: Gallery, found: Sequence[Found], source: str, *, top: int, fpir: float, first_number: int = 1
) -> list[dict[str, Any]]:
    """One sighting for each person: who they are, and when they passed."""
    probes = gallery.embed([one.walk for one in found])
    return [
        {"walk": source, **asdict(gallery.identify(probe, top, fpir=fpir)), "person": number, **outline(one)}
        for number, (one, probe) in enumerate(zip(found, probes, strict=True), first_number)
    ]


def describe(sighting: dict[str, Any]) -> str:
    when = ", person {person} ({start_s:.1f} to {end_s:.1f} s)".format(**sighting)
    lines = [
        f"{sighting['walk']}{when if sighting['from_recording'] else ''}: {sighting['match'] or 'unknown'}",
        f"  {sighting['reason']}",
    ]
    for rank, candidate in enumerate(sighting["candidates"], 1):
        lines.append(f"  {rank:>2}. {candidate['score']:6.2f}  {candidate['name']}")
    return "\n".join(lines)
