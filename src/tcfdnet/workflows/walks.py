"""The walks at a path, be it one walk or a whole recording, with whatever went wrong on the way."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from tcfdnet.extract.detection import Moment
from tcfdnet.extract.found import Found, Missed, NoWalkerError
from tcfdnet.extract.passes import passes_in
from tcfdnet.io.opening import open_sources
from tcfdnet.io.options import ReadOptions
from tcfdnet.io.source import Source, assumed
from tcfdnet.io.walks import walk_and_warnings
from tcfdnet.walk.steps import odd_cadence

__all__ = ["Findings", "Found", "Missed", "ReadOptions", "find", "in_order", "walks_as_they_end", "walks_in"]

Progress = Callable[[float], None]  # told 0 to 1


@dataclass
class Findings:
    walks: list[Found] = field(default_factory=list)  # by time of entry
    missed: list[Missed] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    nobody: str | None = None  # the likely reason that there is no walk
    in_doubt: bool = False  # someone may have passed in a part that could not be read

    def require(self) -> list[Found]:
        if self.nobody:
            raise NoWalkerError(" ".join([self.nobody, *self.warnings]))
        return self.walks


def find(path: str | Path, options: ReadOptions | None = None, progress: Progress | None = None) -> Findings:
    """Only what cannot be read is refused. A recording of nobody is not."""
    findings = Findings()
    findings.walks += sorted(walks_as_they_end(Path(path), options or ReadOptions(), findings, progress), key=in_order)
    return findings


def walks_in(
    path: str | Path,
    *,
    fps: float | None = None,
    units: str = "m",
    up: str = "z",
    sensor_at: Sequence[float] | None = None,
    progress: Progress | None = None,
) -> list[Found]:
    """The walks of `find`. Its warnings are logged, and it is an error if there is no walk."""
    findings = find(path, ReadOptions(fps, units, up, sensor_at), progress)
    for warning in [*findings.warnings, *(warning for found in findings.require() for warning in found.warnings)]:
        logging.getLogger(__name__).warning("%s", warning)
    return findings.walks


def in_order(found: Found | Missed) -> tuple[float, float]:
    return (found.began or 0) + found.start_s, found.end_s


def walks_as_they_end(
    path: Path, options: ReadOptions, rest: Findings, progress: Progress | None = None
) -> Iterator[Found]:
    """So that a long recording's walks are never all in memory. Everything else is noted in `rest`."""
    if path.suffix.lower() == ".pkl":
        walk, rest.warnings = walk_and_warnings(path, options)
        yield Found.whole(walk)
        return
    empty = []
    with open_sources(path, options) as sources:
        for source in sources:
            walks = 0
            try:
                for passed in passes_in(source, options, partial(_watched, progress)):
                    passed = _at_a_human_pace(passed, source)
                    if isinstance(passed, Found):
                        walks += 1
                        yield passed
                    else:
                        rest.missed.append(passed)
                if not walks:
                    empty.append(f"No walker found in {source.name}. {rest.missed[-1].reason}")
            except NoWalkerError as error:
                empty.append(str(error))
            rest.in_doubt |= bool(source.warnings)
            rest.warnings += source.warnings + [assumed(source.name, source.fps)] * source.rate_assumed
    rest.missed.sort(key=in_order)
    if len(empty) == len(sources):
        rest.nobody = " ".join(empty)
    else:
        rest.warnings += empty


def _at_a_human_pace(found: Found | Missed, source: Source) -> Found | Missed:
    """The model reads cadence, so a rate that the steps belie is questioned, and is not used if it was only assumed."""
    if isinstance(found, Missed) or (odd := odd_cadence(found.walk)) is None:
        return found
    if not source.rate_assumed:
        return replace(found, warnings=[str(odd)])
    if found.from_recording:  # its people were followed at the wrong rate too
        return Missed(source.modality, found.start_s, found.end_s, str(odd), found.began, found.course)
    source.fps = odd.likely_fps
    walk = replace(found.walk, fps=source.fps, times=np.arange(len(found.walk)) / source.fps)
    return replace(Found.whole(walk), warnings=[f"{odd.finding} So its rate was judged from its steps."])


def _watched(progress: Progress | None, moments: Iterator[Moment], source: Source) -> Iterator[Moment]:
    if progress is None:
        from tcfdnet.progress import with_progress

        yield from with_progress(moments, "Finding walkers", source.count or None)
        return
    for moment in moments:
        done = moment.frame + 1
        progress(done / max(source.count, done) if source.count else moment.time / (moment.time + 30))
        yield moment
