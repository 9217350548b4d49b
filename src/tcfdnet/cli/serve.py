"""`tcfdnet serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from tcfdnet.cli.options import DeviceOption, EngineOption, ModelOption

TOKEN_VARIABLE = "TCFDNET_TOKEN"

PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The page's port. 0 picks a free one.")]
TokenOption = Annotated[
    str | None, typer.Option(envvar=TOKEN_VARIABLE, help="The access token. Default: a new random one.")
]
LogRequestsOption = Annotated[bool, typer.Option("--log-requests", help="Log each request's route and status.")]

app = typer.Typer()


@app.command()
def serve(
    gallery: Annotated[
        Path | None, typer.Argument(help="The gallery file. Default: a temporary one of simulated people.")
    ] = None,
    port: PortOption = 8750,
    token: TokenOption = None,
    log_requests: LogRequestsOption = False,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
) -> None:
    """Serve the web page and the HTTP API, to this machine only."""
    from tcfdnet.inference import load
    from tcfdnet.web import serving

    with serving(load(model, device, engine), gallery, port, token, log_requests=log_requests) as server:
        tell_address(server.url, token)
        server.run()


def tell_address(url: str, token: str | None, err: bool = False) -> None:
    # A service's output goes to a log, which is no place for a lasting token.
    if token and token == os.environ.get(TOKEN_VARIABLE):
        typer.echo(f"Open {url.partition('?')[0]}", err=err)
        typer.echo(f"Add ?token= and the value of {TOKEN_VARIABLE} to that address.", err=True)
    else:
        typer.echo(f"Open {url}", err=err)
    typer.echo("Press Ctrl+C to stop.", err=True)
