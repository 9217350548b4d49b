"""One request's files: telling which belong together, and keeping them in private folders until they are read."""

import mimetypes
import secrets
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath

from numpy.lib import format as npy
from werkzeug.datastructures import FileStorage
from werkzeug.security import safe_join

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import delete_if_abandoned, held_folder
from tcfdnet.io.kinds import FRAME_SUFFIXES, is_bag_file
from tcfdnet.walk.checks import MIN_FRAMES

PREFIX = "tcfdnet-serve-"


def temporary_folder(stack: ExitStack) -> Path:
    return stack.enter_context(held_folder(Path(tempfile.gettempdir(), f"{PREFIX}{secrets.token_hex(8)}")))


def delete_leftovers() -> None:
    """Of a server that was killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        delete_if_abandoned(folder)


class Saved:
    """One walk or recording on disk: a single file, or a folder of frames. `close` deletes it."""

    def __init__(self, files: Sequence[FileStorage], places: list[int]) -> None:
        self.places = places  # of its files among the request's
        paths = [_path(files[place]) for place in places]
        is_folder = len(paths) > 1
        self.source = (paths[0].parent.name.strip(".") or f"{len(paths)} files") if is_folder else paths[0].name
        with ExitStack() as stack:
            self._folder = temporary_folder(stack) / "files"
            self._folder.mkdir()
            self.size = sum(self._save(files[place], path.name) for place, path in zip(places, paths, strict=True))
            self.close = stack.pop_all().close
        self.path = self._folder if is_folder else self._folder / paths[0].name

    def as_sent(self, message: str) -> str:
        """`message` with the name that the user knows, in place of our path."""
        return message.replace(str(self.path), self.source).replace(str(self._folder), "")

    def _save(self, file: FileStorage, name: str) -> int:
        try:
            with Path(safe_join(str(self._folder), name) or "").open("xb") as copy:
                file.save(copy)
                return copy.tell()
        except FileExistsError as error:
            raise TcfdnetError(f"{name}: another file has that name. Give each walk's frames a folder.") from error
        except (OSError, ValueError) as error:
            raise TcfdnetError(f"{name}: cannot store it.") from error


def recordings_among(files: Sequence[FileStorage]) -> list[list[int]]:
    """The places in `files` of each walk or recording. The frames in one folder make one, as does a ROS 2 bag's."""
    folders: dict[PureWindowsPath, list[int]] = {}
    for place, file in enumerate(files):
        if (path := _path(file)).name and not path.name.startswith("."):
            folders.setdefault(path.parent, []).append(place)
    recordings: list[list[int]] = []
    strays: list[list[int]] = []
    for places in folders.values():
        names = [Path(_path(files[place]).name) for place in places]
        if Path("metadata.yaml") in names and any(map(is_bag_file, names)):
            recordings.append(places)
            continue
        frames = {place for place in places if _is_frame(files[place], len(places))}
        papers = {place for place in places if _is_paper(files[place])}
        if len(frames) > 1:
            recordings.append(sorted(frames | papers))
        else:
            frames, strays = set(), strays + [[place] for place in papers]
        recordings += [[place] for place in places if place not in frames and place not in papers]
    # Notes beside recordings are passed over. Alone, they are answered with why they cannot be read.
    if not (recordings or strays):
        raise TcfdnetError("The request holds no file.")
    return sorted(recordings or strays)


def _path(file: FileStorage) -> PureWindowsPath:
    return PureWindowsPath(file.filename or "")  # which splits on both kinds of slash


def _is_paper(file: FileStorage) -> bool:
    path = _path(file)
    kind = mimetypes.types_map.get(path.suffix.lower(), "")
    return kind.endswith(("/plain", "/json", "/xml", "/pdf")) or path.suffix.lower() in (".md", ".yaml", ".db", ".ini")


def _is_frame(file: FileStorage, beside: int) -> bool:
    suffix = _path(file).suffix.lower()
    if suffix == ".npy":
        return not _is_stack(file)
    if suffix == ".gif":  # a few are films
        return beside >= MIN_FRAMES
    return suffix in FRAME_SUFFIXES


def _is_stack(file: FileStorage) -> bool:
    """Whether an .npy file holds a whole walk. A picture in colour has three axes too."""
    try:
        npy.read_magic(file.stream)
        shape, _, dtype = npy.read_array_header_1_0(file.stream)
    except ValueError:
        return False  # its reader will say what is wrong
    finally:
        file.stream.seek(0)
    return len(shape) == 4 or (len(shape) == 3 and not (dtype.itemsize == 1 and shape[2] <= 4))
