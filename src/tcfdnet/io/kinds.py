"""Which reader a path needs."""

import os
from pathlib import Path

from tcfdnet.io.clouds import READERS
from tcfdnet.io.images import IMAGE_SUFFIXES
from tcfdnet.walk.checks import MIN_FRAMES

ROS2_ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
BAG_ENDINGS = (".bag", ".bag.active", *ROS2_ENDINGS)
PCAP_SUFFIXES = {".pcap", ".pcapng"}
ARRAY_SUFFIXES = {".npz", ".npy", ".pkl"}
FRAME_SUFFIXES = IMAGE_SUFFIXES | READERS.keys()


def is_bag_file(path: Path) -> bool:
    return path.name.lower().endswith(BAG_ENDINGS) and path.name[0] != "."


def is_bag(path: Path) -> bool:
    """A ROS 1 file, or ROS 2's files alone or in their folder, with or without its `metadata.yaml`."""
    if not path.is_dir():
        return is_bag_file(path)
    names = [name.lower() for name in os.listdir(path) if name[0] != "."]  # noqa: PTH208, as this may be long
    if not any(name.endswith(ROS2_ENDINGS) for name in names):
        return False
    return "metadata.yaml" in names or sum(name.endswith(tuple(FRAME_SUFFIXES)) for name in names) < MIN_FRAMES


def is_whole_file(path: Path) -> bool:
    """Whether a file holds a walk or a recording, and not one frame or something else."""
    if path.suffix.lower() in ARRAY_SUFFIXES | PCAP_SUFFIXES or is_bag_file(path):
        return True
    if not path.is_file() or path.suffix.lower() in FRAME_SUFFIXES - {".gif"}:
        return False
    from tcfdnet.io.video import is_video

    return is_video(path)
