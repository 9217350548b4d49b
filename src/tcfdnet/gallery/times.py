"""Times as people write them when they ask who passed."""

import math
import re
import time
from datetime import date, datetime, timedelta
from datetime import time as time_of_day

from tcfdnet.errors import TcfdnetError

AGO = re.compile(r"(\d{1,6}(?:\.\d+)?)\s*([smhd])")
SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
DAYS_AGO = {"today": 0, "yesterday": 1}


def moment(text: str) -> float:
    """In local time, unless it has an offset. A date is its midnight, and a time of day is today's."""
    text = text.strip()
    try:
        if ago := AGO.fullmatch(text):
            return time.time() - float(ago[1]) * SECONDS[ago[2]]
        if re.match(r"\d\d?:", text):
            return datetime.combine(
                date.today(), time_of_day.fromisoformat(text.zfill(len(text) + (text[1] == ":")))
            ).timestamp()
        return _midnight(_day(text)) if text in DAYS_AGO else datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        raise TcfdnetError(
            f"{text[:60]!r} is not a time. Write it as 2027-01-08, 2027-01-08T08:30, 08:30, today, or 2h (ago)."
        ) from None


def period(since: str | None, until: str | None, day: str | None) -> dict[str, float]:
    """The `since` and `until` of a selection: what is within all that are given."""
    start, stop = moment(since) if since else -math.inf, moment(until) if until else math.inf
    if start > stop:
        raise TcfdnetError(f"{since} is later than {until}.")
    if day:
        try:
            start, stop = max(start, _midnight(_day(day))), min(stop, _midnight(_day(day) + timedelta(1)))
        except (ValueError, OverflowError, OSError):
            raise TcfdnetError(f"{day[:60]!r} is not a day. Write it as 2027-01-08, today or yesterday.") from None
    return {"since": start, "until": stop}


def _day(text: str) -> date:
    return date.today() - timedelta(DAYS_AGO[text]) if text in DAYS_AGO else date.fromisoformat(text)


def _midnight(day: date) -> float:
    return datetime.combine(day, time_of_day()).timestamp()
