"""The command that times the others."""

from dataclasses import asdict
from typing import Annotated

import typer

from tcfdnet.cli.options import DeviceOption, JsonOption, ModelOption, SetOption, answer

app = typer.Typer()


@app.command()
def bench(
    suites: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUITE]...", help="features, start-up, embedding or training. Default: all."),
    ] = None,
    feature: Annotated[
        list[str] | None, typer.Option(help="Of the features, time only this one. May be repeated.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, max=1000)] = 3,
    settings: SetOption = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Time the product on this machine, on simulated input. --set changes the recipe paper, which two suites time.

    Example: tcfdnet bench embedding training --device cuda
    """
    from tcfdnet.bench import Setup, bench, tables
    from tcfdnet.reports.tables import to_text

    results = bench(suites or ["features"] * bool(feature), Setup(rounds, model, device, settings or (), feature or ()))
    answer(
        {suite: [asdict(one) for one in measurements] for suite, measurements in results.items()},
        "\n\n".join(map(to_text, tables(results))),
        as_json,
    )
