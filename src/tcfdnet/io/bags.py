"""Point-cloud and image topics in ROS 1 and ROS 2 bags."""

import io
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.images import read_image
from tcfdnet.io.reading import reading
from tcfdnet.io.salvage import Message, salvage
from tcfdnet.io.source import Source, rate_of
from tcfdnet.walk import Modality
from tcfdnet.walk.checks import refuse_too_many_pixels, refuse_too_many_points
from tcfdnet.walk.coordinates import xyz_of

MODALITIES = {
    "sensor_msgs/msg/PointCloud2": Modality.LIDAR,
    "sensor_msgs/msg/Image": Modality.CAMERA,
    "sensor_msgs/msg/CompressedImage": Modality.CAMERA,
}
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


def open_bag(path: Path, topics: Sequence[str] = ()) -> list[Source]:
    """One source for each of `topics`, or else for the bag's one camera and its one LiDAR."""
    with reading(path, "a ROS bag"):
        path.stat()
        bag = _Bag(path)
    usable = [topic for topic, kind in bag.kinds.items() if kind in MODALITIES]
    for topic in topics:
        if topic not in usable:
            raise TcfdnetError(f"{path} has no images or clouds on {topic}. It has: {', '.join(usable) or 'none'}.")
    if not topics:
        with reading(path, "a ROS bag"):
            topics = [topic for topic in usable if _is_readable(next(bag.messages(topic)))]
        if not topics:
            raise TcfdnetError(
                f"{path} has no PointCloud2, or 8-bit Image or CompressedImage, topic. "
                f"It has: {', '.join(bag.kinds) or 'no messages'}. "
                "Raw LiDAR packets need the maker's driver first."
            )
        if len({MODALITIES[bag.kinds[topic]] for topic in topics}) < len(topics):
            raise TcfdnetError(
                f"{path} has several topics of one sensor: {', '.join(topics)}. "
                "Choose with: tcfdnet extract BAG --topic TOPIC --out DIR"
            )
    return [bag.source(topic) for topic in dict.fromkeys(topics)]


class _Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        ros1 = path.suffix.lower() == ".bag"
        self._types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
        self._decode = self._types.deserialize_ros1 if ros1 else self._types.deserialize_cdr
        self._read: Callable[[str | None], Iterator[Message]] = self._indexed
        failure = self._survey()
        self.damaged = failure is not None
        if failure:
            self._read = lambda topic: (message for message in salvage(path) if topic in (None, message.topic))
            self._survey()
            if not self.kinds:
                raise failure

    def _indexed(self, topic: str | None) -> Iterator[Message]:
        with AnyReader([self.path], default_typestore=self._types) as reader:
            wanted = [connection for connection in reader.connections if topic in (None, connection.topic)]
            for connection, nanoseconds, data in reader.messages(wanted):
                yield Message(connection.topic, connection.msgtype, nanoseconds, data)

    def _survey(self) -> Exception | None:
        """Note each topic's type and times, as far as the bag can be read. Return what stopped that."""
        self.kinds: dict[str, str] = {}
        # The recorder's clock, since each sensor may stamp its messages by a clock of its own.
        self.times: dict[str, array[float]] = defaultdict(lambda: array("d"))
        try:
            for message in self._read(None):
                self.kinds[message.topic] = message.kind
                if message.kind in MODALITIES:
                    self.times[message.topic].append(message.nanoseconds / 1e9)
        except Exception as error:
            return error
        return None

    def messages(self, topic: str, step: int = 1) -> Iterator[Any]:
        for message in islice(self._read(topic), 0, len(self.times[topic]), step):
            yield self._decode(message.data, message.kind)

    def source(self, topic: str) -> Source:
        name, times, modality = (f"{self.path} {topic}", np.array(self.times[topic]), MODALITIES[self.kinds[topic]])

        def read(step: int) -> Iterator[np.ndarray]:
            with reading(self.path, "a ROS bag"):
                for message in self.messages(topic, step):
                    yield _points(message, name) if modality is Modality.LIDAR else _picture(message, name)

        source = Source(name, modality, read, len(times), rate_of(times), times)
        if self.damaged:
            source.report(f"{name} is damaged: reading stopped at frame {len(times):,}, {np.ptp(times):.1f} s in.")
        return source


def _is_readable(message: Any) -> bool:
    """Depth pictures travel as images too, but show no colours to subtract."""
    return getattr(message, "encoding", "rgb8") in ENCODINGS and "Depth" not in getattr(message, "format", "")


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
