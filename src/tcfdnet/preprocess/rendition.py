"""The kinds of 64x64 frame that a network can be fed."""

from enum import StrEnum

SIZE = 64


class Rendition(StrEnum):
    SILHOUETTE = "silhouette"  # the benchmarks' aligned camera mask
    DEPTH = "depth"  # the benchmarks' colour-mapped LiDAR image
    RELIEF = "relief"  # LiDAR coverage, depth and stature, the same at any range or beam count
    # Portraits: one frame stands for up to a few seconds, and its last channel holds `Measures`.
    OUTLINES = "outlines"  # a camera's masks, averaged by the phase of the step
    GATHERED = "gathered"  # a LiDAR's points in the walker's own frame, from the side and the front

    @classmethod
    def portrait_for(cls, sensor: str) -> "Rendition":
        return cls.OUTLINES if sensor == "camera" else cls.GATHERED

    @property
    def channels(self) -> int:
        return {"silhouette": 1, "outlines": 8, "gathered": 11}.get(self, 3)

    @property
    def is_portrait(self) -> bool:
        return self in (Rendition.OUTLINES, Rendition.GATHERED)

    @property
    def is_camera(self) -> bool:
        return self in (Rendition.SILHOUETTE, Rendition.OUTLINES)
