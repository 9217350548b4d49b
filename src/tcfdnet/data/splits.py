"""Split files: JSON objects that list who is for training and who for testing."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from tcfdnet.data.store import Split
from tcfdnet.errors import TcfdnetError

MAX_SPLIT_BYTES = 64 * 2**20
_SHAPE = 'A split is JSON such as {"TRAIN_SET": ["0000"], "TEST_SET": ["0001"]}, with ids in quotes.'


class _SplitFile(msgspec.Struct, rename="upper"):
    train_set: list[str]
    test_set: list[str]
    probe_set: list[str] = []
    gallery_set: list[str] = []


def read_split(path: Path) -> Split:
    try:
        if path.stat().st_size > MAX_SPLIT_BYTES:
            raise ValueError(f"it is over the limit of {MAX_SPLIT_BYTES >> 20} MiB")
        # Given bytes, json reads UTF-8, UTF-16 and UTF-32, with a byte order mark or without.
        lists = msgspec.convert(json.loads(path.read_bytes(), object_pairs_hook=_without_repeats), _SplitFile)
        msgspec.json.encode(lists)  # refuses lone surrogates now, not when the packing is done
    except OSError as error:
        raise TcfdnetError(f"Cannot read the split file {path}: {error.strerror}.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise TcfdnetError(f"Cannot read the split file {path}: {error}. {_SHAPE}") from error
    train, test, probes, gallery = (
        sorted({name.strip() for name in names}) for names in msgspec.structs.astuple(lists)
    )
    if both := sorted(set(train) & set(test)):
        raise TcfdnetError(f"{path} puts {len(both):,} people in both TRAIN_SET and TEST_SET: {some(both)}.")
    return Split(train, test, probes, gallery)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("it has a key twice")
    return members


def refuse_unmatched(path: Path, split: Split, subjects: Collection[str]) -> None:
    listed = [*split.train, *split.test]
    if set(listed).isdisjoint(subjects):
        raise TcfdnetError(
            f"The split {path} matches no one. It lists {len(listed):,} people ({some(listed)}), "
            f"and the dataset has {len(subjects):,} ({some(sorted(subjects))})."
        )


def some(names: Iterable[str], count: int = 3) -> str:
    names = list(names)
    return ", ".join(map(repr, names[:count])) + (", ..." if len(names) > count else "")
