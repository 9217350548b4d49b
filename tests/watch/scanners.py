"""Scans as the packets that an Ouster and a Velodyne HDL-32E send, and packets as a capture."""

import json
import socket
import struct
import time

import numpy as np

LASERS = np.column_stack([-30.67 + np.arange(16) * 4 / 3, -9.33 + np.arange(16) * 4 / 3]).ravel()  # in firing order
BLOCK = np.dtype([("bank", "<u2"), ("azimuth", "<u2"), ("returns", [("range", "<u2"), ("light", "u1")], 32)])
MTU = 1480


def range_image(points, altitudes, columns):
    """Metres, (columns, beams), clockwise from straight behind."""
    ranges = np.linalg.norm(points, axis=1)
    apart = np.abs(np.degrees(np.arcsin(points[:, 2] / ranges))[:, None] - altitudes)
    column = np.round((np.pi - np.arctan2(points[:, 1], points[:, 0])) / (2 * np.pi) * columns).astype(int) % columns
    image, near = np.zeros((columns, len(altitudes))), apart.min(axis=1) < 0.15
    image[column[near], apart.argmin(axis=1)[near]] = ranges[near]
    return image


def velodyne_packets(points, seconds, columns=1080):
    blocks = np.zeros(columns, BLOCK)
    blocks["bank"], blocks["azimuth"] = 0xEEFF, (18_000 + np.arange(columns) * 36_000 // columns) % 36_000
    blocks["returns"]["range"] = range_image(points, LASERS, columns) / 0.002
    return [
        twelve.tobytes()
        + struct.pack("<IBB", round(1e6 * (seconds + 1.2 * number / columns)) % 3_600_000_000, 0x37, 0x21)
        for number, twelve in enumerate(blocks.reshape(-1, 12))
    ]


class SimulatedOuster:
    """With the beams of the simulator's LiDAR."""

    def __init__(self, beams, columns):
        self.altitudes, self.columns = 8 - 24 / beams * np.arange(beams), columns

    def write_metadata(self, path):
        beams = {"beam_altitude_angles": self.altitudes.tolist(), "beam_azimuth_angles": [0] * len(self.altitudes)}
        layout = {"columns_per_frame": self.columns, "columns_per_packet": 16}
        document = {
            "beam_intrinsics": beams | {"lidar_origin_to_beam_origin_mm": 0},
            "lidar_data_format": layout | {"udp_profile_lidar": "RNG19_RFL8_SIG16_NIR16"},
            "lidar_intrinsics": {"lidar_to_sensor_transform": np.diag([-1, -1, 1, 1]).ravel().tolist()},
        }
        path.write_text(json.dumps(document))
        return path

    def packets(self, points, seconds):
        kind = [("time", "<u8"), ("number", "<u2"), ("status", "<u2"), ("pixels", "<u4", (len(self.altitudes), 3))]
        columns = np.zeros(self.columns, kind)
        columns["number"], columns["status"] = np.arange(self.columns), 1
        columns["time"] = 1e9 * (1 + seconds + 0.1 * np.arange(self.columns) / self.columns)
        columns["pixels"][..., 0] = 1000 * range_image(points, self.altitudes, self.columns)
        return [bytes(32) + sixteen.tobytes() + bytes(32) for sixteen in columns.reshape(-1, 16)]


def timed(scans):
    """Each packet of 10 scans a second, with its seconds."""
    return ((0.1 * (n + i / len(scan)), packet) for n, scan in enumerate(scans) for i, packet in enumerate(scan))


def write_pcap(path, scans, began):
    """Ethernet frames, with IP's fragments."""
    from dpkt import ethernet, ip, pcap, udp

    with path.open("wb") as file:
        capture = pcap.Writer(file, snaplen=65_535)
        for number, (seconds, packet) in enumerate(timed(scans)):
            whole = bytes(udp.UDP(sport=7502, dport=7502, ulen=8 + len(packet), data=packet))
            for start in range(0, len(whole), MTU):
                piece = ip.IP(src=b"\x7f\0\0\1", dst=b"\x7f\0\0\1", p=17, id=number % 65_536, data=whole[start:][:MTU])
                piece.offset, piece.mf = start // 8, start + MTU < len(whole)
                capture.writepkt(bytes(ethernet.Ethernet(data=piece)), began + seconds)
    return path


def replay(scans, port, stopped=lambda: False):
    began = time.monotonic()
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for seconds, packet in timed(scans):
            if stopped():
                return
            if (early := began + seconds - time.monotonic()) > 0.005:
                time.sleep(early)
            sender.sendto(packet, ("127.0.0.1", port))
