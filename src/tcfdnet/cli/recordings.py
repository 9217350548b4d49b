"""`tcfdnet extract`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tcfdnet.cli.options import DeviceOption, JsonOption, fail_for, print_json, warn
from tcfdnet.cli.reading import reads_recordings
from tcfdnet.errors import TcfdnetError

app = typer.Typer()


@app.command()
@reads_recordings
def extract(
    recordings: Annotated[
        list[Path], typer.Argument(metavar="RECORDING...", help="A video, a ROS bag, or a folder of photos or scans.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder; with --subject, a dataset to add to.")],
    subject: Annotated[str | None, typer.Option(metavar="NAME", help="File the walks as this person's.")] = None,
    condition: Annotated[str, typer.Option(help="With --subject: 00-nm for a gallery, 01-nm for probes.")] = "00-nm",
    person: Annotated[
        list[int] | None, typer.Option(min=1, help="With --subject: a walk to file, counted from 1. Repeatable.")
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="With --subject: every walk is theirs.")] = False,
    reading: Any = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Cut recordings into one walk a person.

    \b
    tcfdnet extract lobby.mp4 --out walks
    tcfdnet extract ada.bag --subject Ada --out site
    """
    from tcfdnet.workflows import extract as workflow

    if subject is None and (person or everyone or condition != "00-nm"):
        raise TcfdnetError("--person, --all and --condition go with --subject NAME.")
    if subject is None:
        done = workflow.extract(recordings, out, reading)
    else:
        done = workflow.file_subject(
            recordings, out, subject, reading, condition=condition, people=person or (), everyone=everyone
        )
    warn(done.warnings)
    if as_json:
        print_json({"walks": done.walks, "missed": done.missed, "warnings": done.warnings + done.unreadable})
    else:
        for walk in done.walks:
            left_out = ", ".join(f"{count} {why}" for why, count in walk["quality"].get("left_out", {}).items())
            typer.echo(
                f"{walk['path']}: {walk['start_s']:.1f} to {walk['end_s']:.1f} s, {walk['frames']} frames"
                + (f" (left out: {left_out})" if left_out else "")
            )
        for missed in done.missed:
            typer.echo("{recording}, {start_s:.1f} to {end_s:.1f} s: {reason}".format(**missed))
        written = f"{len(done.walks)} walk(s). Each has a preview picture beside it."
        typer.echo(written if done.walks else "No walker found, so nothing was written.")
    fail_for(done.unreadable)
