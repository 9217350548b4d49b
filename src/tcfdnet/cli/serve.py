"""`tcfdnet serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from tcfdnet.cli.options import DeviceOption, EngineOption, ModelOption

TOKEN_VARIABLE = "TCFDNET_TOKEN"

app = typer.Typer()


@app.command()
def serve(
    gallery: Annotated[
        Path | None, typer.Argument(help="The gallery file. Default: a temporary one of simulated people.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8750,
    token: Annotated[
        str | None, typer.Option(envvar=TOKEN_VARIABLE, help="The access token. Default: a new random one.")
    ] = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
) -> None:
    """Serve the web page and the HTTP API, to this machine only."""
    from tcfdnet.inference import load
    from tcfdnet.web import serving

    with serving(load(model, device, engine), gallery, port, token) as server:
        # A service's output goes to a log, which is no place for a lasting token.
        if token and token == os.environ.get(TOKEN_VARIABLE):
            typer.echo(f"Open {server.url.partition('?')[0]}")
            typer.echo(f"Add ?token= and the value of {TOKEN_VARIABLE} to that address.", err=True)
        else:
            typer.echo(f"Open {server.url}")
        typer.echo("Press Ctrl+C to stop.", err=True)
        server.run()
