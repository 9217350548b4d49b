"""SUSTech1K, pickled (sixteen files a walk) or raw (a folder of frames for each kind)."""

import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import cv2
import numpy as np

from tcfdnet.data.layouts.base import Layout, Reading, children
from tcfdnet.errors import TcfdnetError
from tcfdnet.io import read_cloud
from tcfdnet.io.images import read_image
from tcfdnet.io.pickles import read_released_walk
from tcfdnet.limits import MAX_FRAMES
from tcfdnet.preprocess import SIZE
from tcfdnet.walk import Form, Modality, Walk
from tcfdnet.walk.masks import grey_levels

SCAN_FPS = 10.0
SCAN_DELAY_NS = 50_000_000  # from a scan's time stamp to its middle
MAX_GAP_NS = 20_000_000

_PICKLE_ENDINGS = {
    Modality.CAMERA: ("-Camera-Sils_aligned.pkl",),
    Modality.LIDAR: ("-LiDAR-PCDs.pkl", "-LiDAR-PCDs_depths.pkl"),
}
_RAW_FOLDERS = {Modality.CAMERA: ("Sils_aligned",), Modality.LIDAR: ("PCDs", "PCDs_depths")}


class Sustech1k(Layout):
    name = "sustech1k"
    expected = (
        "<id>/<type>/<view>/ holding *-Camera-Sils_aligned.pkl with *-LiDAR-PCDs.pkl or "
        "*-LiDAR-PCDs_depths.pkl; or the folders PCDs, RGB_raw and Sils_aligned"
    )

    def files(self, folder: Path, modality: Modality) -> list[Path]:
        paths = children(folder)
        if pickles := [path for path in paths if path.suffix == ".pkl"]:
            synchronised = [path for path in pickles if "-sync-" in path.name]
            return [path for path in synchronised or pickles if path.name.endswith(_PICKLE_ENDINGS[modality])]
        return [path for path in paths if path.name in _RAW_FOLDERS[modality]]

    def read(self, files: list[Path], modality: Modality, reading: Reading) -> list[Walk]:
        if files[0].suffix != ".pkl":
            return [_read_raw(folder, modality, reading) for folder in files]
        walks = [reading.read(read_released_walk, path, modality) for path in files]
        if len({walk.form for walk in walks}) < len(walks):
            raise TcfdnetError(f"{' and '.join(map(str, files))} hold the same kind of frames. Keep one.")
        # Sils_aligned is aligned at whatever size it was pickled.
        return [_aligned(walk) if walk.form is Form.MASKS else walk for walk in walks]


def synchronise(scan_times: list[int], image_times: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the scans that have an image close in time, and of those images. Times are in ns."""
    middles = np.array(scan_times) + SCAN_DELAY_NS
    times, positions = np.unique(image_times, return_index=True)
    after = np.searchsorted(times, middles).clip(max=len(times) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(abs(middles - times[before]) <= abs(times[after] - middles), before, after)
    kept = abs(times[nearest] - middles) <= MAX_GAP_NS
    return np.flatnonzero(kept), positions[nearest[kept]]


def _read_raw(folder: Path, modality: Modality, reading: Reading) -> Walk:
    scans, images = _frames_in(folder.with_name("PCDs")), _frames_in(folder.with_name("RGB_raw"))
    scan_positions, image_positions = synchronise(list(map(_time, scans)), list(map(_time, images)))
    if len(scan_positions) == 0:
        raise TcfdnetError(f"{folder.parent} has no scan with a camera image within 20 ms of it.")
    timed, positions = (images, image_positions) if modality is Modality.CAMERA else (scans, scan_positions)
    paths = _frames_in(folder)
    if len(paths) != len(timed):
        raise TcfdnetError(
            f"{folder} has {len(paths):,} frames and {timed[0].parent.name} has {len(timed):,}, "
            "so their times are unknown."
        )
    kept, fps = [paths[position] for position in positions], reading.fps(modality) or SCAN_FPS
    if folder.name == "PCDs":
        return Walk(Form.CLOUDS, [reading.coordinates.standardise(read_cloud(path)) for path in kept], fps, str(folder))
    form = Form.SILHOUETTES if modality is Modality.CAMERA else Form.DEPTH_IMAGES
    return Walk(form, [_resized(_read_image(path, form)) for path in kept], fps, str(folder))


def _frames_in(folder: Path) -> list[Path]:
    """In plain order of name, which is time order; natural order would misplace fractions of a second."""
    paths = [path for path in children(folder) if path.suffix.lower() in (".pcd", ".png", ".jpg")]
    if not 0 < len(paths) <= MAX_FRAMES:
        raise TcfdnetError(f"{folder} has {len(paths):,} frames; a walk has 1 to {MAX_FRAMES:,}.")
    return paths


def _time(path: Path) -> int:
    """Ten digits of seconds and their fraction: scans put a dot between them, and images do not."""
    if not (stamp := re.fullmatch(r"([0-8][0-9]{9})\.?([0-9]*)", path.stem)):
        raise TcfdnetError(f"{path} is not named by its time, so it cannot be synchronised.")
    return int(Decimal(f"{stamp[1]}.{stamp[2]}").scaleb(9))


def _read_image(path: Path, form: Form) -> np.ndarray:
    image = read_image(path)
    if form is Form.SILHOUETTES:
        return grey_levels(image, str(path))
    if image.ndim != 3:
        raise TcfdnetError(f"{path} is grey, but a depth image has three colours.")
    return image[..., :3]


def _aligned(walk: Walk) -> Walk:
    return replace(walk, form=Form.SILHOUETTES, frames=[_resized(frame) for frame in walk.frames])


def _resized(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
