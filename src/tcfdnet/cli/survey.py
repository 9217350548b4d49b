"""Commands by which a site learns from its passers-by."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tcfdnet.cli.gallery_changes import GalleryArgument
from tcfdnet.cli.options import (
    DeviceOption,
    EngineOption,
    JsonOption,
    ModelOption,
    SetOption,
    WithOption,
    answer,
    fail_for,
    warn,
)
from tcfdnet.cli.reading import reads_recordings
from tcfdnet.errors import TcfdnetError

app = typer.Typer()


@app.command()
@reads_recordings
def survey(
    gallery: GalleryArgument,
    sensor: Annotated[str, typer.Argument(help="A name for the camera or the LiDAR, such as door.")],
    recordings: Annotated[
        list[Path], typer.Argument(metavar="RECORDING...", help="Recordings of passers-by, or folders of their walks.")
    ],
    others: WithOption = None,
    modality: Annotated[
        Literal["camera", "lidar"] | None, typer.Option(help="Which is meant, where the recordings hold both.")
    ] = None,
    height: Annotated[float | None, typer.Option(help="The camera's metres over the floor, if known.")] = None,
    stature: Annotated[float | None, typer.Option(help="The passers' average stature in metres, if known.")] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Where to draw the floor grid. Default: beside the gallery.")
    ] = None,
    reading: Any = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Learn a sensor's mounting and habits from passers-by who are not named, creating the gallery if needed.

    Example: tcfdnet survey site.db door monday.mp4 --with hall=monday.bag
    """
    from tcfdnet.files import atomic_file, refuse_existing
    from tcfdnet.gallery import Gallery
    from tcfdnet.gallery.sensors import clean_sensor
    from tcfdnet.inference import load
    from tcfdnet.walk import Modality
    from tcfdnet.workflows import survey as workflow
    from tcfdnet.workflows.passers import named_paths, read_passers

    workflow.check_measures(height, stature)
    if picture:
        refuse_existing(picture)
    sensor, named = clean_sensor(sensor), named_paths(others or [])
    site, reading = Gallery(gallery, load(model, device, engine)), replace(reading, stills=True)
    known = {each.name: Modality(each.modality) for each in (site.sensors() if site.exists() else [])}
    first = read_passers(sensor, recordings, reading, Modality(modality) if modality else known.get(sensor))
    seen = [first, *(read_passers(n, paths, reading, known.get(n, first.modality.other)) for n, paths in named.items())]
    done = workflow.survey_site(site, seen, height=height, stature=stature)
    for passers, outline in zip(seen, done.sensors, strict=True):
        if drawn := workflow.floor_picture(site, passers):
            beside = gallery.with_name(f"{gallery.stem}-{re.sub(r'\W', '-', passers.name)[:50]}-floor.png")
            outline["picture"] = str(path := picture if picture and passers is first else beside)
            with atomic_file(path, overwrite=path == beside) as draft:
                draft.write_bytes(drawn)
    warn(done.warnings)
    answer(asdict(done), workflow.describe(done), as_json)
    fail_for([error for passers in seen for error in passers.unreadable])


@app.command()
@reads_recordings
def adapt(
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new folder. A better model is left in RUN/model.")],
    recordings: Annotated[
        list[str] | None, typer.Argument(metavar="SENSOR=RECORDING...", help="What two sensors or more saw at once.")
    ] = None,
    data: Annotated[Path | None, typer.Option(metavar="DATASET", help="Passes that are already paired.")] = None,
    passes: Annotated[int | None, typer.Option(min=1, help="Use at most this many.")] = None,
    settings: SetOption = None,
    reading: Any = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Fine-tune a model on passes that two sensors saw, without anyone's name. Needs the extra `train`.

    Example: tcfdnet adapt door=monday.mp4 hall=monday.bag --out runs/site
    """
    from tcfdnet.training import adapt as training
    from tcfdnet.training.adapt_passes import from_dataset, from_walks
    from tcfdnet.workflows.passers import named_paths
    from tcfdnet.workflows.survey import PairedPasses, describe_link, paired_passes

    if bool(recordings) == bool(data):
        raise TcfdnetError("Give either SENSOR=RECORDING arguments or --data.")
    found = PairedPasses()

    def packed(config: Any) -> Any:
        nonlocal found
        if data:
            return from_dataset(data, config, passes, found.warnings)
        found = paired_passes(named_paths(recordings or []), reading)
        return from_walks(found.passes[:passes], config)

    done = training.adapt(packed, out, settings or (), init=model, device=device)
    warn(found.warnings)
    text = "\n".join([*map(describe_link, found.links), done.describe()])
    answer(asdict(done) | {"links": found.links, "warnings": found.warnings}, text, as_json)
    fail_for(found.unreadable)
