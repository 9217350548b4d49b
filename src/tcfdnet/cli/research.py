"""Commands that make data and models."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tcfdnet.cli.options import DeviceOption, JsonOption, SetOption, answer, print_json

app = typer.Typer()

DataOption = Annotated[Path, typer.Option("--data", metavar="DIR", help="A dataset.")]


@app.command()
def simulate(
    out: Path,
    subjects: Annotated[int, typer.Option(help="How many people.")] = 100,
    seed: int = 0,
    test_subjects: Annotated[
        int | None, typer.Option(help="How many of them to keep for evaluation. Default: no split.")
    ] = None,
    preset: Annotated[
        str, typer.Option(help="basic (4 walks each), benchmark (12 views, 8 conditions) or varied (many sensors).")
    ] = "basic",
    motion: Annotated[Path | None, typer.Option(metavar="BVH_DIR", help="Drive the bodies with these clips.")] = None,
    leave_out: Annotated[str, typer.Option(help="Performers in BVH_DIR to leave out, as in 02,08.")] = "",
    mesh_share: Annotated[float, typer.Option(help="The share of mesh bodies, from 0 to 1.")] = 0,
    beams: Annotated[
        list[int] | None,
        typer.Option(help="16, 32, 64, 128 or, in varied, 0 for a non-repeating scanner. May be repeated."),
    ] = None,
    range_m: Annotated[float | None, typer.Option("--range", min=3, max=30, help="Metres to the walker.")] = None,
    seconds: Annotated[float | None, typer.Option(min=0.2, max=10, help="The length of a walk.")] = None,
    camera_fps: Annotated[float | None, typer.Option(min=5, max=120, help="Default: 10, like the LiDAR.")] = None,
    form: Annotated[
        str, typer.Option(help="packed, lean (without clouds or depth images), portraits (those alone) or walks (raw).")
    ] = "packed",
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes. Default: one for each core.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a paired camera and LiDAR dataset of simulated people, ready to train on."""
    from tcfdnet.data.simulate import simulate

    rig: dict[str, Any] = {
        "beams": beams and tuple(beams),
        "range_m": range_m and (range_m, range_m),
        "seconds": seconds,
        "camera_fps": camera_fps,
    }
    simulate(
        out,
        subjects,
        seed,
        test_subjects=test_subjects,
        preset=preset,
        motion=motion,
        leave_out=[name.strip() for name in leave_out.split(",")],
        mesh_share=mesh_share,
        form=form,
        jobs=jobs or -1,
        **{name: value for name, value in rig.items() if value},
    )
    answer({"path": str(out), "subjects": subjects}, f"Wrote {subjects:,} simulated people to {out}.", as_json)


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(help="A TOML file, or a shipped name such as small, plus or paper.")],
    data: DataOption,
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder. The model is left in RUN/model.")],
    settings: SetOption = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue from RUN's checkpoint, if it has one.")] = False,
    init: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Start from this model folder, or from `shipped`.")
    ] = None,
    teacher: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="For the recipe distil: the model to learn from.")
    ] = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train a model. The same command runs under torchrun."""
    from tcfdnet.parallel import is_main_process
    from tcfdnet.training.train import train

    result = train(recipe, data, out, settings or (), resume=resume, init=init, teacher=teacher, device=device)
    if is_main_process():
        if as_json:
            print_json(vars(result) | {"model": result.model and str(result.model)})
        elif result.model:
            typer.echo(f"The model is in {result.model}.")
        else:
            typer.echo(f"Stopped at step {result.steps}, with a checkpoint. Add --resume to continue.", err=True)
    raise typer.Exit(0 if result.model else 1)


@app.command()
def distil_tower(
    teacher: Annotated[str, typer.Argument(help="A CLIP or SigLIP model's hub name or folder.")],
    data: DataOption,
    out: Annotated[Path, typer.Option(metavar="FILE.safetensors", help="Name this file in model.tower.")],
    images: Annotated[int, typer.Option(min=2, max=100_000)] = 4000,
    steps: Annotated[int, typer.Option(min=1)] = 2500,
) -> None:
    """Distil a vision tower into a small one, as the shipped `tiny` was."""
    from tcfdnet.data.store import Store
    from tcfdnet.training.distil_tower import distil_tower

    if out.suffix != ".safetensors":
        raise typer.BadParameter("The file's name must end in .safetensors.", param_hint="--out")
    cosine = distil_tower(teacher, Store(data), out, images, steps)
    typer.echo(f"Wrote {out}. Mean cosine to the teacher's principal components, on held-out images: {cosine:.3f}")


@app.command()
def ablate(
    data: DataOption,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the runs and report.html.")],
    recipe: Annotated[str, typer.Argument(help="A TOML file, or a shipped name.")] = "paper-small",
    study: Annotated[
        list[str] | None,
        typer.Option(
            help="table4, controls, top-k, losses, departures or plus. May be repeated. Default: the first two."
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each row.")] = 2,
    settings: SetOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train with one thing changed at a time. Run it again to continue after an interruption."""
    from tcfdnet.reports.tables import to_text
    from tcfdnet.training.ablate import ablate, tables

    results = ablate(recipe, data, out, study or ("table4", "controls"), seeds, settings or (), device)
    if as_json:
        print_json(results)
    else:
        typer.echo("\n\n".join(map(to_text, tables(results))))
        typer.echo(f"The report is in {out / 'report.html'}.")
