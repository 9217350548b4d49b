"""`tcfdnet gallery ...`. Only `calibrate`, `check` and `migrate` load a model."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from tcfdnet.cli import gallery_changes
from tcfdnet.cli.gallery_changes import GalleryArgument, NameArgument, records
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

app = typer.Typer(help="Look after a gallery: list, remove, back up, calibrate and more.", no_args_is_help=True)
app.add_typer(gallery_changes.app)

NewFileArgument = Annotated[Path, typer.Argument(help="The file to write.")]
CsvOption = Annotated[
    Path | None, typer.Option("--csv", metavar="FILE", help="Write the table to a file, for a spreadsheet.")
]
ContainingOption = Annotated[
    str, typer.Option(metavar="TEXT", help="Only names that contain this, whatever their case or accents.")
]


@app.command("list")
def list_people(
    gallery: GalleryArgument, containing: ContainingOption = "", csv: CsvOption = None, as_json: JsonOption = False
) -> None:
    """List the people enrolled."""
    from tcfdnet.gallery import Person

    _show(gallery, "people", Person, records(gallery).people(containing), csv, as_json)


@app.command()
def walks(gallery: GalleryArgument, name: NameArgument, as_json: JsonOption = False) -> None:
    """List a person's walks, with the ids that move and remove take."""
    from tcfdnet.gallery import StoredWalk

    _print(StoredWalk, records(gallery).walks(name), as_json)


@app.command()
def sensors(
    gallery: GalleryArgument,
    forget: Annotated[str | None, typer.Option(metavar="SENSOR", help="Drop this sensor's surveys first.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the sensors, with when each was surveyed and whether it seems to have moved."""
    from tcfdnet.gallery.sensing import Sensing, Sensor

    if forget is not None:
        Sensing(gallery).forget_survey(forget)
    _print(Sensor, Sensing(gallery).sensors(), as_json)


@app.command()
def log(
    gallery: GalleryArgument,
    containing: ContainingOption = "",
    action: Annotated[str, typer.Option(help="Only this kind of entry, such as search or erase.")] = "",
    csv: CsvOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the audit log of enrolments, searches and erasures, newest first."""
    from tcfdnet.gallery import Event

    _show(gallery, "log", Event, records(gallery).events(containing=containing, action=action), csv, as_json)


@app.command()
def info(gallery: GalleryArgument, as_json: JsonOption = False) -> None:
    """Show a gallery's size, model, retention period and calibration."""
    summary = records(gallery).summary()
    answer(summary, "\n".join(f"{key}: {json.dumps(value)}" for key, value in summary.items()), as_json)


@app.command()
def export(
    gallery: GalleryArgument,
    name: NameArgument,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Give all that the gallery holds about one person, as JSON that explains itself."""
    from tcfdnet.gallery.copies import copy_of
    from tcfdnet.gallery.disclosure import readable

    if out is None:
        typer.echo(readable(records(gallery).export(name)), nl=False)
        return
    with copy_of(gallery, out) as draft:
        draft.write_bytes(readable(records(gallery).export(name)))
    typer.echo(f"Wrote {out}.", err=True)


@app.command()
def backup(gallery: GalleryArgument, out: NewFileArgument, as_json: JsonOption = False) -> None:
    """Copy a gallery safely, even while it is in use. The copy is itself a gallery."""
    records(gallery).backup(out)
    answer({"path": str(out)}, f"Wrote {out}.", as_json)


@app.command()
def migrate(
    gallery: GalleryArgument,
    out: NewFileArgument,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Write a gallery for another model, from the walks enrolled with --keep-walks."""
    from tcfdnet.gallery import Gallery
    from tcfdnet.inference import load

    before = records(gallery).people()
    dropped = Gallery.migrate(gallery, out, load(model, device, engine))
    after = {person.id: person for person in records(out).people()}
    lost = [
        {"name": person.name, "sensor": sensor, "dropped_walks": had - left, "walks_left": left}
        for person in before
        for sensor in ("camera", "lidar")
        if (had := getattr(person, f"{sensor}_walks")) > (left := getattr(after.get(person.id), f"{sensor}_walks", 0))
    ]
    missing = [person.name for person in before if person.id not in after]
    text = f"Wrote {out}, without {dropped} walk(s) that were not kept."
    for loss in lost:
        line = (
            "{name} lost {dropped_walks} {sensor} walk(s)"
            if loss["walks_left"]
            else "To enrol again: {name} ({sensor})"
        )
        text += "\n" + line.format(**loss)
    answer({"path": str(out), "dropped_walks": dropped, "missing_people": missing, "lost": lost}, text, as_json)


@app.command()
def check(
    gallery: GalleryArgument,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """List the walks that fit someone else better than their own person."""
    from tcfdnet.gallery import Gallery, Misfit
    from tcfdnet.inference import load

    records(gallery).require()
    if misfits := Gallery(gallery, load(model, device, engine)).check():
        _print(Misfit, misfits, as_json)
    else:
        answer([], "No walk fits someone else clearly better.", as_json)


@app.command()
def calibrate(
    gallery: GalleryArgument,
    labelled: Annotated[
        Path | None, typer.Argument(help="A folder of walks for each person. Default: the gallery's own walks.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Go back to uncalibrated decisions.")] = False,
    fps: FpsOption = None,
    units: UnitsOption = "m",
    up: UpOption = "z",
    sensor_at: SensorAtOption = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Set the thresholds from labelled walks of this site. Only a few numbers are stored."""
    from tcfdnet.gallery import Gallery
    from tcfdnet.inference import load
    from tcfdnet.workflows import calibrate as workflow

    records(gallery).require()
    site = Gallery(gallery, load(model, device, engine))
    if clear:
        site.set_calibration({})
        answer({}, "Cleared the calibration.", as_json)
        return
    results = workflow.calibrate(site, labelled, fps=fps, units=units, up=up, sensor_at=sensor_at)
    answer({key: asdict(result) for key, result in results.items()}, workflow.describe(results), as_json)


def _show(gallery: Path, what: str, kind: type, rows: Sequence[Any], csv: Path | None, as_json: bool) -> None:
    from tcfdnet.gallery.copies import copy_of
    from tcfdnet.spreadsheet import to_csv

    if csv is None:
        _print(kind, rows, as_json)
        return
    with copy_of(gallery, csv) as draft:
        draft.write_bytes(to_csv(kind, rows))
    records(gallery).log_use("download", what)
    answer({"path": str(csv)}, f"Wrote {csv}.", as_json)


def _print(kind: type, rows: Sequence[Any], as_json: bool) -> None:
    from tcfdnet.reports.terminal import aligned
    from tcfdnet.spreadsheet import as_cell

    if as_json:
        print_json([vars(row) for row in rows])
    else:
        heading = [field.name.replace("_", " ") for field in fields(kind)]
        cells = [["-" if cell is None else str(as_cell(cell)) for cell in vars(row).values()] for row in rows]
        typer.echo(aligned(heading, cells))
