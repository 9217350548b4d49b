"""What a gallery keeps of a walk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.preprocess import Rendition, render
from tcfdnet.preprocess.portrait import measures_of
from tcfdnet.preprocess.quality import Quality, judge
from tcfdnet.survey.learned import Measured, Survey
from tcfdnet.walk import Form, Modality, Walk

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

SAMPLED_FRAMES = 9
# Under the first, a walk is refused. Under the second, it is coarse.
DETAIL = {Modality.CAMERA: (20, 44, "pixels tall"), Modality.LIDAR: (10, 50, "points a scan")}


@dataclass(frozen=True)
class Template:
    embedding: np.ndarray  # (parts, dim)
    modality: Modality
    detail: float | None = None  # pixels tall, or distinct points a scan
    whole: float | None = None  # 1 for a whole body; less if part is missing, or under an umbrella
    fault: str | None = None  # why it cannot be used at all
    sensor: str | None = None  # by name
    survey: int | None = None  # the number of the sensor's survey by which it was measured
    stature: float | None = None  # in metres, like the three below; a camera's are to the scale of its survey
    stature_error: float | None = None
    pace: float | None = None  # a second
    stride: float | None = None
    oddness: Sequence[float] = ()  # how it differs from the survey's passers; not stored with an enrolled walk

    def to_bytes(self) -> bytes:
        fields = vars(self) | {"embedding": self.embedding.astype("<f4").tobytes(), "shape": self.embedding.shape}
        return msgspec.msgpack.encode(fields)

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Template":
        fields = msgspec.msgpack.decode(packed)
        embedding = np.frombuffer(fields.pop("embedding"), "<f4").reshape(fields.pop("shape"))
        return cls(embedding, Modality(fields.pop("modality")), **fields)

    @property
    def defect(self) -> str | None:
        """What would make it resemble anyone else's walk with the same defect."""
        _, fine, unit = DETAIL[self.modality]
        if self.whole is not None and self.whole < 1:
            return "shows only part of a body, or an umbrella"
        return f"is only {self.detail:.0f} {unit}" if self.detail is not None and self.detail < fine else None


def templates(
    model: "Recognizer",
    walks: Sequence[Walk],
    surveys: Sequence[tuple[int | None, Survey]] | None = None,
    *,
    leniently: bool = False,
) -> list[Template]:
    """Measure, embed and judge each walk, by its survey and that one's number.

    `leniently` leaves out a walk that the model refuses.
    """
    unembedded: list[Template] = []

    def rendered() -> Iterator[tuple[np.ndarray, Modality, float]]:
        for walk, (number, survey) in zip(walks, surveys or [(None, Survey())] * len(walks), strict=True):
            measured = survey.measure(walk)
            try:
                frames = model.frames_of(measured.walk)
            except TcfdnetError:
                if leniently:
                    continue
                raise
            described = _described(measured, frames if model.config.portraits else None, _detail(walk))
            unembedded.append(replace(described, sensor=walk.sensor, survey=number))
            yield frames, walk.modality, walk.fps

    embeddings = model.embed_rendered(rendered())
    return [replace(walk, embedding=embedding) for walk, embedding in zip(unembedded, embeddings, strict=True)]


def _described(measured: Measured, portraits: np.ndarray | None, detail: float | None) -> Template:
    """All but the embedding."""
    walk, stature, error, pace, oddness = measured
    if walk.form is Form.DEPTH_IMAGES:  # they allow no portrait
        return judged(np.empty(0), walk.modality, None, detail)
    if portraits is None:
        portraits = render(walk, Rendition.portrait_for(walk.modality))
    template = judged(np.empty(0), walk.modality, judge(portraits), detail)
    if template.fault or (template.whole or 1) < 1:  # part of a body has no stature
        return template
    stride = pace and pace * float(np.median([measures_of(portrait).stride_s for portrait in portraits]))
    return replace(template, stature=stature, stature_error=error, pace=pace, stride=stride, oddness=oddness)


def judged(embedding: np.ndarray, modality: Modality, quality: Quality | None, detail: float | None = None) -> Template:
    least, _, unit = DETAIL[modality]
    if detail is not None and detail < least:
        return Template(embedding, modality, detail, None, f"it is only {detail:.0f} {unit}, and {least} are needed")
    if quality is None:
        return Template(embedding, modality, detail)
    return Template(embedding, modality, detail, quality.whole, quality.fault)


def _detail(walk: Walk) -> float | None:
    """Unknown for a benchmark's frames, which come already resized."""
    if walk.form not in (Form.MASKS, Form.CLOUDS):
        return None
    frames = (walk.frames[index] for index in np.linspace(0, len(walk) - 1, SAMPLED_FRAMES).round().astype(int))
    if walk.form is Form.CLOUDS:
        sizes = [len(np.unique(frame @ (1, np.e, np.pi))) for frame in frames]
    else:
        sizes = [int(frame.any(axis=1).sum()) for frame in frames]
    return float(np.median([size for size in sizes if size] or 0))
