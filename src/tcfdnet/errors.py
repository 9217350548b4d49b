"""The one exception that users are meant to catch."""

from collections.abc import Iterator
from contextlib import contextmanager

RESEARCH_PACKAGES = "torch", "lightning_fabric", "sklearn", "tensorboard", "matplotlib", "onnx", "onnxscript"


class TcfdnetError(Exception):
    """A refusal. The message names the cause and, where there is one, the remedy."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that its absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise _missing(error, extra, purpose) from error


@contextmanager
def needs_research_half(purpose: str) -> Iterator[None]:
    """Likewise around a whole job, for the packages of the `train` extra alone."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in RESEARCH_PACKAGES:
            raise
        raise _missing(error, "train", purpose) from error


def _missing(error: ModuleNotFoundError, extra: str, purpose: str) -> TcfdnetError:
    return TcfdnetError(
        f'{purpose} needs the package {error.name}. In the tcfdnet checkout, run: pip install ".[{extra}]"'
    )
