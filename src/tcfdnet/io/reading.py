"""What every reader does about a file that is missing or damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tcfdnet.errors import TcfdnetError


class DamagedError(TcfdnetError):
    """A file is there, but its format's library cannot read it."""


@contextmanager
def reading(path: Path, kind: str, *, pipes: bool = False) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into a refusal that names the file."""
    try:
        if not pipes and path.is_fifo():  # opening it would wait for a writer
            raise TcfdnetError(f"{path} is a pipe, through which only video can be read. Save it as a file.")
        yield
    except TcfdnetError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise TcfdnetError(f"Cannot read {path}: {error.strerror or 'it does not exist'}.") from error
    except Exception as error:
        detail = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise DamagedError(f"{path} is damaged, or is not {kind}: {detail}") from error
