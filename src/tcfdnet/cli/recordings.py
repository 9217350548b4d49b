"""`tcfdnet extract`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tcfdnet.cli.options import DeviceOption, FpsOption, JsonOption, SensorAtOption, UnitsOption, UpOption, print_json
from tcfdnet.errors import TcfdnetError

app = typer.Typer()

DETECTOR, MASKER = "PekingU/rtdetr_v2_r18vd", "facebook/sam2.1-hiera-tiny"


class Segmenter(StrEnum):
    BACKGROUND = "background"
    LEARNED = "learned"


@app.command()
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
    topic: Annotated[list[str] | None, typer.Option(help="A bag's topic to read. Repeatable.")] = None,
    invert: Annotated[bool, typer.Option("--invert", help="The frames are masks, dark on light.")] = False,
    segmenter: Annotated[
        Segmenter, typer.Option(help="background needs a fixed camera; learned downloads two models.")
    ] = Segmenter.BACKGROUND,
    detector: Annotated[str, typer.Option(help="The learned person detector: a hub name or a folder.")] = DETECTOR,
    masker: Annotated[str, typer.Option(help="The learned SAM 2 model: a hub name or a folder.")] = MASKER,
    device: DeviceOption = "auto",
    fps: FpsOption = None,
    units: UnitsOption = "m",
    up: UpOption = "z",
    sensor_at: SensorAtOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cut recordings into one walk a person.

    \b
    tcfdnet extract lobby.mp4 --out walks
    tcfdnet extract ada.bag --subject Ada --out site
    """
    from tcfdnet.walk.coordinates import Coordinates
    from tcfdnet.workflows import extract as workflow
    from tcfdnet.workflows.find import Finder

    if subject is None and (person or everyone or condition != "00-nm"):
        raise TcfdnetError("--person, --all and --condition go with --subject NAME.")
    learned = None
    if segmenter is Segmenter.LEARNED:
        from tcfdnet.extract.learned import LearnedSegmenter
        from tcfdnet.inference.hardware import choose_device

        learned = LearnedSegmenter(detector, masker, str(choose_device(device)))
    elif (detector, masker) != (DETECTOR, MASKER):
        raise TcfdnetError("--detector and --masker go with --segmenter learned.")
    finder = Finder(fps, Coordinates(units, up, sensor_at), topic or (), invert, learned)
    if subject is None:
        walks = workflow.extract(recordings, out, finder)
    else:
        walks = workflow.file_subject(
            recordings, out, subject, finder, condition=condition, people=person or (), everyone=everyone
        )
    if as_json:
        print_json({"walks": walks})
        return
    for walk in walks:
        left_out = ", ".join(f"{count} {why}" for why, count in walk["quality"].get("left_out", {}).items())
        typer.echo(
            f"{walk['path']}: {walk['start_s']:.1f} to {walk['end_s']:.1f} s, {walk['frames']} frames"
            + (f" (left out: {left_out})" if left_out else "")
        )
    typer.echo(f"{len(walks)} walk(s). Each has a preview picture beside it.")
