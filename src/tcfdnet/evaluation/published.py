"""Published accuracy, in percent. None of it was reproduced here."""

from dataclasses import dataclass

from tcfdnet.evaluation.protocols import OVERALL, SUSTECH1K_CONDITIONS

PAPER = "TCFDNet paper (arXiv 2605.30784)"
UNICROSSGAIT = "its authors' README"
SECOND_HAND = "second-hand, provisional"


@dataclass(frozen=True)
class Benchmark:
    title: str
    train_people: int
    test_people: int
    test_walks: int

    def is_whole(self, train_listed: int, test_listed: int, people: int, walks: int) -> bool:
        """Whether a dataset has this one's split and size. A copy may lack a little."""
        official = (train_listed, test_listed) == (self.train_people, self.test_people)
        return official and people >= 0.9 * self.test_people and walks >= 0.5 * self.test_walks


BENCHMARKS = {
    "sustech1k": Benchmark("SUSTech1K", 250, 800, 19_228),
    "freegait": Benchmark("FreeGait", 500, 695, 6_921),
    "lreid": Benchmark("LReID", 222, 100, 394),
    "casia-b": Benchmark("CASIA-B", 74, 50, 5_500),
}

NA = None
# Tables 1 and 2: rank-1 for each condition and Overall, then Overall's rank-5.
_SUSTECH1K = {
    "camera_to_lidar": {
        "CAJ": (16.4, NA, 7.5, NA, 7.4, NA, NA, 2.4, 11.3, 30.1),
        "SAAI": (22.4, NA, 14.3, NA, 14.0, NA, NA, 5.3, 23.1, 49.5),
        "LidarGait": (18.2, NA, 3.4, NA, 3.4, NA, NA, 4.7, 9.6, 28.1),
        "CL-Gait": (NA, NA, NA, NA, NA, NA, NA, NA, 55.1, 77.3),
        "CrossGait": (63.2, NA, 30.6, NA, 38.5, NA, NA, 11.8, 53.6, 77.0),
        "IDKL": (60.3, 49.8, 29.2, 48.5, 36.9, 50.7, 64.2, 9.4, 52.2, 75.2),
        "TVI-LFM": (61.0, 50.3, 30.1, 50.2, 37.5, 51.0, 66.5, 10.0, 53.0, 76.1),
        "TSKD": (52.1, 43.6, 27.9, 48.0, 32.7, 41.1, 55.6, 6.3, 42.6, 65.8),
        "SCR": (61.3, 52.9, 29.6, 53.0, 39.1, 53.7, 69.4, 10.3, 54.9, 78.1),
        "TCFDNet": (67.6, 60.8, 36.1, 55.4, 39.1, 52.8, 71.2, 11.2, 55.9, 78.1),
        "UniCrossGait": (NA, NA, NA, NA, NA, NA, NA, NA, 56.7, NA),
        "DiffCrossGait": (NA, NA, NA, NA, NA, NA, NA, NA, 58.7, NA),
    },
    "lidar_to_camera": {
        "CAJ": (15.3, NA, 6.4, NA, 13.0, NA, NA, 2.3, 12.3, 32.3),
        "SAAI": (26.5, NA, 21.9, NA, 23.2, NA, NA, 3.2, 26.1, 54.1),
        "LidarGait": (23.2, NA, 14.2, NA, 24.7, NA, NA, 2.4, 18.3, 39.6),
        "CL-Gait": (NA, NA, NA, NA, NA, NA, NA, NA, 53.3, 75.6),
        "CrossGait": (62.2, NA, 35.4, NA, 57.8, NA, NA, 10.3, 56.4, 79.8),
        "IDKL": (59.6, 52.3, 31.0, 49.5, 55.2, 56.1, 65.3, 7.9, 54.8, 77.1),
        "TVI-LFM": (60.4, 53.0, 32.7, 51.6, 56.4, 55.8, 69.2, 9.1, 55.7, 78.5),
        "TSKD": (50.1, 41.3, 27.7, 42.8, 45.9, 46.2, 52.5, 7.8, 47.2, 68.1),
        "SCR": (61.6, 54.1, 35.8, 52.0, 58.1, 55.9, 72.6, 10.2, 57.7, 79.5),
        "TCFDNet": (70.9, 64.8, 36.7, 59.1, 63.3, 64.3, 78.7, 11.1, 61.7, 82.5),
        "UniCrossGait": (NA, NA, NA, NA, NA, NA, NA, NA, 59.7, NA),
        "DiffCrossGait": (NA, NA, NA, NA, NA, NA, NA, NA, 63.8, NA),
    },
}
# Table 3: rank-1 and rank-5. DiffCrossGait's 61.5 is left out, since its direction is not stated.
_FREEGAIT = {
    "camera_to_lidar": {
        "HMRNet": (23.5, 55.7),
        "CrossGait": (29.6, 60.8),
        "IDKL": (36.7, 67.4),
        "TVI-LFM": (38.9, 69.1),
        "TSKD": (25.1, 57.9),
        "SCR": (40.1, 72.0),
        "TCFDNet": (52.1, 85.3),
        "UniCrossGait": (49.2, NA),
    },
    "lidar_to_camera": {
        "HMRNet": (25.1, 57.0),
        "CrossGait": (32.3, 65.9),
        "IDKL": (39.5, 70.3),
        "TVI-LFM": (41.0, 71.8),
        "TSKD": (26.7, 60.8),
        "SCR": (43.3, 75.9),
        "TCFDNet": (57.9, 87.2),
        "UniCrossGait": (56.6, NA),
    },
}
_TABLES: dict[str, dict] = {
    "sustech1k": _SUSTECH1K,
    "freegait": _FREEGAIT,
    "lreid": {"lidar_to_lidar": {"ReID3D": (94.0, NA, NA)}},
    "casia-b": {"camera_to_camera": {"GaitGL": (97.4, 94.5, 83.8), "GaitBase": (97.6, 94.0, 77.4)}},
}
_SOURCES = {"UniCrossGait": UNICROSSGAIT, "DiffCrossGait": SECOND_HAND, "ReID3D": "its paper (arXiv 2312.03033)"}
_SOURCES |= dict.fromkeys(("GaitGL", "GaitBase"), "OpenGait's model zoo")


def published_columns(protocol: str) -> list[tuple[str, str]]:
    """The condition and metric of each column of the published table."""
    if protocol == "lreid":
        return [(OVERALL, metric) for metric in ("rank1", "rank3", "mAP")]
    if protocol == "casia-b":
        return [(condition, "rank1") for condition in ("NM", "BG", "CL")]
    conditions = SUSTECH1K_CONDITIONS if protocol == "sustech1k" else [OVERALL]
    return [*((condition, "rank1") for condition in conditions), (OVERALL, "rank5")]


def published_rows(protocol: str) -> dict[str, list[dict]]:
    """For each direction, rows of `method`, `source` and `results[condition][metric]`."""
    tables = _TABLES[protocol]
    rows: dict[str, list[dict]] = {direction: [] for direction in tables}
    for direction, table in tables.items():
        for method, values in table.items():
            results: dict[str, dict[str, float]] = {}
            for (condition, metric), value in zip(published_columns(protocol), values, strict=True):
                if value is not None:
                    results.setdefault(condition, {})[metric] = value
            rows[direction].append({"method": method, "source": _SOURCES.get(method, PAPER), "results": results})
    return rows
