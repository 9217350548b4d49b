"""Find the walks of an unpacked dataset, and tell which layout it is in."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tcfdnet.data.layouts.base import Layout, Place, Reading, children
from tcfdnet.data.layouts.casia import CasiaA, CasiaB
from tcfdnet.data.layouts.freegait import FreeGait
from tcfdnet.data.layouts.lreid import LReid
from tcfdnet.data.layouts.sustech1k import Sustech1k
from tcfdnet.data.layouts.walks import Walks
from tcfdnet.data.store import FORMAT_VERSION, MARK, Manifest, Split
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import read_versioned_json

__all__ = ["LAYOUTS", "Dataset", "Layout", "Place", "Reading", "find_dataset"]

LAYOUTS: dict[str, Layout] = {
    layout.name: layout for layout in (Walks(), Sustech1k(), FreeGait(), LReid(), CasiaA(), CasiaB())
}
_SAMPLED = 16


@dataclass(frozen=True)
class Dataset:
    root: Path
    layout: Layout
    places: list[Place]
    problems: list[str]  # folders that should have led to a walk and did not

    def sample(self) -> list[Path]:
        return [self.layout.folder(self.root, place) for place in self.places[:: len(self.places) // _SAMPLED + 1]]

    def holds(self, place: Place) -> bool:
        return _sensors_found(self.layout, [self.layout.folder(self.root, place)]) > 0

    @cached_property
    def manifest(self) -> Manifest:
        """What it says of itself. It lists no shards."""
        if (self.root / MARK).is_file():
            return read_versioned_json(self.root / MARK, Manifest, FORMAT_VERSION)
        return Manifest(self.layout.name, [])

    def own_split(self) -> Split | None:
        return self.manifest.split or self.layout.split(self.root, self.places)


def find_dataset(root: Path, layout: str | None = None, *, beside: Path | None = None) -> Dataset:
    """List the walks under `root`, passing over the folder that holds `beside`, an output."""
    if layout is not None and layout not in LAYOUTS:
        raise TcfdnetError(f"The layout must be one of {', '.join(LAYOUTS)}, not {layout!r}.")
    if not root.is_dir():
        raise TcfdnetError(f"{root} {'is not a folder' if root.exists() else 'does not exist'}.")
    subjects = [path for path in children(root) if path.is_dir()]
    if beside is not None:
        subjects = [path for path in subjects if not beside.resolve().is_relative_to(path.resolve())]
    candidates = [LAYOUTS[layout]] if layout else list(LAYOUTS.values())
    # The first of equals wins, and `walks` is first: its lidar.pkl is also a name of FreeGait's.
    glimpses = [_listed(root, candidate, subjects[:: len(subjects) // _SAMPLED + 1]) for candidate in candidates]
    best = _listed(
        root, max(glimpses, key=lambda glimpse: _sensors_found(glimpse.layout, glimpse.sample())).layout, subjects
    )
    if _sensors_found(best.layout, folders := best.sample()) == 0:
        found = f"The first folder three levels down is {folders[0]}." if folders else "No folder is that deep."
        if archives := [path.name for path in children(root) if path.name.endswith((".tar.gz", ".zip", ".tar"))]:
            found = f"It holds archives, such as {archives[0]}. Unpack them first."
        expected = "".join(f"\n  {candidate.name}: {candidate.expected}" for candidate in candidates)
        raise TcfdnetError(f"Found no walks in {root}. Expected:{expected}\n{found}")
    return best


def _listed(root: Path, layout: Layout, subjects: list[Path]) -> Dataset:
    problems: list[str] = []
    return Dataset(root, layout, layout.places(subjects, problems), problems)


def _sensors_found(layout: Layout, folders: list[Path]) -> int:
    count = 0
    for folder in folders:
        with suppress(TcfdnetError, OSError):  # reported when the walk is packed
            count += sum(bool(layout.files(folder, modality)) for modality in layout.sensors)
    return count
