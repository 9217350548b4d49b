"""Commands that watch a site, and list who passed."""

import json
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tcfdnet.cli.gallery_changes import GalleryArgument, records
from tcfdnet.cli.options import DeviceOption, EngineOption, JsonOption, ModelOption, answer, fail_for, warn
from tcfdnet.cli.serve import LogRequestsOption, PortOption, TokenOption, tell_address
from tcfdnet.errors import TcfdnetError

if TYPE_CHECKING:
    from tcfdnet.gallery.coverage import Gap
    from tcfdnet.gallery.passes import Pass
    from tcfdnet.inference import Recognizer
    from tcfdnet.watch import Watcher

GAPS_TOLD = 10

app = typer.Typer()


@app.command()
def watch(
    gallery: Annotated[str, typer.Argument(help="The gallery file.")],
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="SENSOR=SOURCE...", help="An address, a device, a pipe, a folder or a recording."),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of sensors and settings.")] = None,
    fpir: Annotated[float | None, typer.Option(help="The share of strangers that may get a name: 0.01.")] = None,
    keep_unknown: Annotated[
        float | None, typer.Option(metavar="HOURS", help="Keep unknown people's walks this long, to name them.")
    ] = None,
    mqtt: Annotated[str | None, typer.Option(metavar="URL", help="Publish each pass to this broker.")] = None,
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="Post each pass to this address.")] = None,
    once: Annotated[bool, typer.Option("--once", help="End with what each folder or stream holds now.")] = False,
    serve: Annotated[bool, typer.Option("--serve", help="Serve the page and the HTTP API too.")] = False,
    port: PortOption = 8750,
    token: TokenOption = None,
    log_requests: LogRequestsOption = False,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    engine: EngineOption = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each pass.")] = False,
) -> None:
    """Say who passes each sensor, and record it, until stopped.

    Example: tcfdnet watch site.db door=rtsp://camera.local/stream yard=recordings/ --serve
    """
    from msgspec.structs import replace

    from tcfdnet.gallery import Gallery
    from tcfdnet.inference import load
    from tcfdnet.watch import Sensor, Settings, Watcher, read_settings
    from tcfdnet.watch.settings import named_source

    if ("=" in gallery or "://" in gallery) and not Path(gallery).exists():  # not quoted, as it may hold a password
        raise TcfdnetError("The gallery file comes first: tcfdnet watch GALLERY SENSOR=SOURCE...")
    given = {"fpir": fpir, "keep_unknown": keep_unknown, "mqtt": mqtt, "webhook": webhook, "once": once or None}
    settings = read_settings(config) if config else Settings()
    settings = replace(settings, **{key: value for key, value in given.items() if value is not None})
    for name, source in map(named_source, sources or ()):
        if name in settings.sensors:
            raise TcfdnetError(f"The sensor {name} is named twice.")
        settings.sensors[name] = Sensor(source)
    watcher = Watcher(Gallery(gallery, load(model, device, engine)), settings)
    _run(watcher, {"port": port, "token": token, "log_requests": log_requests} if serve else None, as_json)


def live_demo(model: "Recognizer", port: int, as_json: bool) -> None:
    from tcfdnet.gallery import Gallery
    from tcfdnet.watch import Sensor, Settings, Watcher
    from tcfdnet.web.received import temporary_folder
    from tcfdnet.workflows.door import endless_footage, in_real_time
    from tcfdnet.workflows.sample import enroll_sample

    with ExitStack() as stack:
        enroll_sample(gallery := Gallery(temporary_folder(stack) / "sample.db", model))
        door = Sensor(in_real_time(endless_footage()), entering="right")
        typer.echo("Simulated people, enrolled by LiDAR, now walk past a simulated camera.", err=True)
        watcher = Watcher(gallery, Settings({"door": door}, keep_unknown=1))
        _run(watcher, {"port": port, "token": None, "sample": True}, as_json)


def _run(watcher: "Watcher", serving_with: dict[str, Any] | None, as_json: bool) -> None:
    """Print passes until a signal comes, or until the sources end and there is no page to serve."""
    with ExitStack() as stack:
        stopped = stack.enter_context(_stopped_by_signals(watcher))
        if serving_with:
            from tcfdnet.web import serving

            server = stack.enter_context(serving(watcher.gallery.model, None, watcher=watcher, **serving_with))
        stack.enter_context(watcher)
        if serving_with:
            threading.Thread(target=server.run, name="server", daemon=True).start()
            tell_address(server.url, serving_with["token"], err=as_json)
        for recorded in watcher:
            typer.echo(json.dumps(recorded.announcement()) if as_json else _line(recorded))
        if serving_with:
            stopped.wait()
    if not stopped.is_set():
        fail_for(watcher.failures())


@contextmanager
def _stopped_by_signals(watcher: "Watcher") -> Iterator[threading.Event]:
    """So that the passes of whoever is in view are still recorded and printed. A second Ctrl+C does not wait."""
    stopped = threading.Event()

    def stop(received: int, _: object) -> None:
        if stopped.is_set() and received == signal.SIGINT:
            raise KeyboardInterrupt
        # From a thread, since the code that was interrupted may hold these events' locks.
        threading.Thread(target=lambda: (stopped.set(), watcher.stop())).start()  # type: ignore[func-returns-value]

    numbers = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    before = {number: signal.signal(number, stop) for number in numbers if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield stopped
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@app.command()
def passes(
    gallery: GalleryArgument,
    since: Annotated[str | None, typer.Option(metavar="T", help="Such as 2027-01-08T08:30, 08:30, or 2h ago.")] = None,
    until: Annotated[str | None, typer.Option(metavar="T", help="Only those before this.")] = None,
    day: Annotated[str | None, typer.Option(help="One whole day: a date, today or yesterday.")] = None,
    sensor: Annotated[str | None, typer.Option(help="Only this sensor's.")] = None,
    name: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    unknown: Annotated[bool, typer.Option("--unknown", help="Only those without a name.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="List the times that were not watched instead.")] = False,
    csv: Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Write a table for a spreadsheet.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List who passed, oldest first, and when a sensor was offline.

    Example: tcfdnet passes site.db --since 08:00
    """
    from tcfdnet.gallery.copies import copy_of
    from tcfdnet.gallery.coverage import Gap
    from tcfdnet.gallery.passes import Pass
    from tcfdnet.gallery.text import tidy
    from tcfdnet.gallery.times import period
    from tcfdnet.spreadsheet import to_csv

    site = records(gallery)
    which: dict[str, Any] = period(since, until, day) | {
        "sensor": sensor and tidy(sensor),
        "name": name,
        "unknown": unknown,
    }
    if name is not None and not site.knows(name):
        if name.lower() == "unknown":
            which |= {"name": None, "unknown": True}
        else:
            warn([f"{gallery} holds no one named {name}."])
    gaps = site.offline(**which)
    rows: list[Any] = gaps if offline else site.passes(**which)
    if csv:
        with copy_of(gallery, csv) as draft:
            draft.write_bytes(to_csv(Gap if offline else Pass, rows))
        site.log_use("download", "passes")
        answer({"path": str(csv)}, f"Wrote {csv}.", as_json)
    elif as_json:
        import msgspec  # indents many times as fast as the standard library

        typer.echo(msgspec.json.format(msgspec.json.encode(rows), indent=2))
    else:
        typer.echo("\n".join(map(_gap_line if offline else _line, rows)) or "None was recorded.")
    if sensor and which["sensor"] not in [state.sensor for state in site.watched()]:
        warn([f"No sensor named {sensor} was watched."])
    if not offline:
        earlier = [f"--offline lists {len(gaps) - GAPS_TOLD:,} earlier gap(s)."] * (len(gaps) > GAPS_TOLD)
        warn([*earlier, *map(_gap_line, gaps[-GAPS_TOLD:])])


def _clock(at: str) -> str:
    return at[:19].replace("T", " ")


def _line(recorded: "Pass") -> str:
    who = recorded.match or f"unknown. {recorded.reason}"
    return f"{_clock(recorded.at)}  {recorded.sensor:<10}  {recorded.direction or '-':<6}  {who}"


def _gap_line(gap: "Gap") -> str:
    return f"{gap.sensor} saw nothing from {_clock(gap.since)} to {_clock(gap.until)}. {gap.reason}"
