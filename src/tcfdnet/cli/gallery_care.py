"""`tcfdnet gallery ...`. Only `calibrate` and `migrate` load a model."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file

if TYPE_CHECKING:
    from tcfdnet.gallery import Records

app = typer.Typer(help="Look after a gallery: list, remove, back up, calibrate and more.", no_args_is_help=True)

GalleryArgument = Annotated[Path, typer.Argument(help="The gallery file.")]
NameArgument = Annotated[str, typer.Argument(help="The person's name.")]
NewFileArgument = Annotated[Path, typer.Argument(help="The file to write.")]
CsvOption = Annotated[
    Path | None, typer.Option("--csv", metavar="FILE", help="Write the table to a file, for a spreadsheet.")
]


@app.command("list")
def list_people(gallery: GalleryArgument, csv: CsvOption = None, as_json: JsonOption = False) -> None:
    """List the people enrolled."""
    from tcfdnet.gallery import Person

    _show(Person, _records(gallery).people(), csv, as_json)


@app.command()
def log(gallery: GalleryArgument, csv: CsvOption = None, as_json: JsonOption = False) -> None:
    """Show the audit log of enrolments, searches and erasures, newest first."""
    from tcfdnet.gallery import Event

    _show(Event, _records(gallery).events(), csv, as_json)


@app.command()
def info(gallery: GalleryArgument, as_json: JsonOption = False) -> None:
    """Show a gallery's size, model, retention period and calibration."""
    summary = _records(gallery).summary()
    answer(summary, "\n".join(f"{key}: {json.dumps(value)}" for key, value in summary.items()), as_json)


@app.command()
def rename(gallery: GalleryArgument, name: NameArgument, new_name: str, as_json: JsonOption = False) -> None:
    """Change a person's name."""
    _records(gallery).rename(name, new_name)
    answer({"name": new_name}, f"Renamed {name} to {new_name}.", as_json)


@app.command()
def remove(gallery: GalleryArgument, name: NameArgument, as_json: JsonOption = False) -> None:
    """Erase a person: their name, embeddings and kept walks. Backups are not changed."""
    count = _records(gallery).remove(name)
    answer({"erased_walks": count}, f"Erased {name} and their {count} walk(s).", as_json)


@app.command()
def expire(
    gallery: GalleryArgument,
    days: Annotated[float | None, typer.Option(help="Erase each walk this long after its enrolment.")] = None,
    never: Annotated[bool, typer.Option("--never", help="Keep walks until they are removed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Set the retention period. Older walks are erased now, and whenever the gallery is used."""
    if never == (days is not None):
        raise TcfdnetError("Give either --days N or --never.")
    count = _records(gallery).expire(days)
    period = "until they are removed" if never else f"for {days:g} days"
    answer({"erased_walks": count}, f"Walks are kept {period}. Erased {count} walk(s).", as_json)


@app.command()
def export(
    gallery: GalleryArgument,
    name: NameArgument,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Give all that the gallery holds about one person, as JSON."""
    if out is None:
        print_json(_records(gallery).export(name))
        return
    with atomic_file(out) as draft:
        draft.write_text(json.dumps(_records(gallery).export(name)), encoding="utf-8")
    typer.echo(f"Wrote {out}.", err=True)


@app.command()
def backup(gallery: GalleryArgument, out: NewFileArgument, as_json: JsonOption = False) -> None:
    """Copy a gallery safely, even while it is in use. The copy is itself a gallery."""
    _records(gallery).backup(out)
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

    before = {person.name for person in _records(gallery).people()}
    dropped = Gallery.migrate(gallery, out, load(model, device, engine))
    missing = sorted(before - {person.name for person in _records(out).people()})
    text = f"Wrote {out}, without {dropped} walk(s) that were not kept."
    text += "".join(f"\nTo enrol again: {name}" for name in missing)
    answer({"path": str(out), "dropped_walks": dropped, "missing_people": missing}, text, as_json)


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

    _records(gallery).require()
    site = Gallery(gallery, load(model, device, engine))
    if clear:
        site.set_calibration({})
        answer({}, "Cleared the calibration.", as_json)
        return
    results = workflow.calibrate(site, labelled, fps=fps, units=units, up=up, sensor_at=sensor_at)
    answer({key: asdict(result) for key, result in results.items()}, workflow.describe(results), as_json)


def _records(path: Path) -> "Records":
    from tcfdnet.gallery import Records

    return Records(path)


def _show(kind: type, rows: Sequence[Any], csv: Path | None, as_json: bool) -> None:
    from tcfdnet.reports.terminal import aligned
    from tcfdnet.spreadsheet import to_csv

    if csv:
        with atomic_file(csv) as draft:
            draft.write_bytes(to_csv(kind, rows))
        answer({"path": str(csv)}, f"Wrote {csv}.", as_json)
    elif as_json:
        print_json([vars(row) for row in rows])
    else:
        heading = [field.name.replace("_", " ") for field in fields(kind)]
        cells = [["-" if cell is None else str(cell) for cell in vars(row).values()] for row in rows]
        typer.echo(aligned(heading, cells))
