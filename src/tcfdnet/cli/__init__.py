"""The commands. Modules here import the library inside each command, which keeps `--help` quick."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from tcfdnet.cli import bench, datasets, dictionary, gallery, models, recordings, research, serve, survey, watch
from tcfdnet.cli.repeats import OneModel
from tcfdnet.errors import TcfdnetError, needs_research_half

app = typer.Typer(
    cls=OneModel,
    help="Recognise people by their walk, across camera and LiDAR. Start with: tcfdnet demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (gallery, serve, survey, watch, recordings, models, datasets, research, bench):
    app.add_typer(commands.app)
app.add_typer(dictionary.app, name="dictionary")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        from tcfdnet.shipped import SHIPPED

        typer.echo(f"tcfdnet {version('tcfdnet')}, with the model {SHIPPED.name}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _unwind_when_stopped() -> None:
    """Clean up after a service manager's stop or a closed terminal, as after Ctrl+C. `nohup` keeps its effect."""
    stops = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]

    def stop(received: int, _: object) -> None:
        for number in stops:  # a closed terminal sends two, and the second would break into the clean-up
            signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + received)

    for number in stops:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, stop)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not be valid text
        sys.stdout.reconfigure(errors="backslashreplace")
    _unwind_when_stopped()
    # NumPy, SciPy and OpenCV each start BLAS threads, which spin for 2**26 cycles or more before they sleep.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Importing PyTorch or Numba makes many objects that live to the end. Searching them for cycles is wasted time.
    gc.set_threshold(200_000)
    # Frozen, the bindings of these two libraries would report a leak.
    atexit.register(lambda: None if sys.modules.keys() & {"triton", "velodyne_decoder"} else gc.freeze())
    log, handler = logging.getLogger("tcfdnet"), logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with needs_research_half("This command"):
            app(prog_name="tcfdnet")
    except TcfdnetError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
