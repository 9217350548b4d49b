"""A run's folder: the record of what is being trained, and the latest good checkpoint."""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import torch
from filelock import FileLock, Timeout

from tcfdnet.config import Recipe, flatten
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file, make_private_folder, read_versioned_json, refuse_newer
from tcfdnet.model.base import Blueprint

FORMAT_VERSION = 1
RECORD, CHECKPOINT = "run.json", "checkpoint.pt"
MAY_CHANGE = {
    f"train.{key}"
    for key in ("steps", "checkpoint_every", "learning_rate", "precision", "compile", "cuda_graph", "recompute")
}


class Record(msgspec.Struct, frozen=True):
    tcfdnet: str
    torch: str
    recipe: Recipe  # with the seed
    blueprint: Blueprint
    dataset: str  # `Store.identity`
    training_subjects: list[str]
    validation_subjects: list[str]
    started_from: str | None  # the fingerprint of the `--init` model
    simulated: bool
    teacher: str | None = None  # the fingerprint of the `--teacher` model
    populations: dict[str, int] = {}  # as in `Provenance`
    version: int = FORMAT_VERSION


@contextmanager
def sole_use(run: Path, new: bool) -> Iterator[None]:
    """Keep two trainings out of one folder, as when `srun` starts the same command in several tasks."""
    make_private_folder(run)
    lock = FileLock(run / ".lock", timeout=0, mode=0o600)
    with ExitStack() as held:
        try:
            held.enter_context(lock)
            taken = new and (run / RECORD).exists()
        except Timeout:
            taken = True
        except (NotImplementedError, OSError):  # some clusters' file systems have no locks
            taken = False
        if taken:
            raise TcfdnetError(
                f"Another process is training in {run}. Give each its own --out, or start them with torchrun to "
                "share one run."
            )
        yield


def write_record(run: Path, record: Record) -> None:
    with atomic_file(run / RECORD, overwrite=True) as draft:
        draft.write_bytes(msgspec.json.encode(record))


def read_record(run: Path) -> Record:
    return read_versioned_json(run / RECORD, Record, FORMAT_VERSION)


def refuse_changes(run: Path, record: Record, recipe: Recipe, dataset: str, teacher: str | None) -> None:
    """A run resumes only as the run that it was."""
    old, new = (flatten(msgspec.to_builtins(settings)) for settings in (record.recipe, recipe))
    if changed := [key for key in old | new if old.get(key) != new.get(key) and key not in MAY_CHANGE]:
        # As JSON, which `--set` reads back.
        listed = ", ".join(f"{key}={msgspec.json.encode(old.get(key)).decode()}" for key in changed)
        raise TcfdnetError(f"{run} was started with {listed}. Resume it with the same settings.")
    if record.dataset != dataset:
        raise TcfdnetError(f"{run} was started on other data. To train its model on new data, use --init.")
    if record.teacher != teacher:
        raise TcfdnetError(f"{run} was started with another --teacher. Resume it with the same one.")


def write_checkpoint(run: Path, state: dict[str, Any]) -> None:
    with atomic_file(run / CHECKPOINT, overwrite=True) as draft:
        try:
            torch.save(state | {"version": FORMAT_VERSION}, draft)
        except RuntimeError as error:  # how PyTorch reports a full disk
            raise OSError(error) from error


def read_checkpoint(run: Path) -> dict[str, Any]:
    try:
        state = torch.load(run / CHECKPOINT, "cpu", weights_only=True)
        refuse_newer(run / CHECKPOINT, state["version"], FORMAT_VERSION)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError, KeyError, TypeError) as error:
        raise TcfdnetError(
            f"{run / CHECKPOINT} is damaged, or is not a checkpoint ({type(error).__name__})."
        ) from error
    return state
