"""`python -m tcfdnet.training.segmenter`: label footage, train, and export."""

import logging
import random
import time
from pathlib import Path

import typer

app = typer.Typer(help="Train the network that finds people in video.", add_completion=False)


@app.command()
def label(videos: Path, out: Path) -> None:
    """Model-label Intel's sample videos into the folder OUT. It needs the segmenter extra."""
    from tcfdnet.training.segmenter.footage import label_footage

    label_footage(videos, out)


@app.command()
def train(
    out: Path,
    seconds: float = 3600,
    footage: Path | None = None,
    start: Path | None = None,
    people: int = 1500,
    batch: int = 24,
    repeats: int = 4,
    rate: float = 0.004,
    device: str = "cpu",
    workers: int = 1,
    seed: int = 0,
) -> None:
    """Train for SECONDS in all, on simulated people and any labelled FOOTAGE, and save the weights as OUT."""
    deadline = time.monotonic() + seconds
    import torch

    from tcfdnet.training.segmenter.train import batches, train

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    random.seed(seed)
    torch.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    train(batches(people, footage, batch, repeats, device, seed, workers), out, deadline, rate, device, start)


@app.command()
def export(weights: Path, out: Path) -> None:
    """Write the ONNX graph that extraction runs."""
    from tcfdnet.training.segmenter.train import export

    export(weights, out)


if __name__ == "__main__":
    app()
