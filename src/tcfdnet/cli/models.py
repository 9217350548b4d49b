"""Commands that run a model on walks."""

from pathlib import Path
from typing import Annotated

import typer

from tcfdnet.cli.options import (
    DeviceOption,
    EngineOption,
    FpsOption,
    JsonOption,
    ModelOption,
    SensorAtOption,
    UnitsOption,
    UpOption,
    answer,
    print_json,
)

app = typer.Typer()


@app.command()
def embed(
    walks: Annotated[list[Path], typer.Argument(metavar="WALK...", help="Walks, or one whole dataset.")],
    out: Annotated[Path, typer.Option(metavar="FILE.npz", help="Gets embeddings, walks, modalities and model.")],
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    fps: FpsOption = None,
    units: UnitsOption = "m",
    up: UpOption = "z",
    sensor_at: SensorAtOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write each walk's embedding to a file. evaluate reads that of a dataset. It also runs under torchrun."""
    from tcfdnet.parallel import is_main_process
    from tcfdnet.workflows.embed import embed_files

    shape = None
    if len(walks) == 1 and walks[0].is_dir():
        from tcfdnet.data.layouts import Reading
        from tcfdnet.evaluation.dataset_archive import embed_dataset, is_dataset
        from tcfdnet.walk.coordinates import Coordinates

        if is_dataset(walks[0]):
            if fps:
                raise typer.BadParameter("A dataset has two rates. Give them to prepare.", param_hint="--fps")
            reading = Reading(coordinates=Coordinates(units, up, sensor_at))
            shape = embed_dataset(walks[0], out, model, device, engine, reading)
    shape = shape or embed_files(walks, out, model, device, engine, fps=fps, units=units, up=up, sensor_at=sensor_at)
    if is_main_process():
        answer({"path": str(out), "shape": shape}, f"Wrote embeddings of shape {shape} to {out}.", as_json)


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(help="A walk, a dataset, a model folder, or `shipped`.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw what the network sees, as PNG, PDF or SVG.")
    ] = None,
    probe: Annotated[
        bool, typer.Option("--probe", help="On a packed dataset, read sensor and identity from the features.")
    ] = False,
    model: ModelOption = None,
    fps: FpsOption = None,
    units: UnitsOption = "m",
    up: UpOption = "z",
    sensor_at: SensorAtOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what was read from a walk, a dataset or a model, and draw it."""
    from tcfdnet.evaluation.inspect import inspect

    facts = inspect(path, model, out=out, probe=probe, fps=fps, units=units, up=up, sensor_at=sensor_at)
    if as_json:
        print_json(facts)
        return
    for name, value in facts.items():
        lines = [f"{key}: {item}" for key, item in value.items()] if isinstance(value, dict) else value
        shown = "".join(f"\n  {line}" for line in lines) if isinstance(lines, list) else f" {value}"
        typer.echo(f"{name.replace('_', ' ')}:{shown or ' none'}")
    if facts["kind"] != "model":
        typer.echo(f"The picture is in {out}." if out else "Add --out FILE.png to see what the network sees.", err=True)


@app.command()
def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets camera.onnx, lidar.onnx and settings.json.")],
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Export a model as ONNX, for any batch size and walk length."""
    from tcfdnet.training.export import export

    files = [str(path) for path in export(out, model)]
    answer({"files": files}, "\n".join(files), as_json)


@app.command()
def add_graphs(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    as_json: JsonOption = False,
) -> None:
    """Let a model from an earlier release run without PyTorch. Its galleries go on working."""
    from tcfdnet.bundle import add_graphs
    from tcfdnet.inference.folder import read_model

    stored = read_model(model)
    add_graphs(stored)
    answer({"model": str(model), "fingerprint": stored.fingerprint}, f"{model} now runs without PyTorch.", as_json)
