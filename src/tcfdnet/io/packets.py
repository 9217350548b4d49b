"""A spinning LiDAR's UDP packets, gathered into scans."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from tcfdnet.io.tape import Stored

TURNED_BACK = 0.05  # of a turn; less is two packets that swapped places on the way
MAX_PACKETS_A_SCAN = 5_000


class Datagram(NamedTuple):
    arrived: float
    sender: Any
    payload: bytes


class Scanner(Protocol):
    """One maker's packet format."""

    def place(self, packet: bytes) -> tuple[float, float] | None:
        """The share of a turn since straight behind, and the sensor's own seconds; None if it holds no ranges."""

    def points(self, packets: list[bytes]) -> np.ndarray:
        """(N, 3) metres, with x ahead and z up."""


def scans(datagrams: Iterable[Datagram], scanner: Scanner) -> Iterator[Stored]:
    """Each whole turn of the first sensor heard, which is decoded only if it is loaded."""
    sender, packets, last = None, list[bytes](), 0.0
    opened: tuple[float, float] | None = None  # the arrival and the sensor's time of the scan's first packet
    stamp = 0.0
    for arrived, origin, packet in datagrams:
        if sender not in (None, origin) or (place := scanner.place(packet)) is None:
            continue
        sender, (turn, own_time) = origin, place
        if turn < last - TURNED_BACK:
            if opened:  # the first turn was joined part way
                yield Stored(stamp, sum(map(len, packets)), partial(scanner.points, packets))
                # The sensor's clock has no jitter, but it wraps, and may not be set.
                stamp += step if 0.02 < (step := own_time - opened[1]) < 1 else arrived - opened[0]
            else:
                stamp = arrived
            opened, packets = (arrived, own_time), []
        last = turn
        if len(packets) < MAX_PACKETS_A_SCAN:
            packets.append(packet)
