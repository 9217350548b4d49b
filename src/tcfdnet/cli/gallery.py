"""The commands that enrol and recognise people."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from tcfdnet.cli import gallery_care
from tcfdnet.cli.gallery_changes import ConfirmOption, GalleryArgument, NameArgument
from tcfdnet.cli.options import (
    DeviceOption,
    EngineOption,
    JsonOption,
    ModelOption,
    SensorOption,
    WithOption,
    answer,
    fail_for,
    print_json,
    warn,
)
from tcfdnet.cli.reading import reads_recordings
from tcfdnet.cli.serve import PortOption
from tcfdnet.cli.watch import live_demo
from tcfdnet.errors import TcfdnetError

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
    live: Annotated[
        bool, typer.Option("--live", help="Instead, serve the page as it watches a simulated door.")
    ] = False,
    port: PortOption = 8750,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Enrol simulated people by one sensor, identify them by the other, and write a report."""
    from tcfdnet.inference import load
    from tcfdnet.workflows.demo import run_demo, unused_folder

    if live:
        live_demo(load(model, device, engine), port, as_json)
        return
    outcome = run_demo(load(model, device, engine), out or unused_folder(Path("tcfdnet-demo")))
    answer(outcome.document(), outcome.describe(), as_json)


@app.command()
@reads_recordings
def enroll(
    gallery: GalleryArgument,
    name: NameArgument,
    walks: WalksArgument,
    basis: Annotated[str | None, typer.Option(help="Their consent, or another legal basis.")] = None,
    keep_walks: Annotated[
        bool, typer.Option("--keep-walks", help="Store the frames too, so they can move to a new model.")
    ] = False,
    confirm: ConfirmOption = False,
    sensor: SensorOption = None,
    person: PersonOption = None,
    reading: Any = None,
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
    from tcfdnet.workflows.identify import chosen_in, enroll_found

    site = Gallery(gallery, load(model, device, engine))
    chosen = chosen_in(walks, reading, person)
    enrolled = enroll_found(site, name, chosen, basis=basis, keep_walks=keep_walks, confirm=confirm, sensor=sensor)
    answer(enrolled, enrolled["message"], as_json)


@app.command()
@reads_recordings
def identify(
    gallery: GalleryArgument,
    walks: WalksArgument,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to list.")] = 5,
    fpir: Annotated[float, typer.Option(help="The share of strangers that may get a name.")] = 0.01,
    sensor: SensorOption = None,
    others: WithOption = None,
    reading: Any = None,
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
    from tcfdnet.workflows.identify import answer_for, describe

    if others and not sensor:
        raise TcfdnetError("--with goes with --sensor, which names the sensor of the first recording.")
    Records(gallery).require()
    site = Gallery(gallery, load(model, device, engine))
    if others:
        from tcfdnet.workflows.together import answers_together

        answers = answers_together(site, [*(f"{sensor}={path}" for path in walks), *others], reading, top, fpir)
    else:
        answers = [answer_for(site, path, reading, top=top, fpir=fpir, sensor=sensor) for path in walks]
    warn(note for each in answers for note in each.notes)
    if as_json:
        print_json([entry for each in answers for entry in each.entries])
    elif read := [each for each in answers if not each.error]:
        typer.echo("\n\n".join(describe(entry) for each in read for entry in each.entries) or "No walker found.")
    fail_for([each.error for each in answers if each.error])


@app.command()
@reads_recordings
def verify(
    first: Annotated[Path, typer.Argument(metavar="WALK", help="A walk, or a recording of one person.")],
    second: Annotated[Path, typer.Argument(metavar="WALK", help="The one to compare it with.")],
    gallery: Annotated[Path | None, typer.Option(help="A gallery of the same site, to judge by.")] = None,
    fmr: Annotated[float, typer.Option(help="The share of different people that may pass as one.")] = 0.01,
    sensor: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The gallery's sensor that saw both walks. Give it twice for one each."),
    ] = None,
    person: PersonOption = None,
    reading: Any = None,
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
    from tcfdnet.workflows.identify import chosen_in

    if sensor and (len(sensor) > 2 or not gallery):
        raise TcfdnetError("--sensor goes with --gallery, once for both walks or once for each.")
    recognizer = load(model, device, engine)
    site = Gallery(gallery, recognizer) if gallery else None
    if site:
        site.require()
    chosen = chosen_in([first, second], reading, person)
    walks = [chosen[end].walk.seen_by(sensor[end] if sensor else None) for end in (0, -1)]
    one, other = site.embed(walks) if site else templates(recognizer, walks)
    result = site.verify(one, other, fmr=fmr) if site else compare(recognizer, one, other, None, fmr)
    warnings = [*result.warnings, *(warning for each in chosen for warning in each.warnings)]
    warn(warnings)
    if as_json:
        print_json(asdict(result) | {"warnings": warnings})
    else:
        verdict = {True: "The same person", False: "No match", None: "Undecided"}[result.same]
        typer.echo(f"{verdict}. {result.reason}")
