"""A bag's messages without its index or its metadata, which a crash loses and a copy leaves behind."""

import io
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import zstandard
from mcap import records
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader, breakup_chunk
from natsort import natsorted
from rosbags.rosbag1.reader import Header, RecordType, decompressors

from tcfdnet.io.kinds import is_bag_file
from tcfdnet.io.messages import Message

MAX_RECORD_BYTES = 2**30
ROS1_MAGIC, MCAP_MAGIC, ZSTD_MAGIC = b"#ROSBAG V2.0\n", b"\x89MCAP", b"\x28\xb5\x2f\xfd"
PLAIN_CHUNK_HEADER = 49  # bytes of an MCAP chunk that is not compressed, before its records


def salvage(bag: Path) -> Iterator[Message]:
    """Messages in the order stored. Whatever a parser makes of any damage is raised when it is reached."""
    for path in natsorted(filter(is_bag_file, bag.iterdir())) if bag.is_dir() else [bag]:
        with path.open("rb") as file:
            magic = file.read(len(ROS1_MAGIC))
            if magic == ROS1_MAGIC:
                closed = Header.read(file).get_uint64("index_pos") in range(1, path.stat().st_size + 1)
                _whole(file)
                yield from _ros1_records(file, {})
                if not closed:
                    raise EOFError
            elif magic.startswith(MCAP_MAGIC):
                yield from _mcap_messages(file)
            elif magic.startswith(ZSTD_MAGIC):
                with tempfile.TemporaryDirectory(prefix="tcfdnet-") as folder:
                    file.seek(0)
                    with Path(folder, "bag").open("wb") as plain:
                        zstandard.ZstdDecompressor().copy_stream(file, plain)
                    yield from salvage(Path(plain.name))
            else:
                yield from _sqlite_rows(path)


def expanded(message: Message) -> Message:
    """ROS 2 may compress each message, and says so only in the metadata."""
    if message.ros1 or message.data[:4] != ZSTD_MAGIC:
        return message
    if zstandard.frame_content_size(message.data) > MAX_RECORD_BYTES:
        raise ValueError("a message expands to more than 1 GiB")
    return message._replace(data=zstandard.decompress(message.data, MAX_RECORD_BYTES))


def _whole(file: BinaryIO) -> bytes:
    (length,) = struct.unpack("<I", file.read(4))
    if length > MAX_RECORD_BYTES or len(data := file.read(length)) < length:
        raise EOFError
    return data


def _ros1_records(file: BinaryIO, channels: dict[int, tuple[str, str]]) -> Iterator[Message]:
    while file.read(1):
        file.seek(-1, io.SEEK_CUR)
        header = Header.read(file)
        operation = header.get_uint8("op")
        if operation == RecordType.CHUNK and header.get_string("compression") == "none":
            file.seek(4, io.SEEK_CUR)  # its records follow in line, so even a chunk that was cut gives some
        elif operation == RecordType.CHUNK:
            chunk = decompressors[header.get_string("compression")](_whole(file))
            yield from _ros1_records(io.BytesIO(chunk), channels)
        elif operation == RecordType.CONNECTION:
            kind = Header.read(file).get_string("type").replace("/", "/msg/")
            channels[header.get_uint32("conn")] = header.get_string("topic"), kind
        elif operation == RecordType.MSGDATA:
            yield Message(*channels[header.get_uint32("conn")], header.get_time("time"), _whole(file), True)
        else:
            _whole(file)


class _Exact:
    """A file that fails where it ends early. mcap would take part of a message for the whole."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, length: int) -> bytes:
        if length > MAX_RECORD_BYTES or len(data := self._file.read(length)) < length:
            raise EOFError
        return data


def _mcap_messages(file: BinaryIO) -> Iterator[Message]:
    kinds, channels = {}, {}
    for record in _mcap_records(file):
        if isinstance(record, records.Schema):
            kinds[record.id] = record.name if "/msg/" in record.name else record.name.replace("/", "/msg/")
        elif isinstance(record, records.Channel):
            channels[record.id] = record
        elif isinstance(record, records.Message):
            channel = channels[record.channel_id]
            ros1 = channel.message_encoding == "ros1"
            yield Message(channel.topic, kinds.get(channel.schema_id, ""), record.log_time, record.data, ros1)


def _mcap_records(file: BinaryIO) -> Iterator[records.McapRecord]:
    exact: Any = _Exact(file)
    start = file.seek(0)
    try:
        for record in StreamReader(exact, emit_chunks=True).records:
            start = file.tell()
            if isinstance(record, records.Chunk) and record.uncompressed_size > MAX_RECORD_BYTES:
                raise ValueError("a chunk expands to more than 1 GiB")
            yield from breakup_chunk(record) if isinstance(record, records.Chunk) else [record]
    except EOFError:
        file.seek(start)
        header = file.read(PLAIN_CHUNK_HEADER)
        if header[:1] == bytes([Opcode.CHUNK]) and header[-12:-8] == bytes(4):  # its first records are whole
            yield from StreamReader(exact, skip_magic=True).records
        raise


def _sqlite_rows(path: Path) -> Iterator[Message]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # accepts a file shorter than its header says
        rows = database.execute(
            "SELECT name, type, timestamp, data FROM messages CROSS JOIN topics ON topics.id = topic_id"
        )
        yield from (Message(topic, kind, logged, data, ros1=False) for topic, kind, logged, data in rows)
