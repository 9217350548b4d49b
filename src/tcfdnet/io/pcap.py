"""A capture of a Velodyne or an Ouster LiDAR's packets."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tcfdnet.errors import TcfdnetError, needs_extra
from tcfdnet.io.ouster import Ouster
from tcfdnet.io.packets import Datagram, Scanner, scans
from tcfdnet.io.reading import DamagedError, reading
from tcfdnet.io.source import Source
from tcfdnet.io.tape import Tape
from tcfdnet.io.velodyne import Velodyne, is_velodyne
from tcfdnet.walk import Modality

KIND = "a packet capture"
TELLING_DATAGRAMS = 200
LINK_HEADERS = {0: 4, 1: 14, 12: 0, 101: 0, 113: 16, 228: 0, 276: 20}  # bytes before IP's header, by link type
ETHERNET, VLAN, UDP = 1, b"\x81\x00", 17
MAX_UNFINISHED = 64  # datagrams that wait for a fragment


def open_pcap(path: Path, closers: ExitStack) -> Source:
    with needs_extra("packets", f"Reading {path.name}"):
        from dpkt.pcap import UniversalReader
    with reading(path, KIND):
        capture = UniversalReader(closers.enter_context(path.open("rb")))
    datagrams = _datagrams(capture, path)
    opening = list(islice(datagrams, TELLING_DATAGRAMS))
    turns = scans(chain(opening, datagrams), _scanner(path, opening))
    if (first := next(turns, None)) is None:
        raise DamagedError(f"{path} holds no whole scan of a Velodyne or an Ouster LiDAR.")
    return Source(str(path), Modality.LIDAR, Tape(chain([first], turns)), began=first.stamp)


def _scanner(path: Path, opening: list[Datagram]) -> Scanner:
    if any(is_velodyne(datagram.payload) for datagram in opening):
        return Velodyne()
    # The second is how Ouster's own recorder names it.
    for metadata in path.with_suffix(".json"), path.with_name(f"{path.stem}_0.json"), path.with_name("ouster.json"):
        if metadata.is_file():
            return Ouster(metadata)
    raise TcfdnetError(
        f"{path} holds no Velodyne packets. If it is an Ouster's, put the sensor's metadata beside it,"
        f" as {path.stem}.json or ouster.json."
    )


def _datagrams(capture: Any, path: Path) -> Iterator[Datagram]:
    """UDP over IPv4. An Ouster's packet is many fragments, for which dpkt's objects are too slow."""
    link = capture.datalink()
    if link not in LINK_HEADERS:
        raise TcfdnetError(f"{path} was not captured from Ethernet, but from a link of type {link}.")
    unfinished: dict[bytes, dict[int, bytes]] = {}
    sizes: dict[bytes, int] = {}
    with reading(path, KIND):
        for arrived, frame in capture:
            start = LINK_HEADERS[link] + 4 * (link == ETHERNET and frame[12:14] == VLAN)
            if len(frame) < start + 20 or frame[start] >> 4 != 4 or frame[start + 9] != UDP:
                continue
            length, number, fragment, sender = struct.unpack_from("!2xH2sH4x4s", frame, start)
            data = frame[start + 4 * (frame[start] & 15) : start + length]
            offset, more = 8 * (fragment & 0x1FFF), fragment & 0x2000
            if offset or more:
                pieces = unfinished.setdefault(key := sender + number, {})
                pieces[offset] = data
                if not more:
                    sizes[key] = offset + len(data)
                if key not in sizes or sum(map(len, pieces.values())) != sizes[key]:
                    if len(unfinished) > MAX_UNFINISHED:
                        del unfinished[oldest := next(iter(unfinished))]
                        sizes.pop(oldest, None)
                    continue
                data = b"".join(piece for _, piece in sorted(pieces.items()))
                del unfinished[key], sizes[key]
            yield Datagram(float(arrived), sender + data[2:4], data[8:])
