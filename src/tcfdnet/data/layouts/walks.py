"""Our own layout: each folder holds a walk named `camera`, one named `lidar`, or both."""

from pathlib import Path

from tcfdnet.data.layouts.base import Layout, Reading, children
from tcfdnet.errors import TcfdnetError
from tcfdnet.io.walks import read_dataset_walk
from tcfdnet.walk import Modality, Walk

_NOTES = (".json", ".md", ".toml", ".txt", ".yaml", ".yml")  # no walk is one such file


class Walks(Layout):
    name = "walks"
    expected = "<subject>/<condition>/<view>/ holding walks named camera and lidar"
    paired = False

    def files(self, folder: Path, modality: Modality) -> list[Path]:
        named = (path for path in children(folder) if path.stem.lower() == modality)
        return [path for path in named if path.suffix.lower() not in _NOTES]

    def read(self, files: list[Path], modality: Modality, reading: Reading) -> list[Walk]:
        if len(files) > 1:
            raise TcfdnetError(f"{' and '.join(map(str, files))} are both {modality} walks. Keep one.")
        return [reading.read(read_dataset_walk, files[0], modality)]
