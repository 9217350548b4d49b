"""Commands that watch a site, and list who passed."""

import typer

app = typer.Typer()
