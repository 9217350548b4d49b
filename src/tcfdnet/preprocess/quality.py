"""Whether a portrait shows one upright person walking, and how much of them. It does not depend on any model.

Two small networks judge it, one for each sensor. `python -m tcfdnet.training.judge` trains them on simulated walks.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from tcfdnet.preprocess.portrait import LOWEST, Measures
from tcfdnet.preprocess.rendition import Rendition

WEIGHTS = Path(__file__).with_name("judges.safetensors")
LAYERS = 3
# What a portrait may show, and why it cannot be used.
FAULTS = {
    "walker": None,
    "still": "nothing in it walks",
    "other": "it does not show a person, or only fragments of one",
    "inverted": "its walker is upside down",
    "several": "it shows two people as one",
}
LEAST_BELIEF = 0.12  # in a walker; real ones are less tidy than simulated ones, and are given the benefit of the doubt
AS_GOOD_AS_WHOLE = 0.9


@dataclass(frozen=True)
class Quality:
    fault: str | None
    whole: float  # the overlap of what was seen with the body from crown to sole; an umbrella lowers it too


def judge(portraits: np.ndarray) -> Quality:
    """`portraits` are one walk's. It is usable if any of them is."""
    rendition = Rendition.OUTLINES if portraits.shape[1] == Rendition.OUTLINES.channels else Rendition.GATHERED
    values = features(portraits)
    for layer in range(LAYERS):
        weight, bias = (_weights()[f"{rendition}.{layer}.{name}"] for name in ("weight", "bias"))
        values = (np.maximum(values, 0) if layer else values) @ weight.T + bias
    beliefs = np.exp(values[:, :-1] - values[:, :-1].max(axis=1, keepdims=True))
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    if beliefs[:, 0].max() < LEAST_BELIEF:
        return Quality(list(FAULTS.values())[int(beliefs.sum(axis=0).argmax())], 0)
    whole = float(np.average(values[:, -1], weights=beliefs[:, 0]))
    return Quality(None, 1 if whole >= AS_GOOD_AS_WHOLE else round(max(whole, 0.1), 2))


def features(portraits: np.ndarray) -> np.ndarray:
    """Coarse pictures of the body and of its motion, folded about the middle, and some measures."""
    camera = portraits.shape[1] == Rendition.OUTLINES.channels
    motion = 3 * portraits[:, -5:-1].std(axis=1, keepdims=True, dtype=np.float32)
    pictures = np.concatenate([portraits[:, :3] if camera else 2.0 * portraits[:, [0, 3, 5]], motion], axis=1)
    coarse = pictures.reshape(-1, 4, 16, 4, 16, 4).mean(axis=(3, 5))
    known = ("regularity", "seconds") if camera else Measures._fields[1:]
    measures = portraits[:, -1, : len(LOWEST), 0] * np.isin(Measures._fields, known) * 4.0
    folded = (coarse + coarse[..., ::-1])[..., :8].reshape(len(portraits), -1) / 2
    widths = 4 * pictures[:, [0, 1]].mean(axis=3).reshape(len(portraits), -1)  # every row's, since a cut is one row
    return (np.concatenate([folded, widths, measures], axis=1) / 255).astype(np.float32)


@cache
def _weights() -> dict[str, np.ndarray]:
    return {name: values.astype(np.float32) for name, values in load_file(WEIGHTS).items()}
