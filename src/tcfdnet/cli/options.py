"""Options and output that several commands share."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

ModelOption = Annotated[
    Path | None, typer.Option("--model", metavar="DIR", help="A model folder. Default: the shipped model.")
]
DeviceOption = Annotated[str, typer.Option("--device", help="auto, cpu, cuda or cuda:N.")]
EngineOption = Annotated[
    str, typer.Option("--engine", help="auto, onnx, pytorch, or reference (plain float32 PyTorch).")
]
SensorOption = Annotated[
    str | None, typer.Option("--sensor", metavar="NAME", help="The sensor that saw it, so that its survey is used.")
]
WithOption = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="SENSOR=RECORDING", help="Another sensor that saw the same passes. Repeatable."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting, as in train.steps=100.")
]
FpsOption = Annotated[
    float | None, typer.Option("--fps", help="Frames a second. Default: the file's, else camera 30, LiDAR 10.")
]
UnitsOption = Annotated[str, typer.Option("--units", help="Length unit of point clouds: m, cm, mm or ft.")]
UpOption = Annotated[str, typer.Option("--up", help="The axis of point clouds that points up: z, y, -y, ...")]
SensorAtOption = Annotated[
    tuple[float, float, float] | None,
    typer.Option("--sensor-at", metavar="X Y Z", help="Where the LiDAR stood, in the clouds' own coordinates."),
]


def warn(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        typer.echo(f"Warning: {warning}", err=True)


def fail_for(errors: Sequence[str]) -> None:
    """Exit with status 2 if some files could not be read, now that the others are answered."""
    for error in errors:
        typer.echo(f"Error: {error}", err=True)
    if errors:
        raise typer.Exit(2)


def print_json(document: Any) -> None:
    typer.echo(json.dumps(document, indent=2, allow_nan=False))


def answer(document: Any, text: str, as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        typer.echo(text)
