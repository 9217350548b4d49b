"""The messages before the damage in a bag. rosbags needs the index at a bag's end, which a crash loses."""

import io
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from natsort import natsorted
from rosbags.rosbag1.reader import Header, RecordType, decompressors
from rosbags.rosbag2.storage_mcap import decompress

MAX_RECORD_BYTES = 2**30
MCAP_FOOTER, MCAP_SCHEMA, MCAP_CHANNEL, MCAP_MESSAGE, MCAP_CHUNK = 2, 3, 4, 5, 6


class Message(NamedTuple):
    topic: str
    kind: str
    nanoseconds: int
    data: bytes


def salvage(bag: Path) -> Iterator[Message]:
    """Messages in the order stored. Whatever a parser makes of the damage is raised when it is reached."""
    for path in natsorted(bag.iterdir()) if bag.is_dir() else [bag]:
        if path.suffix.lower() == ".db3":
            yield from _sqlite_rows(path)
        elif path.suffix.lower() in (".bag", ".mcap"):
            with path.open("rb") as file:
                if file.read(8).startswith(b"\x89MCAP"):
                    yield from _mcap_records(file, {}, {})
                else:
                    file.seek(len(b"#ROSBAG V2.0\n"))
                    yield from _ros1_records(file, {})


def _whole(file: BinaryIO, length_format: str) -> bytes:
    (length,) = struct.unpack(length_format, file.read(struct.calcsize(length_format)))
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
            chunk = decompressors[header.get_string("compression")](_whole(file, "<I"))
            yield from _ros1_records(io.BytesIO(chunk), channels)
        elif operation == RecordType.CONNECTION:
            kind = Header.read(file).get_string("type").replace("/", "/msg/")
            channels[header.get_uint32("conn")] = header.get_string("topic"), kind
        elif operation == RecordType.MSGDATA:
            yield Message(*channels[header.get_uint32("conn")], header.get_time("time"), _whole(file, "<I"))
        else:
            _whole(file, "<I")


def _mcap_records(file: BinaryIO, kinds: dict[int, str], channels: dict[int, tuple[str, str]]) -> Iterator[Message]:
    while (operation := file.read(1)) and operation[0] != MCAP_FOOTER:
        if operation[0] == MCAP_CHUNK:
            size, checksum = struct.unpack("<24xQI", file.read(36))
            if compression := _whole(file, "<I").decode():
                chunk = decompress(_whole(file, "<Q"), compression, min(size, MAX_RECORD_BYTES), checksum)
                yield from _mcap_records(io.BytesIO(chunk), kinds, channels)
            else:
                file.seek(8, io.SEEK_CUR)  # likewise in line
            continue
        record = io.BytesIO(_whole(file, "<Q"))
        if operation[0] == MCAP_SCHEMA:
            (schema,) = struct.unpack("<H", record.read(2))
            kinds[schema] = _whole(record, "<I").decode()
        elif operation[0] == MCAP_CHANNEL:
            channel, schema = struct.unpack("<HH", record.read(4))
            channels[channel] = _whole(record, "<I").decode(), kinds.get(schema, "")
        elif operation[0] == MCAP_MESSAGE:
            channel, nanoseconds = struct.unpack("<H4xQ8x", record.read(22))
            yield Message(*channels[channel], nanoseconds, record.read())


def _sqlite_rows(path: Path) -> Iterator[Message]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # accepts a file shorter than its header says
        rows = database.execute(
            "SELECT name, type, timestamp, data FROM messages CROSS JOIN topics ON topics.id = topic_id"
        )
        yield from map(Message._make, rows)
