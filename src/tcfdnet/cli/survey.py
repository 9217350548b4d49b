"""Commands by which a site learns from its passers-by."""

import typer

app = typer.Typer()
