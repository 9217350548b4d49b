"""People in the scans of a fixed LiDAR."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from tcfdnet.extract.detection import Detection, Flaw, Moment
from tcfdnet.extract.ground import THICKNESS, find_ground
from tcfdnet.extract.pacing import OPENING_S, Unrest, opening, paced
from tcfdnet.io.source import Source
from tcfdnet.walk.clouds import TALLEST
from tcfdnet.walk.coordinates import Coordinates, xyz_of

# In metres.
VOXEL = np.array([0.1, 0.1, 0.08], np.float32)
REACH = 200
GAP = 0.3  # between two people; upright gaps count for less, as beams are far apart
STATURE = 1.7
STATURE_TOLERANCE = 0.3
WIDEST_CHEST = 0.9
SHOE = 0.15
MIN_POINTS = 12

SAMPLES, SPAN_S = 25, 30  # of the scans gone by, from which the static scene is learnt
FEWEST_SAMPLES = 8

_CELLS = 8192  # along each axis, enough for REACH
_BESIDE = np.array([x * _CELLS**2 + y * _CELLS for x in (-1, 0, 1) for y in (-1, 0, 1)])


class StaticScene:
    """The ground, and the voxels that are filled in most scans. People pass through theirs too quickly."""

    def __init__(self, samples: list[np.ndarray], name: str) -> None:
        self.ground = find_ground(samples, name)
        self.levelling = self.ground.levelling() if self.ground else np.eye(3, dtype=np.float32)
        filled = [_distinct(_voxels(self._off_ground(scan, self.heights(scan)))) for scan in samples]
        # Range noise and the beams' jitter spill into the voxels alongside.
        solid = _widened(_common(filled, 0.5))
        # Far or glancing surfaces are hit more sparsely than the voxels, but always somewhere close.
        sparse = _common([_widened(voxels[~_among(voxels, solid)]) for voxels in filled], 0.8)
        self.static = _distinct(np.concatenate([solid, _widened(sparse)]))

    def heights(self, scan: np.ndarray) -> np.ndarray:
        """Over the ground. Where none was found, every point counts as a person's height above it."""
        return self.ground.heights(scan) if self.ground else np.full(len(scan), STATURE)

    def _off_ground(self, scan: np.ndarray, heights: np.ndarray) -> np.ndarray:
        return scan.compress((np.abs(heights) > THICKNESS) & (heights < 3 * TALLEST), axis=0) @ self.levelling

    def on_ground(self, scan: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The levelled points that were taken for ground, and their heights over it."""
        low = np.abs(heights) <= THICKNESS
        return scan.compress(low, axis=0) @ self.levelling, heights[low]

    def moving(self, scan: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """The levelled points that belong to nothing static."""
        points = self._off_ground(scan, heights)
        return points[~_among(_voxels(points), self.static)]


def _distinct(voxels: np.ndarray) -> np.ndarray:
    """As `np.unique`, which hashes integers at several times the cost of this sort."""
    voxels = np.sort(voxels, axis=None)
    return voxels[np.diff(voxels, prepend=-1) != 0]


def _widened(voxels: np.ndarray) -> np.ndarray:
    return _distinct(voxels[:, None] + _BESIDE)


def _common(scans: list[np.ndarray], share: float) -> np.ndarray:
    voxels, counts = np.unique(np.concatenate(scans), return_counts=True)
    return voxels[counts > share * len(scans)]


def _among(voxels: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    if len(ordered) == 0:
        return np.zeros(len(voxels), bool)
    return ordered.take(np.searchsorted(ordered, voxels), mode="clip") == voxels


def _voxels(points: np.ndarray) -> np.ndarray:
    x, y, z = ((points[:, axis].clip(-REACH, REACH) / VOXEL[axis] + _CELLS / 2).astype(np.int64) for axis in range(3))
    return (x * _CELLS + y) * _CELLS + z


def detect_in_scans(source: Source, coordinates: Coordinates) -> Iterator[Moment]:
    def prepare(scan: np.ndarray) -> np.ndarray:
        return coordinates.standardise(xyz_of(scan, source.name))

    scenes, unrest = _Scenes([prepare(scan) for scan in opening(source, SAMPLES)], source.name), Unrest()
    for number, time, scan, cut in paced(source, lambda load: prepare(load())):
        detections = _detect(scan, scenes.current or scenes.begun_with(scan))
        unrest.note(time, detections is None)
        yield Moment(number, time, detections or [], cut, blind=detections is None)
        scenes.learn(scan, time, fits=detections is not None)
    unrest.report(source, "walls and buildings move between scans, so the LiDAR seems to move. It must stand still.")


class _Scenes:
    """Keeps the static scene up to date from the scans gone by."""

    def __init__(self, first: list[np.ndarray], name: str) -> None:
        self._name, self._samples = name, deque(first, maxlen=SAMPLES)
        self.current = StaticScene(first, name) if first else None
        self._misfits: list[np.ndarray] = []
        self._began, self._sampled, self._fresh = 0.0, OPENING_S, 0

    def begun_with(self, scan: np.ndarray) -> StaticScene:
        self.current = StaticScene([scan], self._name)
        return self.current

    def learn(self, scan: np.ndarray, time: float, fits: bool) -> None:
        self._misfits = [] if fits else [*self._misfits, scan]
        if len(self._misfits) == FEWEST_SAMPLES:  # the sensor was nudged, so all that came before is of no use
            self._samples, self._misfits = deque(self._misfits, maxlen=SAMPLES), []
            self._began, self._sampled, self._fresh = time, time, SAMPLES
        elif time - self._sampled > min(time - self._began, SPAN_S) / SAMPLES:
            self._samples.append(scan)
            self._sampled, self._fresh = time, self._fresh + 1
        if self._fresh >= SAMPLES // 2:
            self.current, self._fresh = StaticScene(list(self._samples), self._name), 0


def _detect(scan: np.ndarray, scene: StaticScene) -> list[Detection] | None:
    heights = scene.heights(scan)
    ground = scene.on_ground(scan, heights)
    detections = [_describe(_with_feet(cluster, *ground)) for cluster in _clusters(scene.moving(scan, heights))]
    structures = sum(len(found.data) for found in detections if np.ptp(found.box, axis=0).max() > 4)
    return None if structures > 0.15 * len(scan) else detections


def _clusters(points: np.ndarray) -> list[np.ndarray]:
    if len(points) < MIN_POINTS:
        return []
    squashed = points * np.array([1, 1, 0.3], np.float32)
    _, firsts, voxel_of, _ = np.unique_all(_voxels(squashed))
    pairs = KDTree(squashed[firsts]).query_pairs(GAP, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(firsts), len(firsts)))
    labels = connected_components(links, directed=False)[1][voxel_of]
    clusters = (points[labels == label] for label in np.flatnonzero(np.bincount(labels) >= MIN_POINTS))
    return [cluster for cluster in clusters if np.ptp(cluster[:, 2]) > 0.4]


def _with_feet(body: np.ndarray, ground: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Give back the shoes that went with the ground, or everyone would seem shorter than they are."""
    ankles = body[body[:, 2] < body[:, 2].min() + SHOE, :2]
    x, y = ankles.mean(axis=0)
    around = (np.abs(ground[:, 0] - x) < 1) & (np.abs(ground[:, 1] - y) < 1)
    if not around.any():
        return body
    ground, heights = ground[around], heights[around]
    lowest, level = np.quantile(heights, [0.1, 0.4])
    raised = ground[heights > level + max(3 * (level - lowest), 0.01)]
    return np.concatenate([body, raised[KDTree(ankles).query(raised[:, :2])[0] < SHOE]])


def _describe(points: np.ndarray) -> Detection:
    low, high, centre = points.min(axis=0), points.max(axis=0), points[:, :2].mean(axis=0)
    height = float(high[2] - low[2])
    chest = points[np.abs(points[:, 2] - low[2] - 0.75 * height) < 0.07 * height, :2]
    flaw = None
    if height > TALLEST or np.hypot(*(high - low)[:2]) > 1.8:
        flaw = Flaw.MISSHAPEN
    elif height < 0.7:
        flaw = Flaw.CUT_OFF
    return Detection(
        data=points,
        centre=centre.astype(float),
        box=np.array([low[:2], high[:2]]),
        stature=STATURE,
        height=height,
        height_error=0.1,
        bulk=len(points) * float(centre @ centre) / height**2,
        look=np.array([high[2] / STATURE_TOLERANCE]),
        flaw=flaw,
        upright=flaw is not Flaw.MISSHAPEN,
        plural=len(chest) > 0 and np.hypot(*np.ptp(chest, axis=0)) > WIDEST_CHEST,
    )
