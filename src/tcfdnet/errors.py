"""The one exception that users are meant to catch."""

from collections.abc import Iterator
from contextlib import contextmanager


class TcfdnetError(Exception):
    """A refusal. The message names the cause and, where there is one, the remedy."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that its absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TcfdnetError(
            f'{purpose} needs the package {error.name}. In the tcfdnet checkout, run: pip install ".[{extra}]"'
        ) from error
