"""When a bag's frames were taken. The recorder logs them late and in bunches, and a sensor's clock may be unset."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tcfdnet.io.messages import Message
from tcfdnet.io.reading import DamagedError
from tcfdnet.io.tape import Stored, Tape

OPENING = 30  # messages
LONGEST_STALL_S = 2.5  # of the recorder


def stamped(messages: Iterator[Message]) -> Iterator[tuple[float, Message]]:
    """Seconds since 1970: from the recorder's clock, which all sensors share, in the sensor's own steps if sane."""
    tape = Tape(Stored(message.stamp, len(message.data), message) for message in messages)
    own, logged = _opening(tape)
    sane = len(own) > 1 and np.mean(np.diff(own) > 0) > 0.8 and 1 / 500 < np.median(np.diff(own)) < 2
    period = None if sane else _period_if_bunched(logged)
    time, before = 0.0, None
    for _, _, message in tape.play():
        arrived = message.logged / 1e9
        if before is None:
            time = arrived
        elif sane:
            step, waited = message.stamp - before.stamp, (message.logged - before.logged) / 1e9
            # A sensor's clock leaps when it is first set, which is no pause.
            time += step if -LONGEST_STALL_S < step < waited + LONGEST_STALL_S else waited
        else:
            time = time + period if period and abs(arrived - time) < LONGEST_STALL_S else arrived
        before = message
        yield time, message


def _opening(tape: Tape) -> tuple[np.ndarray, np.ndarray]:
    """The first messages' times, by the sensor's clock and by the recorder's."""
    times = []
    with suppress(DamagedError):
        for stamp, _, message in tape.look():
            times.append((stamp, message.logged / 1e9))
            if len(times) == OPENING or not tape.reaches(len(times)):
                break
    own, logged = np.array(times).reshape(-1, 2).T
    return own, logged


def _period_if_bunched(logged: np.ndarray) -> float | None:
    steps = np.diff(logged)
    steps = steps[steps < LONGEST_STALL_S]
    if len(steps) < 4 or np.mean(steps < steps.mean() / 4) < 0.2:
        return None
    # From the end of one bunch to the end of another, as those waited least.
    ends = np.flatnonzero(steps > steps.mean() / 2)
    return float(steps[ends[0] : ends[-1]].mean() if np.ptp(ends) > len(steps) / 2 else steps.mean())
