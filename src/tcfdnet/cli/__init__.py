"""The commands. Modules here import the library inside each command, which keeps `--help` quick."""

import atexit
import gc
import logging
import sys

import typer

from tcfdnet.cli import bench, datasets, dictionary, gallery, models, recordings, research
from tcfdnet.errors import TcfdnetError

app = typer.Typer(
    help="Recognise people by their walk, across camera and LiDAR. Start with: tcfdnet demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (gallery, recordings, models, datasets, research, bench):
    app.add_typer(commands.app)
app.add_typer(dictionary.app, name="dictionary")


def main() -> None:
    # Importing PyTorch makes a great many objects that live to the end. Searching them for cycles is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    log, handler = logging.getLogger("tcfdnet"), logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(prog_name="tcfdnet")
    except TcfdnetError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
