"""People in any picture: a hub detector draws boxes, and Segment Anything 2 fills them."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from tcfdnet.errors import TcfdnetError, needs_extra
from tcfdnet.extract.bodies import SMALLEST_THING, describe
from tcfdnet.extract.camera import as_rgb
from tcfdnet.extract.detection import Detection, Flaw, Moment
from tcfdnet.extract.pacing import paced
from tcfdnet.io.source import Source

CONFIDENCE = 0.6
SAME_PERSON = 0.7  # of the smaller mask inside the larger


class LearnedSegmenter:
    def __init__(self, detector: str, masker: str, device: str) -> None:
        with needs_extra("segmenter", "The learned segmenter"):
            import timm  # noqa: F401
            import torchvision  # noqa: F401
            from transformers import AutoImageProcessor, AutoModelForObjectDetection, Sam2Model, Sam2Processor

        self.device = device
        # Safetensors only, and no code from the hub: loading a model runs nothing of its author's.
        inert: dict[str, Any] = {"trust_remote_code": False}
        try:
            self._for_detector = AutoImageProcessor.from_pretrained(detector, **inert)
            self._detector = AutoModelForObjectDetection.from_pretrained(detector, use_safetensors=True, **inert)
            self._for_masker = Sam2Processor.from_pretrained(masker, **inert)
            self._masker = Sam2Model.from_pretrained(masker, use_safetensors=True, **inert)
        except (OSError, ValueError) as error:
            raise TcfdnetError(
                f"Cannot load {detector} and {masker}: {str(error).splitlines()[0]} "
                "Without a network, give folders to --detector and --masker."
            ) from error
        for model in self._detector, self._masker:
            model.to(device).eval().requires_grad_(False)
        self._people = [label for label, name in self._detector.config.id2label.items() if name.lower() == "person"]
        if not self._people:
            raise TcfdnetError(f"{detector} has no class named person. Choose another --detector.")

    def boxes(self, frame: np.ndarray, **resizing: Any) -> list[list[float]]:
        """Left, top, right and bottom of each person in an RGB picture."""
        inputs = self._for_detector(images=frame, return_tensors="pt", **resizing).to(self.device)
        (found,) = self._for_detector.post_process_object_detection(
            self._detector(**inputs), threshold=CONFIDENCE, target_sizes=[frame.shape[:2]]
        )
        return [
            box.tolist() for box, label in zip(found["boxes"], found["labels"], strict=True) if label in self._people
        ]

    def masks(self, frame: np.ndarray, boxes: list[list[float]]) -> list[np.ndarray]:
        """One bool mask for each box."""
        if not boxes:
            return []
        inputs = self._for_masker(images=frame, input_boxes=[boxes], return_tensors="pt").to(self.device)
        logits = self._masker(**inputs, multimask_output=False).pred_masks.cpu()
        return list(self._for_masker.post_process_masks(logits, inputs["original_sizes"])[0][:, 0].numpy())

    def __call__(self, source: Source) -> Iterator[Moment]:
        for frame in paced(source, lambda load: load()):
            picture = as_rgb(frame.data, source.name).copy()  # PyTorch wants it writable
            yield Moment(
                frame.number, frame.time, describe_masks(self.masks(picture, self.boxes(picture)), picture), frame.cut
            )


def describe_masks(masks: list[np.ndarray], frame: np.ndarray) -> list[Detection]:
    distinct: list[np.ndarray] = []
    for mask in sorted(masks, key=np.count_nonzero, reverse=True):
        new = all(np.count_nonzero(mask & other) < SAME_PERSON * np.count_nonzero(mask) for other in distinct)
        if new and np.count_nonzero(mask.any(axis=1)) >= SMALLEST_THING:
            distinct.append(mask)
    detections = []
    for mask in distinct:
        body = mask * np.uint8(255)
        detection = describe(body, frame)
        around = cv2.dilate(body, np.ones((5, 5), np.uint8))
        if any(around[other].any() for other in distinct if other is not mask):
            detection.flaw = Flaw.OVERLAPPED
        left, top, width, height = cv2.boundingRect(detection.data)
        legs = detection.data[top + height // 2 :, left - 4 : left + width + 4]
        detection.pose = cv2.resize(legs, (12, 12), interpolation=cv2.INTER_AREA) / 255
        detections.append(detection)
    return detections
