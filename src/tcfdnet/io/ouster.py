"""Ouster's packets. Its own SDK pins old releases of Flask and rosbags, and so cannot be installed beside tcfdnet."""

import json
import struct
from pathlib import Path

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.reading import reading

MAX_METADATA_BYTES = 10 * 2**20
MAX_BEAMS, MAX_COLUMNS = 512, 8192
# By profile: the bits of a pixel's first word that hold the first return's range, and their millimetres.
RANGES = {"LEGACY": (20, 1), "RNG19": (19, 1), "RNG15": (15, 8)}


class Ouster:
    """`metadata` is the JSON file in which the sensor describes its beams and its packets."""

    def __init__(self, metadata: Path) -> None:
        with reading(metadata, "an Ouster sensor's metadata"):
            if metadata.stat().st_size > MAX_METADATA_BYTES:
                raise ValueError("it is too large")
            whole = json.loads(metadata.read_bytes())
            # Early firmware has at the top what later firmware has in sections.
            beams, layout = whole.get("beam_intrinsics", whole), whole.get("lidar_data_format") or whole["data_format"]
            self._beams, self._columns = len(beams["beam_altitude_angles"]), int(layout["columns_per_frame"])
            self._per_packet, profile = int(layout["columns_per_packet"]), layout.get("udp_profile_lidar", "LEGACY")
            if not (0 < self._beams <= MAX_BEAMS and 0 < self._per_packet <= self._columns <= MAX_COLUMNS):
                raise ValueError("its numbers of beams and columns cannot be right")
            to_sensor = np.reshape(whole.get("lidar_intrinsics", whole)["lidar_to_sensor_transform"], (4, 4))
            self._directions, self._origins = _rays(beams, self._columns, to_sensor)
            if not (kind := next((kind for kind in RANGES if kind in profile), None)):
                raise TcfdnetError(f"{metadata}: tcfdnet cannot read the packet profile {profile!r}.")
        self._bits, self._unit = RANGES[kind]
        # Bytes at each end of a packet, and before and after each column's pixels.
        self._margin, self._header, self._footer = (0, 16, 4) if kind == "LEGACY" else (32, 12, 0)

    def place(self, packet: bytes) -> tuple[float, float] | None:
        pixels = len(packet) - 2 * self._margin - self._per_packet * (self._header + self._footer)
        if pixels <= 0 or pixels % (4 * self._beams * self._per_packet):
            return None
        # Columns outside the azimuth window are blank, and a packet may begin with some.
        for start in range(
            self._margin, len(packet) - self._margin, (len(packet) - 2 * self._margin) // self._per_packet
        ):
            nanoseconds, column = struct.unpack_from("<QH", packet, start)
            if nanoseconds or column:
                return (column / self._columns, nanoseconds / 1e9) if column < self._columns else None
        return None

    def points(self, packets: list[bytes]) -> np.ndarray:
        joined = b"".join(one[self._margin : len(one) - self._margin] for one in packets if len(one) == len(packets[0]))
        words = np.frombuffer(joined, "<u4").reshape(-1, (len(packets[0]) - 2 * self._margin) // self._per_packet // 4)
        numbers, status = words[:, 2] & 0xFFFF, words[:, -1] if self._footer else words[:, 2] >> 16
        pixels = words[:, self._header // 4 : words.shape[1] - self._footer // 4].reshape(len(words), self._beams, -1)
        ranges = pixels[..., 0] & (2**self._bits - 1)
        ranges[(status & 1 == 0) | (numbers >= self._columns)] = 0
        hits = np.flatnonzero(ranges)
        rays = (numbers[:, None] * self._beams + np.arange(self._beams)).take(hits)
        metres = ranges.take(hits).astype(np.float32) * np.float32(self._unit / 1000)
        return self._directions.take(rays, axis=0) * metres[:, None] + self._origins.take(rays, axis=0)


def _rays(beams: dict, columns: int, to_sensor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column's each beam, its direction, and the point at a range of zero in metres."""
    encoder = -2 * np.pi * np.arange(columns)[:, None] / columns
    try:
        angles = np.asarray_chkfinite([beams["beam_azimuth_angles"], beams["beam_altitude_angles"]], float)
    except ValueError:
        raise ValueError("it must give each beam's two angles as numbers") from None
    azimuth, altitude = encoder - np.radians(angles[0]), np.radians(angles[1])
    level = np.cos(altitude)
    directions = np.dstack(np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(altitude)))
    if transform := beams.get("beam_to_lidar_transform"):
        out, up = transform[3], transform[11]
    else:
        out, up = beams["lidar_origin_to_beam_origin_mm"], 0
    optics = np.dstack(np.broadcast_arrays(out * np.cos(encoder), out * np.sin(encoder), up))
    origins = ((optics - np.hypot(out, up) * directions) @ to_sensor[:3, :3].T + to_sensor[:3, 3]) / 1000
    return (directions @ to_sensor[:3, :3].T).reshape(-1, 3).astype("f4"), origins.reshape(-1, 3).astype("f4")
