"""Velodyne's packets."""

import struct

import numpy as np

from tcfdnet.errors import needs_extra
from tcfdnet.io.reading import DamagedError

PACKET_BYTES = 1206
BANKS = b"\xff\xee", b"\xff\xdd", b"\xff\xcc", b"\xff\xbb"
TURN = 36_000


def is_velodyne(packet: bytes) -> bool:
    return len(packet) == PACKET_BYTES and packet.startswith(BANKS)


class Velodyne:
    """The model is told from the packets, and its stock calibration is used."""

    def __init__(self) -> None:
        with needs_extra("packets", "Reading Velodyne packets"):
            import velodyne_decoder
        self._library = velodyne_decoder
        self._decoder = velodyne_decoder.ScanDecoder(velodyne_decoder.Config())

    def place(self, packet: bytes) -> tuple[float, float] | None:
        if not is_velodyne(packet):
            return None
        azimuth, microseconds = struct.unpack_from("<2xH1196xI", packet)
        return (azimuth / TURN + 0.5) % 1, microseconds / 1e6

    def points(self, packets: list[bytes]) -> np.ndarray:
        library = self._library
        try:
            _, points = self._decoder.decode(library.PacketVector([library.VelodynePacket(0, one) for one in packets]))
        except (RuntimeError, ValueError) as error:
            raise DamagedError(f"The Velodyne packets cannot be decoded: {error}") from error
        return np.ascontiguousarray(points[:, :3])
