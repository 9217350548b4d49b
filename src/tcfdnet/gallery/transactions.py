"""One use of a gallery, and the upkeep that comes with each."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import writing
from tcfdnet.gallery import copies, erasure, retention
from tcfdnet.gallery.database import PRAGMAS, all_or_nothing, beside, connect, no_gallery, setting
from tcfdnet.gallery.schema import FORMAT_VERSION, upgrade, version_of


def exists(path: Path) -> bool:
    if not path.exists():
        return False
    with connect(path) as db:
        return version_of(db, path) > 0


@contextmanager
def transaction(path: Path, *, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
    """One all-or-nothing use of the gallery, in which no walk is past the retention period.

    Each use has its own connection, so that threads and processes need nothing more to share a gallery.
    """
    with ExitStack() as stack:
        if create:
            stack.enter_context(_creating(path))
        db = stack.enter_context(connect(path))
        version = version_of(db, path)
        if not (version or create):
            raise no_gallery(path)
        if 0 < version < FORMAT_VERSION:
            db = stack.enter_context(_upgraded(db, path, write))
        if version:
            _upkeep(db, path)
        with all_or_nothing(db, write=write):
            if not version:
                upgrade(db, path)
            yield db
        if write:
            _finish_erasure(db, path)


@contextmanager
def _upgraded(db: sqlite3.Connection, path: Path, write: bool) -> Iterator[sqlite3.Connection]:
    """A gallery of an earlier format that cannot be written, such as an archived backup, is read through memory."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as in_memory:
        try:
            with all_or_nothing(db):
                upgrade(db, path)
        except sqlite3.OperationalError:
            if write:
                raise
            db.backup(in_memory)
            db = in_memory
            db.executescript(PRAGMAS)
            with all_or_nothing(db):
                upgrade(db, path)
            db.execute("PRAGMA query_only = ON")
        yield db


def _upkeep(db: sqlite3.Connection, path: Path) -> None:
    """None of it may stand in the way of listing or backing up a gallery on a full disk."""
    copies.delete_abandoned(path)
    if beside(path, "journal").exists():
        # A writer that was killed early leaves a journal that SQLite ignores. This deletes it, unless it is in use.
        db.executescript("PRAGMA journal_mode = PERSIST; PRAGMA journal_mode = DELETE")
    try:
        retention.enforce(db)
    except sqlite3.OperationalError as error:
        _warn_once(f"The retention period of {path} cannot be enforced: {error}.")
    if doubt := retention.doubt(db):
        _warn_once(f"{path}: {doubt} To erase them now, set the period again with tcfdnet gallery expire.")
    _finish_erasure(db, path)


def _finish_erasure(db: sqlite3.Connection, path: Path) -> None:
    """The erasure itself is done by now, so a failure here is no refusal."""
    if not setting(db, "needs_scrub"):
        return
    try:
        copies.delete_abandoned_in(path.resolve().parent)
        erasure.scrub(db, path)
    except (sqlite3.OperationalError, OSError, TcfdnetError) as error:
        _warn_once(f"{path}: {erasure.UNFINISHED} ({error})")


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning("%s", message)


@contextmanager
def _creating(path: Path) -> Iterator[None]:
    """Provide a private file if there is none, and take it away again if nothing gets written."""
    with writing(path):
        if not path.exists() or _is_empty(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            path.chmod(0o600)
        ours = path.stat()
    try:
        yield
    finally:
        if _is_empty(path):
            path.unlink(missing_ok=True)
    # Another writer that failed at the same moment may have taken it away under us.
    if not (path.exists() and os.path.samestat(ours, path.stat())):
        raise TcfdnetError(f"{path} was deleted during the enrolment. Enrol again.")


def _is_empty(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == 0
