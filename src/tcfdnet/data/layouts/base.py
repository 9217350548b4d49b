"""What the layouts share: each keeps one walk in a folder `<subject>/<condition>/<view>`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from tcfdnet.data.store import Protocol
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
    paired = True  # whether a walk that lacks a sensor is a fault

    def files(self, folder: Path, modality: Modality) -> list[Path]:
        """The files and folders in which this layout keeps one sensor's walk, chosen by name."""
        raise NotImplementedError

    def read(self, files: list[Path], modality: Modality, reading: Reading) -> list[Walk]:
        """The walk that `files` hold. A LiDAR's may come twice: as clouds and as depth images."""
        raise NotImplementedError

    def check(self, folders: list[Path], reading: Reading) -> None:
        """Refuse, from a few walks, a dataset whose every walk would fail or mislead."""


def children(folder: Path) -> list[Path]:
    """A folder's contents by name, without hidden files and what archivers and desktops leave behind."""
    try:
        paths = [path for path in folder.iterdir() if path.name[0] != "." and path.name not in _CLUTTER]
    except OSError as error:
        raise TcfdnetError(f"Cannot read {folder}: {error.strerror}.") from error
    return sorted(paths, key=lambda path: path.name)
