"""LReID: one file a scan, in tracklets. A walk's condition is its tracklet, and its view is the LiDAR that saw it.

All four LiDARs share one scene's coordinates, and their places are not given. Intensity is not read.
"""

import re
from pathlib import Path

import numpy as np

from tcfdnet.data.layouts.base import Layout, Place, Reading, children, subfolders
from tcfdnet.data.store import Split
from tcfdnet.errors import TcfdnetError
from tcfdnet.io import read_cloud
from tcfdnet.io.reading import reading as reading_file
from tcfdnet.walk import Form, Modality, Walk

FPS = 10.0
PARTS = ("bbox_train", "bbox_test")
SCAN = re.compile(r"(\d+)(C\d+)(T\d+)F\d+\.bin")


class LReid(Layout):
    name = "lreid"
    expected = "bbox_train/ and bbox_test/ holding <id>/<id>C<node>T<tracklet>F<frame>.bin, and info/"
    sensors = (Modality.LIDAR,)

    def places(self, people: list[Path], problems: list[str]) -> list[Place]:
        homes = [home for part in people if part.name in PARTS for home in subfolders(part, "person", problems)]
        scans = (SCAN.fullmatch(path.name) for home in homes for path in home.glob(f"{home.name}C*"))
        return sorted({Place(scan[1], scan[3], scan[2]) for scan in scans if scan})

    def folder(self, root: Path, place: Place) -> Path:
        """Not a folder, but the start of the walk's files' paths."""
        part = PARTS[(root / PARTS[1] / place.subject).is_dir()]
        return root / part / place.subject / f"{place.subject}{place.view}{place.condition}"

    def contents(self, folder: Path) -> list[Path]:
        return sorted(folder.parent.glob(f"{folder.name}F*.bin"))

    def files(self, folder: Path, modality: Modality) -> list[Path]:
        return self.contents(folder)

    def read(self, files: list[Path], modality: Modality, reading: Reading) -> list[Walk]:
        clouds = [reading.coordinates.standardise(read_cloud(path)) for path in files]
        return [Walk(Form.CLOUDS, clouds, reading.lidar_fps or FPS, str(files[0]).rpartition("F")[0])]

    def split(self, root: Path, places: list[Place]) -> Split:
        train, test = (
            [path.name for path in children(root / part) if path.is_dir()] if (root / part).is_dir() else []
            for part in PARTS
        )
        return Split(train, test, _queries(root / "info") if test else [])


def _queries(info: Path) -> list[str]:
    """`query_IDX` numbers the test tracklets, whose first column numbers the scans in `test_name`."""
    with reading_file(info, "LReID's lists of test tracklets"):
        for name in "query_IDX.txt", "tracks_test_info.txt", "test_name.txt":
            if not (info / name).is_file():
                raise TcfdnetError(f"{info / name} is missing, so LReID's probes are unknown.")
        queries = np.loadtxt(info / "query_IDX.txt", int, ndmin=1, encoding="utf-8-sig")
        firsts = np.loadtxt(info / "tracks_test_info.txt", int, ndmin=2, encoding="utf-8-sig")[queries, 0]
        names = (info / "test_name.txt").read_text("utf-8-sig").split()
        return [SCAN.sub(r"\1-\3-\2", names[first]) for first in firsts]
