"""Embed walk files into one archive."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tcfdnet.files import atomic_file, refuse_existing
from tcfdnet.inference import load
from tcfdnet.inference.sharding import map_across_processes
from tcfdnet.io import read_walk
from tcfdnet.parallel import is_main_process


def embed_files(
    paths: Sequence[Path], out: Path, folder: Path | None, device: str, engine: str, **reading: Any
) -> tuple[int, ...]:
    """Returns the embeddings' shape. Walks are read one at a time, and only by the process that embeds them."""
    refuse_existing(out)
    model = load(folder, device, engine)

    def embed(share: Sequence[Path]) -> np.ndarray:
        rows = np.zeros(len(share), [("embedding", np.float32, model.shape), ("modality", "U6")])

        def read(row: int) -> Any:
            walk = read_walk(share[row], **reading)
            rows["modality"][row] = walk.modality
            return walk

        rows["embedding"] = model.embed(map(read, range(len(share))))
        return rows

    rows = map_across_processes(embed, paths)
    if is_main_process():
        with atomic_file(out) as draft, draft.open("wb") as file:
            names = [str(path) for path in paths]
            np.savez(
                file, embeddings=rows["embedding"], walks=names, modalities=rows["modality"], model=model.fingerprint
            )
    return rows["embedding"].shape
