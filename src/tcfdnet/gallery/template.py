"""What a gallery keeps of a walk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tcfdnet.walk import Form, Modality, Walk
from tcfdnet.walk.checks import spread_sample

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer


@dataclass(frozen=True)
class Template:
    embedding: np.ndarray  # (parts, dim)
    modality: Modality
    detail: float | None = None  # pixels tall, or points a scan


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
