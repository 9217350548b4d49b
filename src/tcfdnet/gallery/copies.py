"""Writing a gallery's data to another file, so that a stop half-way leaves no stray copy.

No program can clean up after being killed. So where the unfinished copy lies is first noted beside the gallery, and
the gallery's next use deletes it.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tcfdnet.files import atomic_file, delete_if_abandoned, held_folder, writing
from tcfdnet.gallery.database import beside
from tcfdnet.gallery.schema import APPLICATION_ID

PREFIX = ".tcfdnet-copy-"


@contextmanager
def copy_of(gallery: Path, out: Path) -> Iterator[Path]:
    """As `atomic_file(out)`."""
    with writing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        delete_abandoned_in(out.parent)
        folder = out.parent.resolve() / f"{PREFIX}{secrets.token_hex(8)}"
        note = beside(gallery, "copies") / folder.name
        try:
            with held_folder(folder), atomic_file(out, staging=folder) as draft:
                with suppress(OSError):  # a gallery on a full or read-only disk can still be backed up
                    note.parent.mkdir(mode=0o700, exist_ok=True)
                    note.write_bytes(os.fsencode(folder.parent))
                yield draft
        finally:
            _settle(note)


def delete_abandoned(gallery: Path) -> None:
    notes = beside(gallery, "copies")
    with suppress(OSError):  # mostly, that there are no notes
        for note in list(notes.iterdir()):
            _settle(note)
        notes.rmdir()


def delete_abandoned_in(folder: Path) -> None:
    """Those of which there is no note: the disk was full, or a release that wrote format 1 left them."""
    for copy in folder.glob(f"{PREFIX}*"):
        delete_if_abandoned(copy)
    for draft in folder.glob(".partial-*/*"):
        with suppress(OSError):
            with draft.open("rb") as file:
                header = file.read(72)
            if header.startswith(b"SQLite") and header.endswith(APPLICATION_ID.to_bytes(4)):
                delete_if_abandoned(draft.parent)


def _settle(note: Path) -> None:
    """Delete the copy and then its note, unless it is still being written or its disk is unplugged."""
    with suppress(OSError, ValueError):
        place = Path(os.fsdecode(note.read_bytes()))
        if note.name.startswith(PREFIX) and place.is_dir() and delete_if_abandoned(place / note.name):
            note.unlink()
    with suppress(OSError):
        note.parent.rmdir()
