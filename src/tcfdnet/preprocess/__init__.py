"""A walk to 64x64 network input. Packing, evaluation and identification all come through `render`."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from tcfdnet.config import ModelConfig
from tcfdnet.errors import TcfdnetError
from tcfdnet.preprocess.clips import rendition_for
from tcfdnet.preprocess.gathered import gathered_portraits
from tcfdnet.preprocess.outlines import outline_portraits
from tcfdnet.preprocess.rendition import SIZE, Rendition
from tcfdnet.preprocess.silhouette import align_silhouette
from tcfdnet.walk import Form, Modality, Walk
from tcfdnet.walk.checks import MIN_FRAMES

if TYPE_CHECKING:
    from tcfdnet.preprocess.depth import depth_image

__all__ = ["SIZE", "Rendition", "align_silhouette", "depth_image", "network_input", "picture", "pictures_of", "render"]

MIN_SECONDS = 0.6  # half a stride
MIN_POINTS = 8
SCANS_AT_ONCE = 600  # a relief draws on its neighbours; a minute of them bounds the memory


def __getattr__(name: str) -> Any:
    """Projecting clouds needs Numba, whose import a camera walk need not wait for."""
    if name != "depth_image":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tcfdnet.preprocess.depth import depth_image

    return depth_image


def network_input(config: ModelConfig, walk: Walk) -> np.ndarray:
    """What a network is shown of `walk`, unless it is too short."""
    if not isinstance(walk, Walk):
        raise TcfdnetError("A walk must come from read_walk, Walk.from_masks or Walk.from_points.")
    if not config.reads(walk.modality):
        raise TcfdnetError(
            f"{walk.name} is a {walk.modality} walk, but this model learned from {config.sensors} walks alone."
        )
    rendition = rendition_for(config, walk.modality)
    frames = render(walk, rendition)
    needed = max(MIN_FRAMES, round(MIN_SECONDS * walk.fps))
    shown = len(list(islice(filter(np.any, walk.frames), needed))) if rendition.is_portrait else len(frames)
    if shown < needed:
        raise TcfdnetError(
            f"{walk.name} is too short: a person shows in {shown} of its {len(walk)} frames, and "
            f"{needed} are needed at {walk.fps:g} frames a second. If that rate is wrong, set it with --fps."
        )
    return frames


def render(walk: Walk, rendition: Rendition) -> np.ndarray:
    """The walk's frames as uint8 (T, channels, 64, 64), without the blank ones."""
    images = _render(walk, rendition)
    if not rendition.is_portrait:
        images = (image.reshape(SIZE, SIZE, -1).transpose(2, 0, 1) for image in images)
    frames = np.fromiter(images, np.dtype((np.uint8, (rendition.channels, SIZE, SIZE))))
    if len(frames) == 0:
        raise TcfdnetError(f"{walk.name} is blank: none of its {len(walk)} frames shows a person.")
    return frames


def _render(walk: Walk, rendition: Rendition) -> Iterator[np.ndarray]:
    match walk.form, rendition:
        case Form.MASKS, Rendition.SILHOUETTE:
            return (aligned for mask in walk.frames if (aligned := align_silhouette(mask)) is not None)
        case (Form.SILHOUETTES, Rendition.SILHOUETTE) | (Form.DEPTH_IMAGES, Rendition.DEPTH):
            return (frame for frame in walk.frames if frame.any())
        case Form.MASKS | Form.SILHOUETTES, Rendition.OUTLINES:
            return outline_portraits(walk.frames, walk.elapsed, walk.stature)
        case Form.CLOUDS, Rendition.GATHERED:
            return gathered_portraits(walk.frames, walk.elapsed)
        case Form.CLOUDS, Rendition.DEPTH | Rendition.RELIEF:
            from tcfdnet.preprocess.depth import depth_image, face_canvas, far_to_near
            from tcfdnet.preprocess.relief import relief_images

            clouds = (face_canvas(cloud) for cloud in walk.frames if len(cloud) >= MIN_POINTS)
            if rendition is Rendition.DEPTH:
                return (depth_image(far_to_near(cloud)) for cloud in clouds)
            stretches = iter(lambda: list(islice(clouds, SCANS_AT_ONCE)), [])
            return (image for stretch in stretches for image in relief_images(stretch, walk.fps))
    raise TcfdnetError(
        f"{walk.name} holds {walk.form}, but this model needs the point clouds themselves "
        "(in SUSTech1K, the LiDAR-PCDs file)."
    )


def picture(frames: np.ndarray) -> np.ndarray:
    """Rendered frames as RGB (T, 64, 64, 3), for people to look at. A portrait gives each of its pictures."""
    if frames.shape[1] > 3:
        frames = frames[:, :-1].reshape(-1, 1, SIZE, SIZE)
    return np.ascontiguousarray(np.broadcast_to(frames.transpose(0, 2, 3, 1), (len(frames), SIZE, SIZE, 3)))


def pictures_of(walk: Walk) -> np.ndarray:
    """Likewise for a walk, in the rendition that the benchmarks use for its sensor."""
    return picture(render(walk, Rendition.SILHOUETTE if walk.modality is Modality.CAMERA else Rendition.DEPTH))
