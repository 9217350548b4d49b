"""What a gallery keeps of a walk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.walk import Form, Modality, Walk
from tcfdnet.walk.checks import spread_sample

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

# Below these, different people start to look alike to a model, and no one is named without calibration.
LEAST_DETAIL = {Modality.CAMERA: (48, "pixels tall"), Modality.LIDAR: (200, "points a scan")}


@dataclass(frozen=True)
class Template:
    embedding: np.ndarray  # (parts, dim)
    modality: Modality
    detail: float | None = None  # how well the sensor saw the person, in the units of LEAST_DETAIL


def templates(model: "Recognizer", walks: Sequence[Walk]) -> list[Template]:
    pairs = zip(model.embed(walks), walks, strict=True)
    return [Template(embedding, walk.modality, _detail(walk)) for embedding, walk in pairs]


def _detail(walk: Walk) -> float | None:
    """Unknown for a benchmark's frames, which come already resized."""
    if walk.form not in (Form.MASKS, Form.CLOUDS):
        return None
    frames = spread_sample(walk.frames, 15)
    sizes = [len(frame) if walk.form is Form.CLOUDS else frame.any(axis=1).sum() for frame in frames]
    return float(np.median([size for size in sizes if size] or 0))


def lacks_detail(template: Template) -> str | None:
    """Says how, if the walk was too coarse to tell people apart."""
    least, unit = LEAST_DETAIL[template.modality]
    if template.detail is not None and template.detail < least:
        return f"{template.detail:.0f} {unit}, where {least} are needed"
    return None
