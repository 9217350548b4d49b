"""Identifying from what several sensors recorded at once, so that a pass which two of them saw gets one answer."""

from collections.abc import Sequence
from dataclasses import replace

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery
from tcfdnet.gallery.sensors import clean_sensor
from tcfdnet.workflows.identify import Answer, UnusableWalkError, answered, failed, sightings
from tcfdnet.workflows.passers import named_paths
from tcfdnet.workflows.walks import Findings, ReadOptions, find


def answers_together(
    gallery: Gallery, arguments: Sequence[str], options: ReadOptions, top: int, fpir: float
) -> list[Answer]:
    """`arguments` are `SENSOR=RECORDING`. A shared pass is answered under the first recording that holds it."""
    named = {clean_sensor(name): paths for name, paths in named_paths(arguments).items()}
    if unlinked := [name for name in named if not gallery.linked(name).keys() & named.keys()]:
        raise TcfdnetError(
            f"{unlinked[0]} is not linked to the other sensors. Survey them together, with tcfdnet survey --with."
        )
    if any(len(paths) > 1 for paths in named.values()):
        raise TcfdnetError("With --with, give one recording for each sensor.")
    kinds, read, answers = {one.name: one.modality for one in gallery.sensors()}, {}, {}
    for name, (path,) in named.items():
        try:
            read[name] = _of_kind(find(path, options), kinds[name])
        except TcfdnetError as error:
            answers[name] = failed(path, error)
    found = [(one, one.walk.seen_by(name)) for name, findings in read.items() for one in findings.walks]
    dated = all(one.began is not None for one, _ in found)
    groups = gallery.same_passes([gallery.sighting(walk, one.began if dated else None) for one, walk in found])
    partners = {found[first][0]: [found[other][1] for other in rest] for first, *rest in groups}
    for name, findings in read.items():
        own, (path,) = replace(findings, walks=[one for one in findings.walks if one in partners]), named[name]
        try:
            entries = sightings(gallery, own, str(path), top=top, fpir=fpir, sensor=name, partners=partners)
            answers[name] = answered(entries, own)
        except UnusableWalkError as error:
            answers[name] = failed(path, error)
    return [answers[name] for name in named]


def _of_kind(findings: Findings, modality: str) -> Findings:
    """A bag may hold both sensors."""
    walks = [one for one in findings.walks if one.walk.modality == modality]
    if findings.walks and not walks:
        raise TcfdnetError(f"Its sensor is a {modality}, but it holds no {modality} walk.")
    return replace(findings, walks=walks, missed=[one for one in findings.missed if one.modality == modality])
