"""Whole commands from cold, as multiples of the time that importing PyTorch takes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tcfdnet.bench.inputs import SIZES, Inputs
from tcfdnet.bench.timing import Measurement, Setup, run_python, take_turns
from tcfdnet.inference import load
from tcfdnet.shipped import SHIPPED


def measure(setup: Setup, folder: Path) -> Iterator[Measurement]:
    model_folder = setup.model or SHIPPED
    given = Inputs(SIZES["small"], folder / "inputs", load(model_folder, setup.device), setup)
    identify = ["identify", "--model", model_folder, "--device", setup.device, given.gallery.path]
    commands: dict[str, list] = {
        "--help": ["--help"],
        "identify, camera": [*identify, given.walks[0]],
        "identify, LiDAR": [*identify, given.walks[1]],
    }
    runs = [partial(run_python, "-m", "tcfdnet", *words) for words in commands.values()]
    runs[-1]()  # compiles and caches the projection, once for an installation
    yardstick, *times = take_turns([partial(run_python, "-c", "import torch"), *runs], setup.rounds)
    yield Measurement("import torch", "s", yardstick.tolist())
    for name, seconds in zip(commands, times, strict=True):
        yield Measurement(name, "x import torch", (seconds / yardstick).tolist())
