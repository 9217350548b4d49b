"""Embed a whole dataset into one archive, which `evaluate` and `compare` score as they would the model."""

from pathlib import Path

import msgspec
import numpy as np

from tcfdnet.data.layouts import Reading, find_dataset
from tcfdnet.data.store import is_store
from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation.archive import Origin
from tcfdnet.evaluation.trials import open_trials
from tcfdnet.files import atomic_file, refuse_existing
from tcfdnet.inference import load
from tcfdnet.parallel import is_main_process


def is_dataset(path: Path) -> bool:
    try:
        return is_store(path) or bool(find_dataset(path))
    except TcfdnetError:
        return False


def embed_dataset(
    data: Path, out: Path, folder: Path | None, device: str, engine: str, reading: Reading
) -> tuple[int, ...]:
    """Every walk, of both sides of the split, has a row for each sensor. Returns the embeddings' shape."""
    refuse_existing(out)
    model = load(folder, device, engine, sharded=True)
    with open_trials(data, lambda: [model], everyone=True, reading=reading) as (trials,):
        trials.embed(trials.sensors)
    sensors = trials.sensors.items()
    arrays = {
        key: np.concatenate([getattr(walks, key) for _, walks in sensors])
        for key in ("vectors", "subject", "condition", "view")
    }
    arrays["embeddings"] = arrays.pop("vectors")
    names = [(sensor.value, f"{walks.name(row)}/{sensor}") for sensor, walks in sensors for row in range(len(walks))]
    arrays["modalities"], arrays["walks"] = map(np.array, zip(*names, strict=True))
    origin = Origin(trials.protocol, trials.split, trials.simulated, sorted(trials.seen), trials.problems)
    arrays |= {"model": np.array(model.fingerprint), "origin": np.array(msgspec.json.encode(origin).decode())}
    if is_main_process():
        with atomic_file(out) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    return arrays["embeddings"].shape
