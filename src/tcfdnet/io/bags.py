"""Point-cloud and image topics in ROS 1 and ROS 2 bags."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from tcfdnet.errors import TcfdnetError
from tcfdnet.io.messages import Message, modality_of
from tcfdnet.io.reading import reading
from tcfdnet.io.salvage import expanded, salvage
from tcfdnet.io.source import Decoded, Source
from tcfdnet.io.stamping import stamped
from tcfdnet.io.tape import Stored, Tape
from tcfdnet.walk import Modality

# The kinds of message that come from each sensor, whether or not we can read them.
SENSED = {
    Modality.LIDAR: re.compile(r"PointCloud|(velodyne|ouster|livox|hesai|pandar|rslidar).*(Packet|Scan|Frame)"),
    Modality.CAMERA: re.compile(r"Image$|Video$|(theora|ffmpeg).*Packet"),
}
ADVICE = "Raw LiDAR packets need the maker's driver first."


def open_bag(path: Path, topics: Sequence[str], closers: ExitStack) -> list[Source]:
    """One source for each of `topics`, or else for the bag's one camera and its one LiDAR."""
    with reading(path, "a ROS bag"):
        path.stat()
        bag = _Bag(path, closers)
    usable = [topic for topic, kind in bag.kinds.items() if modality_of(kind)]
    for topic in topics:
        if topic not in usable:
            raise TcfdnetError(f"{path} has no images or clouds on {topic}. It has: {', '.join(usable) or 'none'}.")
    if topics:
        return [bag.source(topic, closers) for topic in dict.fromkeys(topics)]
    with reading(path, "a ROS bag"):
        topics = [topic for topic in usable if next(bag.messages(topic)).is_readable]
    if not topics:
        raise TcfdnetError(
            f"{path} has no PointCloud2, Livox CustomMsg, or 8-bit Image or CompressedImage, topic. "
            f"It has: {', '.join(bag.kinds) or 'no messages'}. {ADVICE}"
        )
    sensors = {modality_of(bag.kinds[topic]) for topic in topics}
    if len(sensors) < len(topics):
        raise TcfdnetError(f"{path} has several topics of one sensor: {', '.join(topics)}. Choose with --topic TOPIC.")
    sources = [bag.source(topic, closers) for topic in topics]
    sources[0].warnings += [
        f"{path} {topic} was not read: tcfdnet cannot use its {kind} messages. {ADVICE * (sensor == 'lidar')}".strip()
        for sensor in SENSED.keys() - sensors
        for topic, kind in bag.kinds.items()
        if SENSED[sensor].search(kind)
    ]
    return sources


class _Bag:
    def __init__(self, path: Path, closers: ExitStack) -> None:
        self.path = path
        self.kinds: dict[str, str] = {}
        self.counts: dict[str, int] = {}
        self._indexed: AnyReader | None = None
        try:
            self._indexed = closers.enter_context(AnyReader([path], default_typestore=get_typestore(Stores.LATEST)))
        except Exception:
            self._list_without_index()
        else:
            for connection in self._indexed.connections:
                if connection.msgcount:
                    self._note(connection.topic, connection.msgtype, connection.msgcount)

    def _note(self, topic: str, kind: str, count: int) -> None:
        self.kinds[topic], self.counts[topic] = kind, self.counts.get(topic, 0) + count

    def _list_without_index(self) -> None:
        try:
            for message in salvage(self.path):
                self._note(message.topic, message.kind, 1)
        except Exception:  # met again, and reported, when each topic is read
            if not self.kinds:
                raise

    def messages(self, topic: str) -> Iterator[Message]:
        given = 0
        if self._indexed:
            wanted = [connection for connection in self._indexed.connections if connection.topic == topic]
            with suppress(Exception):  # the index points past the damage, so go on without it
                for connection, logged, data in self._indexed.messages(wanted):
                    yield expanded(Message(topic, connection.msgtype, logged, data, not self._indexed.is2))
                    given += 1
                return
        yield from map(expanded, islice((each for each in salvage(self.path) if each.topic == topic), given, None))

    def source(self, topic: str, closers: ExitStack) -> Source:
        name, modality = f"{self.path} {topic}", modality_of(self.kinds[topic])
        assert modality

        def load(message: Message) -> np.ndarray:
            with reading(self.path, "a ROS bag"):
                return message.frame(name)

        def guarded() -> Generator[Message]:
            with reading(self.path, "a ROS bag"):
                yield from self.messages(topic)

        with reading(self.path, "a ROS bag"):
            messages = stamped(closers.enter_context(closing(guarded())))
            opening = next(messages)
            codec = opening[1].video_codec
        stored = (
            Stored(time, len(message.data), message if codec else partial(load, message))
            for time, message in chain([opening], messages)
        )
        source = Source(name, modality, Tape(stored), self.counts[topic], began=opening[0])
        if codec:
            source.decode = partial(_video, codec, name)
        return source


def _video(codec: str, name: str, stored: Iterator[Stored]) -> Iterator[Decoded]:
    import av

    from tcfdnet.io.video import decoded

    def packet(stamp: float | None, message: Message) -> av.Packet:
        with reading(Path(name), "a ROS bag"):
            made = av.Packet(message.fields().data.tobytes())
        made.pts = made.dts = round((stamp or 0) * 1e6)
        return made

    packets = (each._replace(content=packet(each.stamp, each.content)) for each in stored)
    return decoded(av.CodecContext.create(codec, "r"), packets, name, lambda ticks: ticks and ticks / 1e6)
