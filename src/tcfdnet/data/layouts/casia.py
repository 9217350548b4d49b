"""CASIA-A and CASIA-B: a folder of masks for each walk. CASIA-B also comes as OpenGait's one pickle a walk."""

import re
from dataclasses import replace
from pathlib import Path

from tcfdnet.data.layouts.base import Layout, Place, Reading, children, subfolders
from tcfdnet.data.store import Split
from tcfdnet.errors import TcfdnetError
from tcfdnet.io.images import read_image
from tcfdnet.io.pickles import read_released_walk
from tcfdnet.walk import Form, Modality, Walk
from tcfdnet.walk.checks import refuse_too_many_frames
from tcfdnet.walk.masks import grey_levels

FPS = 25.0
LAST_TRAINING_PERSON, LAST_PERSON = 74, 124  # of CASIA-B


class _Casia(Layout):
    sensors = (Modality.CAMERA,)
    folder_names: str  # a pattern for the end of a walk's path

    def files(self, folder: Path, modality: Modality) -> list[Path]:
        if not re.search(self.folder_names, folder.as_posix()):
            return []
        paths = children(folder)
        return [path for path in paths if path.suffix == ".pkl"] or [p for p in paths if p.suffix.lower() == ".png"]

    def read(self, files: list[Path], modality: Modality, reading: Reading) -> list[Walk]:
        """As released: the protocols count every walk, however short or torn."""
        fps, folder = reading.camera_fps or FPS, str(files[0].parent)
        if files[0].suffix != ".pkl":
            refuse_too_many_frames(len(files), folder)
            return [Walk(Form.MASKS, [grey_levels(read_image(path), str(path)) for path in files], fps, folder)]
        if len(files) > 1:
            raise TcfdnetError(f"{folder} holds {len(files)} pickles, where a walk is one. Keep one.")
        return [replace(reading, camera_fps=fps).read(read_released_walk, files[0], modality)]


class CasiaA(_Casia):
    name = "casia-a"
    expected = "<person>/<00|45|90>_<1-4>/ holding PNG masks"
    folder_names = r"/(00|45|90)_([1-4])$"

    def places(self, people: list[Path], problems: list[str]) -> list[Place]:
        names = (
            (person, re.search(self.folder_names, path.as_posix()))
            for person in people
            for path in subfolders(person, "walk", problems)
        )
        return [Place(person.name, name[2], name[1]) for person, name in names if name]

    def folder(self, root: Path, place: Place) -> Path:
        return root / place.subject / f"{place.view}_{place.condition}"


class CasiaB(_Casia):
    name = "casia-b"
    expected = "<001-124>/<nm-01|bg-01|cl-01|...>/<000-180>/ holding PNG masks or one pickle"
    folder_names = r"/\d{3}/(nm|bg|cl)-0\d/\d{3}$"

    def split(self, root: Path, places: list[Place]) -> Split:
        people = [f"{number:03}" for number in range(1, LAST_PERSON + 1)]
        return Split(people[:LAST_TRAINING_PERSON], people[LAST_TRAINING_PERSON:])
