"""Our own files: written whole or not at all, private to their owner, and read with their version."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import msgspec

from tcfdnet.errors import TcfdnetError


def refuse_existing(path: Path) -> None:
    """Stop before work whose output would replace something. An empty folder counts as free."""
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise TcfdnetError(f"{path} already exists. Choose another path, or remove it first.")


def refuse_newer(what: Path, version: int, supported: int) -> None:
    if version > supported:
        raise TcfdnetError(
            f"{what} has format version {version}, but this tcfdnet reads up to {supported}. Upgrade tcfdnet."
        )


class _Versioned(msgspec.Struct):
    version: int


def read_json[Decoded](path: Path, kind: type[Decoded]) -> Decoded:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise TcfdnetError(f"{path} is missing or damaged: {error}") from error


def read_versioned_json[Decoded](path: Path, kind: type[Decoded], supported: int) -> Decoded:
    """The version is read first, since a newer file may not fit `kind` at all."""
    refuse_newer(path, read_json(path, _Versioned).version, supported)
    return read_json(path, kind)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a refusal that names `path`."""
    try:
        yield
    except OSError as error:
        raise TcfdnetError(f"Cannot write {path}: {error.strerror or error}") from error


def make_private_folder(path: Path) -> None:
    with writing(path):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def held_folder(folder: Path) -> Iterator[Path]:
    """A new private folder that is deleted afterwards. Its lock lets others tell if its maker was killed."""
    lock = _lock_of(folder)
    try:
        folder.mkdir(mode=0o700)
        with lock:
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def delete_if_abandoned(folder: Path) -> bool:
    """Delete a `held_folder` that no running program holds. Returns whether it is gone."""
    with suppress(OSError):  # it is held, or is another user's
        if folder.is_dir() and not folder.is_symlink():
            with _lock_of(folder):
                pass
            shutil.rmtree(folder)
    return not folder.exists()


def _lock_of(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock  # slow to import, and few commands need it

    return FileLock(folder / ".lock", timeout=0, mode=0o600, thread_local=False)


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`, since a rename is atomic only within one file system."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
            yield Path(folder)


@contextmanager
def atomic_file(path: Path, *, overwrite: bool = False, staging: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path with the same name; it becomes `path` if the block succeeds.

    `staging` is a folder beside `path` to write it in, which the caller deletes.
    """
    if not overwrite:
        refuse_existing(path)
    with nullcontext(staging) if staging else _staging(path) as folder:
        draft = folder / path.name
        yield draft
        draft.chmod(0o600)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if not overwrite:  # again, since the block may have taken hours
            refuse_existing(path)
        draft.replace(path)


@contextmanager
def atomic_folder(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty temporary folder; it becomes `path` if the block succeeds."""
    if not overwrite:
        refuse_existing(path)
    path = path.resolve()
    with _staging(path) as staging:
        draft = staging / "new"
        draft.mkdir(mode=0o700)
        yield draft
        for file in draft.rglob("*"):
            file.chmod(0o700 if file.is_dir() else 0o600)
        if not overwrite:
            refuse_existing(path)
        if path == Path.cwd() and not overwrite:  # replacing it would strand the user's shell
            for entry in list(draft.iterdir()):
                entry.replace(path / entry.name)
            return
        if path.exists():
            shutil.move(path, staging / "old")
        draft.replace(path)
