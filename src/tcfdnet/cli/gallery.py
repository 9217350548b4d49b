"""The commands that enrol and recognise people."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tcfdnet.cli import gallery_care
from tcfdnet.cli.gallery_care import GalleryArgument, NameArgument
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
app.add_typer(gallery_care.app, name="gallery")

WalksArgument = Annotated[list[Path], typer.Argument(metavar="WALK...", help="Walks, videos or LiDAR recordings.")]
PersonOption = Annotated[
    int | None, typer.Option(min=1, help="Who is meant in a recording of several people, counted from 1.")
]


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: a new tcfdnet-demo folder.")
    ] = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Enrol simulated people by one sensor, identify them by the other, and write a report."""
    from tcfdnet.inference import load
    from tcfdnet.workflows.demo import run_demo, unused_folder

    outcome = run_demo(load(model, device, engine), out or unused_folder(Path("tcfdnet-demo")))
    answer(outcome.document(), outcome.describe(), as_json)


@app.command()
def enroll(
    gallery: GalleryArgument,
    name: NameArgument,
    walks: WalksArgument,
    basis: Annotated[str | None, typer.Option(help="Their consent, or another legal basis.")] = None,
    keep_walks: Annotated[
        bool, typer.Option("--keep-walks", help="Store the frames too, so they can move to a new model.")
    ] = False,
    person: PersonOption = None,
    fps: FpsOption = None,
    units: UnitsOption = "m",
    up: UpOption = "z",
    sensor_at: SensorAtOption = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Add a person's walks to a gallery, creating it if needed.

    Example: tcfdnet enroll site.db Ada ada/scans --basis "consent form 12"
    """
    from tcfdnet.gallery import Gallery
    from tcfdnet.inference import load
    from tcfdnet.workflows.find import walks_in
    from tcfdnet.workflows.identify import enroll_found, one_person

    site = Gallery(gallery, load(model, device, engine))
    chosen = [
        one_person(walks_in(path, fps=fps, units=units, up=up, sensor_at=sensor_at), str(path), person)
        for path in walks
    ]
    enrolled = enroll_found(site, name, chosen, basis=basis, keep_walks=keep_walks)
    if as_json:
        print_json(enrolled)
    else:
        sensors = ", ".join(walk["modality"] for walk in enrolled["walks"])
        typer.echo(f"Enrolled {enrolled['name']} in {gallery}: {len(chosen)} walk(s) ({sensors}).")


@app.command()
def identify(
    gallery: GalleryArgument,
    walks: WalksArgument,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to list.")] = 5,
    fpir: Annotated[float, typer.Option(help="The share of strangers that may get a name.")] = 0.01,
    fps: FpsOption = None,
    units: UnitsOption = "m",
    up: UpOption = "z",
    sensor_at: SensorAtOption = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Say who is in each walk, or who passed in each recording and when.

    Example: tcfdnet identify site.db door.mp4
    """
    from tcfdnet.gallery import Gallery, Records
    from tcfdnet.inference import load
    from tcfdnet.workflows.find import walks_in
    from tcfdnet.workflows.identify import describe, identify_found

    Records(gallery).require()
    site = Gallery(gallery, load(model, device, engine))
    sightings = []
    for path in walks:
        found = walks_in(path, fps=fps, units=units, up=up, sensor_at=sensor_at)
        sightings += identify_found(site, found, str(path), top=top, fpir=fpir)
    answer(sightings, "\n\n".join(map(describe, sightings)), as_json)


@app.command()
def verify(
    first: Annotated[Path, typer.Argument(metavar="WALK", help="A walk, or a recording of one person.")],
    second: Annotated[Path, typer.Argument(metavar="WALK", help="The one to compare it with.")],
    gallery: Annotated[Path | None, typer.Option(help="A gallery of the same site, to judge by.")] = None,
    fmr: Annotated[float, typer.Option(help="The share of different people that may pass as one.")] = 0.01,
    person: PersonOption = None,
    fps: FpsOption = None,
    units: UnitsOption = "m",
    up: UpOption = "z",
    sensor_at: SensorAtOption = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Say whether two walks are by the same person.

    Example: tcfdnet verify ada/scans door.mp4
    """
    from tcfdnet.gallery import Gallery, templates
    from tcfdnet.gallery import verify as compare
    from tcfdnet.inference import load
    from tcfdnet.workflows.find import walks_in
    from tcfdnet.workflows.identify import one_person

    recognizer = load(model, device, engine)
    site = Gallery(gallery, recognizer).site() if gallery else None
    walks = [
        one_person(walks_in(path, fps=fps, units=units, up=up, sensor_at=sensor_at), str(path), person).walk
        for path in (first, second)
    ]
    one, other = templates(recognizer, walks)
    result = compare(recognizer, one, other, site, fmr)
    if as_json:
        print_json(asdict(result))
    else:
        verdict = {True: "The same person", False: "No match", None: "Undecided"}[result.same]
        typer.echo(f"{verdict} (score {result.score:.2f}). {result.reason}")
