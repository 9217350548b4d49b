"""ROS messages to frames."""

import io
import struct
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from rosbags.typesys import Stores, get_typestore

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.images import read_image
from tcfdnet.walk import Modality
from tcfdnet.walk.checks import refuse_too_many_pixels, refuse_too_many_points
from tcfdnet.walk.coordinates import xyz_of

FIELD_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], start=1))
# ROS's name for an encoding: its bytes a pixel, and the conversion to RGB.
ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8UC3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "8UC1": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2RGB),
}
LIVOX_POINT = 19  # bytes: a time, then x, y and z, then three flags

_typestore = cache(get_typestore)


def modality_of(kind: str) -> Modality | None:
    if kind == "sensor_msgs/msg/PointCloud2" or _is_livox(kind):
        return Modality.LIDAR
    return Modality.CAMERA if kind in ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage") else None


def _is_livox(kind: str) -> bool:
    """Each of Livox's drivers has the same message in a package of its own."""
    return kind.startswith("livox") and kind.endswith("/CustomMsg")


class Message(NamedTuple):
    topic: str
    kind: str
    logged: int  # nanoseconds since 1970, by the recorder's clock
    data: bytes
    ros1: bool

    @property
    def stamp(self) -> float:
        """Seconds by the sensor's clock. The header comes first, after ROS 1's counter or ROS 2's byte order."""
        seconds, nanoseconds = struct.unpack_from(self._order + "II", self.data, 4)
        return seconds + nanoseconds / 1e9

    @property
    def _order(self) -> str:
        return "<" if self.ros1 or self.data[1] & 1 else ">"

    def fields(self) -> Any:
        if self.ros1:
            return _typestore(Stores.ROS1_NOETIC).deserialize_ros1(self.data, self.kind)
        return _typestore(Stores.LATEST).deserialize_cdr(self.data, self.kind)

    @property
    def is_readable(self) -> bool:
        """Depth pictures travel as images too, but show no colours to subtract."""
        if modality_of(self.kind) is Modality.LIDAR:
            return True
        fields = self.fields()
        return getattr(fields, "encoding", "rgb8") in ENCODINGS and "Depth" not in getattr(fields, "format", "")

    @property
    def video_codec(self) -> str | None:
        """FFmpeg's name for it, if this is a packet of video and not a picture in its own right."""
        if not self.kind.endswith("/CompressedImage"):
            return None
        fields = self.fields()
        if not fields.data[:4].tobytes().startswith((b"\0\0\1", b"\0\0\0\1")):
            return None
        return "hevc" if "265" in fields.format or "hevc" in fields.format.lower() else "h264"

    def frame(self, name: str) -> np.ndarray:
        if _is_livox(self.kind):
            return self._livox_points(name)
        return (_points if modality_of(self.kind) is Modality.LIDAR else _picture)(self.fields(), name)

    def _livox_points(self, name: str) -> np.ndarray:
        """Read in place, since a deserialiser would make an object of every point."""
        header = 16 + struct.unpack_from(self._order + "I", self.data, 12)[0]
        # ROS 2 aligns each field to its size, counting from the fifth byte.
        start, step = (header, LIVOX_POINT) if self.ros1 else (header + (4 - header) % 8, LIVOX_POINT + 1)
        (count,) = struct.unpack_from(self._order + "I", self.data, start + 16)
        refuse_too_many_points(count, name)
        return (
            np.ndarray((count, 3), self._order + "f4", self.data, start + 24, (step, 4)) if count else np.empty((0, 3))
        )


def _points(message: Any, name: str) -> np.ndarray:
    refuse_too_many_points(message.height * message.width, name)
    fields = [field for field in message.fields if field.name in ("x", "y", "z")]
    order = ">" if message.is_bigendian else "<"
    record = np.dtype(
        {
            "names": [field.name for field in fields],
            "formats": [order + FIELD_TYPES[field.datatype] for field in fields],
            "offsets": [field.offset for field in fields],
            "itemsize": message.point_step,
        }
    )
    strides = max(message.row_step, message.width * message.point_step), message.point_step
    return xyz_of(np.ndarray((message.height, message.width), record, message.data, strides=strides), name)


def _picture(message: Any, name: str) -> np.ndarray:
    if not hasattr(message, "encoding"):
        return read_image(Path(name), io.BytesIO(message.data))
    if message.encoding not in ENCODINGS:
        raise TcfdnetError(f"{name} is encoded as {message.encoding}; tcfdnet reads {', '.join(ENCODINGS)}.")
    refuse_too_many_pixels(message.height, message.width, name)
    depth, conversion = ENCODINGS[message.encoding]
    rows = message.data.reshape(message.height, -1)[:, : message.width * depth]
    pixels = np.ascontiguousarray(rows).reshape(message.height, message.width, depth)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
