"""Any source to timed frames, and walks to and from files."""

from tcfdnet.io.clouds import read_cloud
from tcfdnet.io.stacks import write_walk
from tcfdnet.io.walks import read_walk

__all__ = ["read_cloud", "read_walk", "write_walk"]
