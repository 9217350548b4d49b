"""The kinds of 64x64 frame that a network can be fed."""

from enum import StrEnum

SIZE = 64


class Rendition(StrEnum):
    SILHOUETTE = "silhouette"  # the benchmarks' aligned camera mask
    DEPTH = "depth"  # the benchmarks' colour-mapped LiDAR image
    RELIEF = "relief"  # LiDAR coverage and depth, the same at any range or beam count

    @property
    def channels(self) -> int:
        return {Rendition.SILHOUETTE: 1, Rendition.DEPTH: 3, Rendition.RELIEF: 2}[self]
