"""What the layouts share: most keep one walk in a folder `<subject>/<condition>/<view>`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from tcfdnet.data.store import Protocol, Split
from tcfdnet.errors import TcfdnetError
from tcfdnet.walk import Modality, Walk
from tcfdnet.walk.checks import checked_fps
from tcfdnet.walk.coordinates import Coordinates

_CLUTTER = ("__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini", "$RECYCLE.BIN", "System Volume Information")


class Place(NamedTuple):
    subject: str
    condition: str
    view: str


@dataclass(frozen=True)
class Reading:
    """What the files do not say about themselves."""

    camera_fps: float | None = None
    lidar_fps: float | None = None
    coordinates: Coordinates = field(default_factory=Coordinates)

    def __post_init__(self) -> None:
        for modality in Modality:
            if (fps := self.fps(modality)) is not None:
                checked_fps(fps, f"--{modality}-fps")

    def fps(self, modality: Modality) -> float | None:
        return self.camera_fps if modality is Modality.CAMERA else self.lidar_fps

    def read(self, reader: Callable[..., Walk], path: Path, modality: Modality) -> Walk:
        """Call `read_walk`, or a reader with its options, and refuse the other sensor's walk."""
        walk = reader(path, fps=self.fps(modality), **asdict(self.coordinates))
        if walk.modality is not modality:
            raise TcfdnetError(f"{path} should be a {modality} walk, but it holds {walk.form}.")
        return walk


class Layout:
    """How one kind of dataset names its files."""

    name: Protocol
    expected: str  # for messages
    sensors: tuple[Modality, ...] = tuple(Modality)
    paired = True  # whether a walk that lacks one of them is a fault

    def places(self, people: list[Path], problems: list[str]) -> list[Place]:
        """The walks under the dataset's top folders. Those that should lead to a walk and do not join `problems`."""
        return [
            Place(subject.name, condition.name, view.name)
            for subject in people
            for condition in subfolders(subject, "condition", problems)
            for view in subfolders(condition, "view", problems)
        ]

    def folder(self, root: Path, place: Place) -> Path:
        return root.joinpath(*place)

    def contents(self, folder: Path) -> list[Path]:
        """Every file whose change should have the walk packed again."""
        return [path for path in sorted(folder.rglob("*")) if path.is_file()]

    def split(self, root: Path, places: list[Place]) -> Split | None:
        """The owners' split, where it needs no file of the user's."""
        return None

    def files(self, folder: Path, modality: Modality) -> list[Path]:
        """The files and folders in which this layout keeps one sensor's walk, chosen by name."""
        raise NotImplementedError

    def read(self, files: list[Path], modality: Modality, reading: Reading) -> list[Walk]:
        """The walk that `files` hold. A LiDAR's may come twice: as clouds and as depth images."""
        raise NotImplementedError

    def check(self, folders: list[Path], reading: Reading) -> None:
        """Refuse, from a few walks, a dataset whose every walk would fail or mislead."""


def subfolders(folder: Path, level: str, problems: list[str]) -> list[Path]:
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


def children(folder: Path) -> list[Path]:
    """A folder's contents by name, without hidden files and what archivers and desktops leave behind."""
    try:
        paths = [path for path in folder.iterdir() if path.name[0] != "." and path.name not in _CLUTTER]
    except OSError as error:
        raise TcfdnetError(f"Cannot read {folder}: {error.strerror}.") from error
    return sorted(paths, key=lambda path: path.name)
