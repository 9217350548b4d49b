"""Recordings to walk files: a folder of them, or one person's entries in a dataset."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import combinations, count
from pathlib import Path
from typing import Any

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_folder, make_private_folder
from tcfdnet.io import write_walk
from tcfdnet.reports.preview import preview_png
from tcfdnet.walk import Modality
from tcfdnet.workflows.walks import Findings, Found, ReadOptions, find, in_order, walks_as_they_end

VERSION = 1
Entry = dict[str, Any]


@dataclass
class Extracted:
    walks: list[Entry] = field(default_factory=list)
    missed: list[Entry] = field(default_factory=list)  # passes that gave no walk
    warnings: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # why, for each file that could not be read

    def note(self, findings: Findings, recording: Path) -> None:
        self.missed += [{"recording": str(recording), **missed.outline()} for missed in findings.missed]
        self.warnings += [*findings.warnings, *filter(None, [findings.nobody])]


class _NothingToWriteError(Exception):
    pass


def extract(recordings: Sequence[Path], out: Path, options: ReadOptions | None = None) -> Extracted:
    """Write every walk into the new folder `out`, each with a preview, and describe them in `walks.json`.

    Without any walk, nothing is written.
    """
    done = Extracted()
    with suppress(_NothingToWriteError), atomic_folder(out) as draft:
        # Walks end in another order than they begin, so they get their numbers last.
        saved: list[tuple[tuple[float, ...], Entry]] = []
        for position, recording in enumerate(recordings):
            findings = Findings()
            for found in _while_readable(walks_as_they_end(recording, options or ReadOptions(), findings), done):
                entry = _save(found, recording, draft, f"unnumbered-{len(saved)}")
                saved.append(((position, *in_order(found)), entry))
                done.warnings += found.warnings
            done.note(findings, recording)
        if not saved:
            raise _NothingToWriteError
        entries = [entry for _, entry in sorted(saved, key=lambda pair: pair[0])]
        for number, entry in enumerate(entries, start=1):
            for key in "path", "preview":
                name = f"{number:03}-{entry['modality']}{Path(entry[key]).suffix}"
                entry[key] = (draft / entry[key]).rename(draft / name).name
        _write_index(draft, walks=entries, missed=done.missed, warnings=done.warnings + done.unreadable)
        done.walks = [_located(entry, out) for entry in entries]
    return done


def _while_readable(walks: Iterator[Found], done: Extracted) -> Iterator[Found]:
    try:
        yield from walks
    except TcfdnetError as error:
        done.unreadable.append(str(error))


def file_subject(
    recordings: Sequence[Path],
    dataset: Path,
    subject: str,
    options: ReadOptions | None = None,
    *,
    condition: str = "00-nm",
    people: Sequence[int] = (),
    everyone: bool = False,
) -> Extracted:
    """Add one person's walks to `dataset`, as `<subject>/<condition>/pass-NNN/`. Nothing is replaced."""
    parent = dataset / _folder_name(subject, "--subject") / _folder_name(condition, "--condition")
    done, origins = Extracted(), dict[Found, Path]()
    for path in recordings:
        findings = find(path, options)
        origins |= dict.fromkeys(findings.require(), path)
        done.note(findings, path)
    walks = _chosen(origins, people, everyone)

    make_private_folder(dataset)
    free = (folder for number in count(1) if not (folder := parent / f"pass-{number:03}").exists())
    done.warnings += [warning for found in walks for warning in found.warnings]
    with ExitStack() as drafts:  # all the passes appear, or none
        for together in _passes(walks):
            folder = next(free)
            draft = drafts.enter_context(atomic_folder(folder))
            saved = [_save(found, origins[found], draft, found.walk.modality) for found in together]
            _write_index(draft, walks=saved)
            done.walks += [_located(entry, folder) for entry in saved]
    return done


def _folder_name(name: str, option: str) -> str:
    if not re.fullmatch(r'[^.\s<>:"/\\|?*\x00-\x1f][^<>:"/\\|?*\x00-\x1f]{0,59}(?<![.\s])', name):
        raise TcfdnetError(
            f"{option} {name!r} cannot name a folder. Use up to 60 characters, "
            'without < > : " / \\ | ? * and with no dot or space at either end.'
        )
    return name


def _chosen(origins: dict[Found, Path], people: Sequence[int], everyone: bool) -> list[Found]:
    """The subject's walks. Where they could be someone else's, the user must say."""
    walks = list(origins)

    def sensor(found: Found) -> tuple[Path, Modality]:
        return origins[found], found.walk.modality

    choices = "".join(
        f"\n  {number}: {found.walk.modality}, {found.start_s:.1f} to {found.end_s:.1f} s of {origins[found]}"
        for number, found in enumerate(walks, start=1)
    )
    unsaid = not (people or everyone) and max(Counter(map(sensor, walks)).values()) > 1
    if unsaid or not all(1 <= number <= len(walks) for number in people):
        raise TcfdnetError(
            f"Found {len(walks)} walk(s). Say which are the subject's with --person N, once for each, "
            "or with --all. "
            f"Without --subject, extract writes previews with the same numbers.{choices}"
        )
    chosen = [walks[number - 1] for number in sorted(set(people))] or walks
    for one, other in combinations(chosen, 2):
        if sensor(one) == sensor(other) and set(one.numbers) & set(other.numbers):
            raise TcfdnetError(
                f"Walks {walks.index(one) + 1} and {walks.index(other) + 1} are in view together, "
                f"so they are two people. Choose the subject's with --person N.{choices}"
            )
    return chosen


def _passes(walks: list[Found]) -> Iterator[list[Found]]:
    """Each camera walk with the LiDAR walk that shares most of its time, and the rest alone."""
    cameras, lidars = ([found for found in walks if found.walk.modality is modality] for modality in Modality)
    if len(cameras) == len(lidars) == 1 and None in (cameras[0].began, lidars[0].began):
        yield [*cameras, *lidars]
        return
    for camera in cameras:
        partner = max(lidars, key=camera.seconds_shared, default=None)
        if partner and camera.seconds_shared(partner) > 0:
            lidars.remove(partner)
            yield [camera, partner]
        else:
            yield [camera]
    yield from ([lidar] for lidar in lidars)


def _save(found: Found, recording: Path, folder: Path, stem: str) -> Entry:
    walk = found.walk
    write_walk(walk, folder / f"{stem}.npz")
    (folder / f"{stem}-preview.png").write_bytes(preview_png(walk))
    return {
        "path": f"{stem}.npz",
        "preview": f"{stem}-preview.png",
        "recording": str(recording),
        "modality": walk.modality.value,
        "frames": len(walk),
        "fps": walk.fps,
        "first": found.first,
        "last": found.last,
        "start_s": round(found.start_s, 2),
        "end_s": round(found.end_s, 2),
        "usable_s": [round(time, 2) for time in found.usable_s],
        "quality": found.quality,
        "frame_numbers": list(found.numbers),
    }


def _write_index(folder: Path, **lists: list[Any]) -> None:
    (folder / "walks.json").write_text(json.dumps({"version": VERSION, **lists}) + "\n", encoding="utf-8")


def _located(entry: Entry, folder: Path) -> Entry:
    return entry | {key: str(folder / entry[key]) for key in ("path", "preview")}
