"""The kinds of 64x64 frame that a network can be fed."""

from enum import StrEnum

SIZE = 64


class Rendition(StrEnum):
    SILHOUETTE = "silhouette"  # the benchmarks' aligned camera mask
    DEPTH = "depth"  # the benchmarks' colour-mapped LiDAR image
    RELIEF = "relief"  # LiDAR coverage, depth and stature, the same at any range or beam count

    @property
    def channels(self) -> int:
        return 1 if self is Rendition.SILHOUETTE else 3
