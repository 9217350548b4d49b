"""When a recording began."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

EARLIEST = datetime(2001, 1, 1, tzinfo=UTC).timestamp()  # a clock that was never set says 1904, 1970 or 2000
LATEST = datetime(2100, 1, 1, tzinfo=UTC).timestamp()

# As in 20270108_081500, 2027-01-08T08-15-00Z, or Frigate's 2027-01-08/08/door/15.00.
DATE = r"(?<!\d)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)"
WRITTEN = re.compile(
    rf"{DATE}(?:\D{{0,4}})(\d\d)[-_.:h/]?(\d\d)[-_.:m]?(\d\d)(?:[.,_]?\d{{3}})?(Z|[+-]\d\d:?[034][05])?(?!\d)"
)
FRIGATE = re.compile(rf"{DATE}/(\d\d)/[^/]+/(\d\d)\.(\d\d)$")
COUNTED = re.compile(r"(?<![\d.])([12]\d{9})(?:\d{3}|\.\d+)?(?!\d)")  # seconds or milliseconds since 1970


def believable(seconds: float | None) -> float | None:
    return seconds if seconds is not None and EARLIEST < seconds < LATEST else None


def stated_date(text: str | None) -> float | None:
    """From a container's `creation_time`, which is in UTC."""
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(text or "")
        return believable(date.replace(tzinfo=date.tzinfo or UTC).timestamp())
    return None


def date_in_name(path: Path) -> float | None:
    """In local time, unless it names a zone. The date may be in the folders above."""
    last_parts = "/".join([*path.parent.parts[-3:], path.stem])
    if found := FRIGATE.search(last_parts):
        return _date(*found.groups(), "Z")
    for text in path.stem, last_parts:
        for found in WRITTEN.finditer(text):
            # A folder's own date and time say nothing of each file in it.
            if found.end() > len(text) - len(path.stem) and (date := _date(*found.groups())):
                return date
    return believable(float(found[1])) if (found := COUNTED.search(path.stem)) else None


def _date(*parts: str | None) -> float | None:
    with suppress(ValueError):
        return believable(datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*parts) + (parts[6] or "")).timestamp())
    return None
