"""What to watch, and whom to tell."""

import math
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.evidence import DEFAULT_RATE, check_rate
from tcfdnet.io.options import ReadOptions
from tcfdnet.watch.addresses import scheme_of, shown

MAX_SENSORS = 64
MAX_KEEP_HOURS = 7 * 24
MAX_FILE_BYTES = 2**20

HEADINGS = "left", "right", "toward", "away"


class Sensor(msgspec.Struct, forbid_unknown_fields=True):
    """`source` is an address, a device, a pipe, a folder or a file; or any iterable of (seconds, frame)."""

    source: Any
    entering: str | None = None  # the direction that is recorded as "in"; its opposite is "out"
    live: bool = True  # whether frames may be dropped to keep up. A file's never are
    metadata: str | None = None  # an Ouster's JSON file
    fps: float | None = None
    units: str = "m"
    up: str = "z"
    sensor_at: tuple[float, float, float] | None = None
    topic: str | None = None

    def __post_init__(self) -> None:
        if self.entering not in (None, *HEADINGS):
            raise TcfdnetError(f"A sensor's entering is one of {', '.join(HEADINGS)}, not {self.entering!r}.")

    def __repr__(self) -> str:
        return f"Sensor({shown(self.source) if isinstance(self.source, str) else type(self.source).__name__})"

    def reading(self) -> ReadOptions:
        return ReadOptions(self.fps, self.units, self.up, self.sensor_at, [self.topic] if self.topic else ())


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    sensors: dict[str, Sensor] = {}
    fpir: float = DEFAULT_RATE
    keep_unknown: float = 0  # hours
    mqtt: str | None = None
    webhook: str | None = None
    once: bool = False  # end with the recordings that are in each folder now

    def __repr__(self) -> str:
        return f"Settings({self.sensors})"

    def check(self) -> None:
        check_rate(self.fpir)
        if not 0 < len(self.sensors) <= MAX_SENSORS:
            raise TcfdnetError(f"Name 1 to {MAX_SENSORS} sensors, each as SENSOR=SOURCE, or list them with --config.")
        if not (math.isfinite(self.keep_unknown) and 0 <= self.keep_unknown <= MAX_KEEP_HOURS):
            raise TcfdnetError(
                f"Unknown walks can be kept for up to {MAX_KEEP_HOURS} hours, not {self.keep_unknown:g}."
            )


def named_source(text: str) -> tuple[str, str]:
    """From the command line's SENSOR=SOURCE."""
    if found := re.fullmatch(r"([^=:/@]+)=(.+)", text, re.DOTALL):
        return found[1], found[2]
    raise TcfdnetError(f"Give each sensor a name, as in door={shown(text)}")


def read_settings(path: Path) -> Settings:
    """Paths in the file are taken from its own folder."""
    try:
        with path.open("rb") as file:
            if len(content := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
                raise TcfdnetError(f"{path} is too large to be a list of sensors.")
        document = tomllib.loads(content.decode("utf-8-sig"))
        if isinstance(listed := document.get("sensors"), dict):
            document["sensors"] = {name: {"source": s} if isinstance(s, str) else s for name, s in listed.items()}
        settings = msgspec.convert(document, Settings)
    except OSError as error:
        raise TcfdnetError(f"Cannot read {shown(str(path))}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise TcfdnetError(f"{path} is not UTF-8 text. Save it as that.") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise TcfdnetError(f"{path}: {error}") from None
    for name, sensor in settings.sensors.items():
        if not isinstance(sensor.source, str) or not sensor.source:
            raise TcfdnetError(f"{path}: the source of {name} must be an address or a path, in quotes.")
        if not scheme_of(sensor.source) and sensor.source != "-":
            sensor.source = str(path.parent / sensor.source)
        sensor.metadata = sensor.metadata and str(path.parent / sensor.metadata)
    return settings
