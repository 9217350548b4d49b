"""Find the walks of an unpacked dataset, and tell which layout it is in."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tcfdnet.data.layouts.base import Layout, Place, Reading, children
from tcfdnet.data.layouts.freegait import FreeGait
from tcfdnet.data.layouts.sustech1k import Sustech1k
from tcfdnet.data.layouts.walks import Walks
from tcfdnet.errors import TcfdnetError
from tcfdnet.walk import Modality

__all__ = ["LAYOUTS", "Dataset", "Layout", "Place", "Reading", "find_dataset"]

LAYOUTS: dict[str, Layout] = {layout.name: layout for layout in (Walks(), Sustech1k(), FreeGait())}
_SAMPLED = 16


@dataclass(frozen=True)
class Dataset:
    root: Path
    layout: Layout
    places: list[Place]
    problems: list[str]  # folders that should have led to a walk and did not

    def sample(self) -> list[Path]:
        return _sample(self.root, self.places)

    def holds(self, place: Place) -> bool:
        return _sensors_found(self.layout, [self.root.joinpath(*place)]) > 0


def find_dataset(root: Path, layout: str | None = None, *, beside: Path | None = None) -> Dataset:
    """List the walks under `root`, passing over the folder that holds `beside`, an output."""
    if layout is not None and layout not in LAYOUTS:
        raise TcfdnetError(f"The layout must be one of {', '.join(LAYOUTS)}, not {layout!r}.")
    if not root.is_dir():
        raise TcfdnetError(f"{root} {'is not a folder' if root.exists() else 'does not exist'}.")
    problems: list[str] = []
    subjects = [path for path in children(root) if path.is_dir()]
    if beside is not None:
        subjects = [path for path in subjects if not beside.resolve().is_relative_to(path.resolve())]
    places = [
        Place(subject.name, condition.name, view.name)
        for subject in subjects
        for condition in _subfolders(subject, "condition", problems)
        for view in _subfolders(condition, "view", problems)
    ]
    candidates = [LAYOUTS[layout]] if layout else list(LAYOUTS.values())
    folders = _sample(root, places)
    # The first of equals wins, and `walks` is first: its lidar.pkl is also a name of FreeGait's.
    best = max(candidates, key=lambda candidate: _sensors_found(candidate, folders))
    if _sensors_found(best, folders) == 0:
        found = f"The first folder three levels down is {folders[0]}." if folders else "No folder is that deep."
        expected = "".join(f"\n  {candidate.name}: {candidate.expected}" for candidate in candidates)
        raise TcfdnetError(f"Found no walks in {root}. Expected:{expected}\n{found}")
    return Dataset(root, best, places, problems)


def _subfolders(folder: Path, level: str, problems: list[str]) -> list[Path]:
    try:
        paths = children(folder)
    except TcfdnetError as error:
        problems.append(str(error))
        return []
    folders = []
    for path in paths:
        if path.name != path.name.encode(errors="replace").decode():
            problems.append(f"{str(path)!a} has a name that is not valid text. Rename it.")
        elif path.is_dir():
            folders.append(path)
        elif path.stem.lower() in tuple(Modality) or not path.exists():
            problems.append(f"{path} is not in a <subject>/<condition>/<view> folder, or is a broken link.")
    if not paths:
        problems.append(f"{folder} is empty: it should hold a folder for each {level}.")
    return folders


def _sample(root: Path, places: list[Place]) -> list[Path]:
    return [root.joinpath(*place) for place in places[:: len(places) // _SAMPLED + 1]]


def _sensors_found(layout: Layout, folders: list[Path]) -> int:
    count = 0
    for folder in folders:
        with suppress(TcfdnetError, OSError):  # reported when the walk is packed
            count += sum(bool(layout.files(folder, modality)) for modality in Modality)
    return count
