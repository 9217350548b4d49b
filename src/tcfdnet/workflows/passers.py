"""One sensor's unnamed passes, from recordings and folders of walks, and pairing them with another sensor's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.kinds import FRAME_SUFFIXES, is_bag, is_whole_file
from tcfdnet.io.reading import reading
from tcfdnet.progress import with_progress
from tcfdnet.survey.learned import Survey
from tcfdnet.survey.linking import Linked, find_link
from tcfdnet.walk import Modality, Walk
from tcfdnet.walk.checks import MIN_FRAMES
from tcfdnet.workflows.walks import Findings, Found, ReadOptions, walks_as_they_end

MOST_PASSES, LONGEST_S, MOST_STILLS = 1000, 8, 25
MANY_FILES = 20


class Passer(NamedTuple):
    walk: Walk
    began: float | None = None  # when their recording did, in seconds since 1970
    take: int = 0  # which of the recordings, each of which may have a clock of its own


@dataclass
class Passers:
    name: str  # of the sensor
    passes: list[Passer] = field(default_factory=list)
    stills: list[np.ndarray] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    @property
    def walks(self) -> list[Walk]:
        return [one.walk for one in self.passes]

    @property
    def modality(self) -> Modality:
        return self.passes[0].walk.modality


class Paired(NamedTuple):
    pairs: list[tuple[Walk, Walk]]
    linked: Linked  # of the take with the most pairs
    dated: bool


def named_paths(arguments: Sequence[str]) -> dict[str, list[Path]]:
    """From `SENSOR=PATH` arguments. A bare path is one more of the sensor before it."""
    named: dict[str, list[Path]] = {}
    name = ""
    for argument in arguments:
        given, equals, path = argument.partition("=")
        name, path = (given, path) if equals and not Path(argument).exists() else (name, argument)
        if not (name and path):
            raise TcfdnetError(f"Write SENSOR=RECORDING, such as door=door.mp4, in place of {argument}.")
        named.setdefault(name, []).append(Path(path))
    return named


def read_passers(name: str, paths: Sequence[Path], options: ReadOptions, prefer: Modality | None = None) -> Passers:
    """`prefer` chooses where the paths hold both kinds of sensor. A file that cannot be read costs no other."""
    kinds, rest, unreadable = {modality: Passers(name) for modality in Modality}, Findings(), []
    # Walk files that are named one by one came from one recording.
    takes = np.cumsum([path.suffix != ".npz" for path in paths]).tolist()
    files = [(take, file) for take, path in zip(takes, paths, strict=True) for file in walk_paths(path) or [path]]
    quiet = (lambda _: None) if len(files) > MANY_FILES else None
    for take, file in with_progress(files, "Reading") if quiet else files:
        try:
            for found in walks_as_they_end(file, options, rest, quiet):
                if len((own := kinds[found.walk.modality]).passes) >= MOST_PASSES:
                    break
                _add(own, found, take)
        except TcfdnetError as error:
            unreadable.append(str(error))
        if len(kinds[prefer or max(kinds, key=lambda kind: len(kinds[kind].passes))].passes) >= MOST_PASSES:
            rest.warnings.append(f"Only the first {MOST_PASSES:,} passes of {name} were read.")
            break
    present = [passers for passers in kinds.values() if passers.passes]
    if not present:
        raise TcfdnetError(f"Found no pass of {name}. {' '.join([*unreadable[:3], rest.nobody or ''])}".strip())
    if len(present) > 1 and prefer is None:
        raise TcfdnetError(f"Those hold both camera and LiDAR walks. Say which are {name}'s with --modality.")
    chosen = kinds[prefer] if prefer and len(present) > 1 else present[0]
    return replace(chosen, warnings=_briefly(rest.warnings), unreadable=unreadable)


def pair_passers(first: Passers, second: Passers, surveys: Sequence[Survey]) -> Paired:
    """Recordings that do not tell the date go together in the order given, each two with an offset of their own."""
    both = first, second
    dated = all(one.began is not None for passers in both for one in passers.passes)
    takes = [sorted({one.take for one in passers.passes}) for passers in both]
    if not dated and len(takes[0]) != len(takes[1]):
        raise TcfdnetError("They do not tell the time of day, so give as many recordings of one as of the other.")
    found, refusal = [], None
    for own in [(None, None)] if dated else zip(*takes, strict=True):
        ours, theirs = (
            [
                (one.walk, path)
                for one in passers.passes
                if take in (None, one.take) and (path := survey.path(one.walk, one.began if dated else None))
            ]
            for passers, survey, take in zip(both, surveys, own, strict=True)
        )
        try:
            linked = find_link([path for _, path in ours], [path for _, path in theirs])
        except TcfdnetError as error:
            refusal = error
        else:
            found.append(Paired([(ours[one][0], theirs[other][0]) for one, other in linked.pairs], linked, dated))
    if not found:
        raise refusal or TcfdnetError("They hold no passes.")
    best = max(found, key=lambda paired: len(paired.pairs))
    return best._replace(pairs=[pair for paired in found for pair in paired.pairs])


def walk_paths(path: Path) -> list[Path]:
    """The walks and recordings at or under `path`."""
    return list(_walk_paths(path))


def entries_of(folder: Path) -> list[Path]:
    with reading(folder, "a folder"):
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _walk_paths(path: Path) -> Iterator[Path]:
    entries = entries_of(path) if path.is_dir() else []
    frames = [entry for entry in entries if entry.suffix.lower() in FRAME_SUFFIXES and "-preview." not in entry.name]
    if is_bag(path) or len(frames) >= MIN_FRAMES or is_whole_file(path):
        yield path
    else:
        for entry in entries:
            yield from _walk_paths(entry)


def _add(passers: Passers, found: Found, take: int) -> None:
    walk = found.walk.take(slice(max(round(LONGEST_S * found.walk.fps), MIN_FRAMES)))
    passers.passes.append(Passer(walk, found.began, take))
    stills = passers.stills
    if found.still is not None and len(stills) < MOST_STILLS and (not stills or stills[0].shape == found.still.shape):
        stills.append(found.still)


def _briefly(warnings: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(warnings))
    return distinct if len(distinct) <= 4 else [*distinct[:2], f"And {len(distinct) - 3} more warnings.", distinct[-1]]
