"""Commands on whole datasets: prepare, evaluate and compare."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tcfdnet.cli.options import (
    DeviceOption,
    EngineOption,
    JsonOption,
    ModelOption,
    SensorAtOption,
    UnitsOption,
    UpOption,
    answer,
    print_json,
)

app = typer.Typer()

KINDS = "sustech1k, freegait, lreid, casia-a, casia-b or walks"
LayoutOption = Annotated[str | None, typer.Option("--layout", help=f"{KINDS}. Default: told from the files' names.")]
SplitOption = Annotated[
    Path | None, typer.Option("--split", metavar="FILE", help="A JSON file with TRAIN_SET and TEST_SET.")
]
ProtocolOption = Annotated[str | None, typer.Option("--protocol", help=f"{KINDS}. Default: the dataset's.")]
MetricOption = Annotated[str | None, typer.Option("--metric", help="euclidean or cosine. Default: the model's.")]
DirectionOption = Annotated[
    list[str] | None,
    typer.Option("--direction", help="Such as lidar_to_lidar, or all; may be repeated. Default: both across sensors."),
]
ListedOption = Annotated[
    str, typer.Option("--gallery", help="FreeGait's gallery: all (walks outside PROBE_SET) or listed (GALLERY_SET).")
]
ResamplesOption = Annotated[int, typer.Option("--resamples", help="Bootstrap draws for the 95% intervals; 0 for none.")]


def _output(help_text: str, metavar: str = "FILE") -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=help_text)


@app.command()
def prepare(
    source: Annotated[Path, typer.Argument(help="A dataset: <subject>/<condition>/<view>/...")],
    out: Annotated[Path, typer.Argument(help="The folder to pack it into.")],
    layout: LayoutOption = None,
    split: SplitOption = None,
    workers: Annotated[int | None, typer.Option(help="Processes. Default: up to one a core.")] = None,
    camera_fps: Annotated[float | None, typer.Option(help="Where the files give no frame rate.")] = None,
    lidar_fps: Annotated[float | None, typer.Option(help="Where the files give no frame rate.")] = None,
    units: UnitsOption = "m",
    up: UpOption = "z",
    sensor_at: SensorAtOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a dataset and pack it for training. Run it again to resume, or to take in mended files.

    Example: tcfdnet prepare SUSTech1K-Released-pkl packed --split SUSTech1K.json
    """
    from tcfdnet.data.prepare import prepare

    done = prepare(
        source,
        out,
        layout,
        split,
        workers=workers,
        camera_fps=camera_fps,
        lidar_fps=lidar_fps,
        units=units,
        up=up,
        sensor_at=sensor_at,
    )
    if as_json:
        print_json(asdict(done))
        return
    typer.echo(
        f"Packed {done.walks:,} walks of {done.people:,} people into {done.out} ({done.layout} layout): "
        f"{done.camera_walks:,} by camera, {done.lidar_walks:,} by LiDAR."
    )
    for name, count in (done.split or {}).items():
        if name != "neither":
            typer.echo(f"  {name}: {count.found:,} of {count.listed:,} listed people, {count.walks:,} walks")
        elif count.found:
            typer.echo(f"  in neither list, so unused: {count.found:,} people, {count.walks:,} walks")
    typer.echo(
        f"Bad files left out: {len(done.problems):,}, listed above. Mend them and run this again."
        if done.problems
        else "No bad files."
    )


@app.command()
def evaluate(
    data: Annotated[Path, typer.Argument(help="A dataset, packed or not, or an .npz of embeddings.")],
    protocol: ProtocolOption = None,
    metric: MetricOption = None,
    direction: DirectionOption = None,
    gallery: ListedOption = "all",
    layout: LayoutOption = None,
    split: SplitOption = None,
    fpir: Annotated[
        list[float] | None, typer.Option(help="Report FNIR at this FPIR; may be repeated. Default: 0.003, 0.01, 0.1.")
    ] = None,
    resamples: ResamplesOption = 1000,
    enrolled: Annotated[
        list[int] | None,
        typer.Option(help="Report the names given by galleries of this many; may be repeated. Default: 10."),
    ] = None,
    searches: Annotated[
        int, typer.Option(help="Of each such gallery by strangers, and by its people; 0 for none.")
    ] = 20,
    published: Annotated[
        bool, typer.Option("--published", help="Show published rows for an .npz or a part of the real dataset.")
    ] = False,
    csv: Annotated[Path | None, _output("Write the figures as CSV.")] = None,
    latex: Annotated[Path | None, _output("Write the tables as LaTeX.")] = None,
    report: Annotated[Path | None, _output("Write a self-contained HTML report.")] = None,
    figures: Annotated[Path | None, _output("Write the report's figures as PDF.", "DIR")] = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Measure accuracy on a dataset's test people, under a benchmark's protocol.

    Example: tcfdnet evaluate packed --model run/model --report report.html
    """
    from tcfdnet.evaluation.evaluate import evaluate
    from tcfdnet.parallel import is_main_process
    from tcfdnet.reports.tables import document_text

    document = evaluate(
        data,
        model,
        protocol=protocol,
        metric=metric,
        directions=direction,
        gallery=gallery,
        layout=layout,
        split=split,
        fpirs=fpir,
        resamples=resamples,
        enrolled=enrolled,
        searches=searches,
        published=published,
        csv=csv,
        latex=latex,
        report=report,
        figures=figures,
        device=device,
        engine=engine,
    )
    if is_main_process():
        answer(document, document_text(document), as_json)


@app.command()
def compare(
    data: Annotated[Path, typer.Argument(help="A dataset, packed or not.")],
    models: Annotated[
        list[Path], typer.Argument(metavar="MODEL...", help="Model folders, `shipped`, or .npz files of embeddings.")
    ],
    protocol: ProtocolOption = None,
    metric: MetricOption = None,
    direction: DirectionOption = None,
    gallery: ListedOption = "all",
    layout: LayoutOption = None,
    split: SplitOption = None,
    resamples: ResamplesOption = 2000,
    csv: Annotated[Path | None, _output("Write the figures as CSV.")] = None,
    latex: Annotated[Path | None, _output("Write the tables as LaTeX.")] = None,
    report: Annotated[Path | None, _output("Write a self-contained HTML report.")] = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Score models on the same probes, and say whether each is better than the first.

    Example: tcfdnet compare packed shipped run/model
    """
    from tcfdnet.evaluation.compare import compare
    from tcfdnet.parallel import is_main_process
    from tcfdnet.reports.comparison import comparison_text

    document = compare(
        data,
        models,
        protocol=protocol,
        metric=metric,
        directions=direction,
        gallery=gallery,
        layout=layout,
        split=split,
        resamples=resamples,
        csv=csv,
        latex=latex,
        report=report,
        device=device,
        engine=engine,
    )
    if is_main_process():
        answer(document, comparison_text(document), as_json)
