"""Files to arrays."""

from tcfdnet.io.clouds import read_cloud
from tcfdnet.io.walks import read_walk, write_walk

__all__ = ["read_cloud", "read_walk", "write_walk"]
