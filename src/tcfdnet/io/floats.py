"""`.bin` clouds: float32 and no header. KITTI has four to a point, nuScenes five, and others three to eight."""

from pathlib import Path

import numpy as np

from tcfdnet.walk.checks import refuse_too_many_points

WIDTHS = range(3, 9)
SAMPLE, FEWEST = 1024, 96  # floats


def floats_a_point(path: Path) -> int:
    """The period with which the values repeat in kind, or what the name says where they show none."""
    values = np.fromfile(path, "<f4", SAMPLE)
    named = 5 if path.name.lower().endswith(".pcd.bin") else 4
    if len(values) < FEWEST:
        return named
    with np.errstate(invalid="ignore"):
        ranks = np.searchsorted(np.sort(values), values)
    unlike = {lag: np.abs(ranks[lag:] - ranks[:-lag]).mean() for lag in range(1, WIDTHS.stop)}
    usual, best = np.median(list(unlike.values())), min(WIDTHS, key=unlike.__getitem__)
    repeating = [width for width in WIDTHS if unlike[width] < 0.7 * usual]
    # Every second point is the more alike where beams or returns alternate.
    if not repeating or (best % named == 0 and unlike[named] < usual) or unlike[named] <= 1.5 * unlike[best]:
        return named
    return next(width for width in repeating if best % width == 0 and unlike[width] <= 1.5 * unlike[best])


def read_floats(path: Path, width: int | None = None) -> np.ndarray:
    width = width or floats_a_point(path)
    count, rest = divmod(path.stat().st_size, 4 * width)
    if rest:
        raise ValueError(
            f"it seems to hold {width} float32 a point, but its size is not a multiple of {4 * width} bytes"
        )
    refuse_too_many_points(count, str(path))
    return np.fromfile(path, "<f4").reshape(-1, width)
