"""What every benchmark shares."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Setup:
    rounds: int = 3
    model: Path | None = None
    device: str = "auto"
    settings: Sequence[str] = ()  # changes to the recipe `paper`
    features: Sequence[str] = ()  # empty for all


@dataclass(frozen=True)
class Measurement:
    name: str
    unit: str
    rounds: list[float]


def seconds_taken(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def take_turns(works: Collection[Callable[[], Any]], rounds: int) -> np.ndarray:
    """Seconds (works, rounds). Taking turns spreads the machine's slow spells over all of them."""
    return np.array([[seconds_taken(work) for work in works] for _ in range(rounds)]).T


def spread(values: Iterable[float]) -> str:
    ordered = sorted(values)
    figures = statistics.median(ordered), ordered[0], ordered[-1]
    middle, low, high = (np.format_float_positional(figure, 4, fractional=False, trim="-") for figure in figures)
    return middle if len(ordered) == 1 else f"{middle} ({low} to {high})"


def run_python(*arguments: object) -> None:
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"A timed command failed: {done.stderr}")
