"""Times in file names."""

import re
from collections.abc import Sequence

import numpy as np

from tcfdnet.io.clock import rate_of

# Ten digits of seconds since 1970, then the fraction with or without a mark: also milli- and nanoseconds.
UNIX_TIME = re.compile(r"(?:.*\D)??(1\d{9})([._-]?)(\d{0,12})")
# Seconds since a sensor or a simulation started.
OTHER_TIME = re.compile(r"(?:.*[^\d.])?(\d{1,9})(\.)(\d{1,12})")
FINEST = 6  # digits of a fraction that mark a time, where a shorter one may be part of a number


def stamps_in(stems: Sequence[str]) -> tuple[np.ndarray | None, bool]:
    """The number in each name, if all have one that natural order may misread, and whether these are seconds."""
    for pattern in UNIX_TIME, OTHER_TIME:
        if not pattern.fullmatch(stems[0]):
            continue
        names = [match for stem in stems if (match := pattern.fullmatch(stem))]
        prefixes = {name.string[: name.start(1)] for name in names}
        if len(names) < len(stems) or (pattern is OTHER_TIME and len(prefixes) > 1):
            continue
        stamps = _read([name[1] for name in names], [name[3] for name in names], any(name[2] for name in names))
        # Frames a second or more apart are more likely to be counted than timed.
        timed = 1 < (rate_of(np.sort(stamps)) or 0) < 500
        if pattern is UNIX_TIME:
            return (stamps, True) if timed else (None, False)
        return stamps, timed and max(len(name[3]) for name in names) >= FINEST
    return None, False


def _read(seconds: list[str], fractions: list[str], marked: bool) -> np.ndarray:
    """`.45` is a decimal, or a count of nanoseconds or of frames that lost its leading zeros.

    Sensors tick evenly, so the right reading gives the most even steps.
    """
    whole = np.array(seconds, float)
    readings = [whole + np.array([float(f"0.{fraction}") for fraction in fractions])]
    digits = {len(fraction) for fraction in fractions}
    if marked and len(digits) > 1 and len(whole) > 2:
        counts = np.array([float(fraction or 0) for fraction in fractions])
        readings.append(whole + counts / 10 ** max(digits))
        if max(digits) <= 2:
            readings.append(whole + (counts - counts.min()) / (np.ptp(counts) + 1))
    unevenness = [_unevenness(reading) for reading in readings]
    return next(reading for reading, each in zip(readings, unevenness, strict=True) if each <= min(unevenness) + 0.005)


def _unevenness(stamps: np.ndarray) -> float:
    steps = np.diff(np.sort(stamps))
    return float(np.mean(np.abs(steps / max(np.median(steps), 1e-9) - 1).clip(max=1))) if len(steps) else 0.0
