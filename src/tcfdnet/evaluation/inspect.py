"""Say what was read from a walk, a dataset or a model, and show what the network sees."""

from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from tcfdnet.bundle import CARD, SHIPPED, Bundle, is_bundle, load_bundle, network_of
from tcfdnet.data.clips import covering_clips, rendition_for
from tcfdnet.data.layouts import find_dataset
from tcfdnet.data.store import Store, has_modality, is_store
from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation.probing import linear_probe, variance_share
from tcfdnet.files import refuse_existing
from tcfdnet.inference.folder import model_folder, read_model
from tcfdnet.io import read_walk
from tcfdnet.model.base import Features
from tcfdnet.model.parts import horizontal_pyramid_pooling
from tcfdnet.preprocess import picture, render
from tcfdnet.walk import Form, Modality, Walk

PROBED_PEOPLE, SHOWN_WALKS = 100, 4
PICTURE_SUFFIXES = (".png", ".pdf", ".svg")


def inspect(
    path: Path, model: Path | None = None, *, out: Path | None = None, probe: bool = False, **reading: Any
) -> dict[str, Any]:
    """Describe `path`, and draw it to `out`. `reading` holds `read_walk`'s options."""
    if out:
        refuse_existing(out)
        if out.suffix.lower() not in PICTURE_SUFFIXES:
            raise TcfdnetError(f"The picture's name must end in one of {', '.join(PICTURE_SUFFIXES)}.")
    if probe and not is_store(path):
        raise TcfdnetError(f"--probe needs a packed dataset, and {path} is not one. See tcfdnet prepare.")
    path = path if path.exists() else model_folder(path)
    if is_bundle(path):
        if out:
            raise TcfdnetError("A model alone gives no picture. Inspect a walk, with --model.")
        return _describe_model(path)
    if is_store(path):
        return _describe_store(Store(path), model or SHIPPED, out, probe)
    if any(folder.is_dir() for folder in path.glob("[!.]*/*/*")):
        return _describe_unpacked(path, out)
    return _describe_walk(read_walk(path, **reading), load_bundle(model or SHIPPED), out)


def _describe_model(folder: Path) -> dict[str, Any]:
    model = read_model(folder)
    if model.config.own_code:  # building the network would run it
        counts = {"stored_values": sum(weight.size for weight in model.weights.values())}
    else:
        weights = list(network_of(model).parameters())
        counts = {
            "trained_parameters": sum(weight.numel() for weight in weights if weight.requires_grad),
            "frozen_parameters": sum(weight.numel() for weight in weights if not weight.requires_grad),
        }
    return {
        "kind": "model",
        "fingerprint": model.fingerprint,
        **counts,
        "settings": msgspec.to_builtins(model.config),
        "card": (folder / CARD).read_text("utf-8", errors="replace") if (folder / CARD).exists() else None,
    }


def _counts(walks: list[Any]) -> dict[str, Any]:
    return {
        "kind": "dataset",
        "people": len({walk.subject for walk in walks}),
        "walks": len(walks),
        "conditions": dict(sorted(Counter(walk.condition for walk in walks).items())),
        "views": dict(sorted(Counter(walk.view for walk in walks).items())),
    }


def _describe_unpacked(root: Path, out: Path | None) -> dict[str, Any]:
    dataset = find_dataset(root)
    if out:
        raise TcfdnetError(f"{root} is not packed. For a picture, inspect one of its walks, or pack it with prepare.")
    facts = {"layout": dataset.layout.name, "simulated": dataset.manifest.simulated, "problems": dataset.problems}
    return _counts(dataset.places) | facts


def _describe_store(store: Store, model: Path, out: Path | None, probe: bool) -> dict[str, Any]:
    split = store.manifest.split
    facts = _counts(store.entries) | {
        "layout": "packed",
        "protocol": store.manifest.protocol,
        "simulated": store.manifest.simulated,
        "sensors": {m.value: sum(has_modality(entry, m) for entry in store.entries) for m in Modality},
        "split": split and {"train": len(split.train), "test": len(split.test)},
    }
    if out:
        _draw(
            out,
            {
                f"{entry.subject}/{entry.condition}/{entry.view} {kind}": store.frames(entry, kind)
                for entry in store.entries[:SHOWN_WALKS]
                for kind in entry.spans
            },
        )
    return facts | ({"linear_probes": _probe(store, load_bundle(model))} if probe else {})


def _describe_walk(walk: Walk, bundle: Bundle, out: Path | None) -> dict[str, Any]:
    frames = render(walk, rendition_for(bundle.network.config, walk.modality))
    features = _features(bundle, frames, walk.fps, walk.modality)
    facts: dict[str, Any] = {
        "kind": "walk",
        "modality": walk.modality.value,
        "form": walk.form.value,
        "frames": len(walk),
        "usable_frames": len(frames),
        "fps": walk.fps,
        "seconds": round(walk.seconds, 2),
    }
    if walk.form is Form.CLOUDS:
        clouds = [cloud for cloud in walk.frames if len(cloud)]
        facts["points_per_scan"] = int(np.median([len(cloud) for cloud in clouds]))
        facts["range_m"] = round(float(np.median([np.hypot(*cloud.mean(0)[:2]) for cloud in clouds])), 1)
        facts["height_m"] = round(float(np.median([np.ptp(cloud[:, 2]) for cloud in clouds])), 2)
    if features.chosen is not None:
        texts = bundle.network.blueprint.texts[walk.modality]
        facts["texts"] = [texts[row] for row in features.chosen[0].tolist()]
    if out:
        weights, shared, specific = features.spatial_weights, features.shared, features.specific
        maps = {
            "Spatial weights (Eq. 10)": None if weights is None else weights[0, 0],
            "Shared, length (Eq. 23)": None if shared is None else shared[0].norm(dim=0),
            "Specific, length (Eq. 18)": None if specific is None else specific[0].norm(dim=0),
        }
        shown = {title: values.numpy() for title, values in maps.items() if values is not None}
        _draw(out, {f"{walk.modality} frames": frames}, shown, facts.get("texts", []))
    return facts


def _draw(out: Path, walks: dict[str, np.ndarray], *more: Any) -> None:
    from tcfdnet.reports.inspect import draw_inspection

    draw_inspection(out, {title: picture(frames) for title, frames in walks.items()}, *more)


@torch.inference_mode()
def _features(bundle: Bundle, frames: np.ndarray, fps: float, modality: Modality) -> Features:
    """The network's inner features for the walk's middle clip."""
    clips = covering_clips(bundle.network.config, len(frames), fps)
    return bundle.network({modality: torch.from_numpy(frames[clips[len(clips) // 2]])[None]})


def _probe(store: Store, bundle: Bundle) -> dict[str, dict[str, float]]:
    """How well a linear classifier reads the sensor and the person from each kind of feature, in percent."""
    config, entries = bundle.network.config, store.select("test")
    if config.network or not config.tfd:
        raise TcfdnetError("This model has no TFD block, so it has no specific features to probe.")
    kinds = {modality: rendition_for(config, modality) for modality in Modality}
    people = set(sorted({entry.subject for entry in entries})[:PROBED_PEOPLE])
    rows: dict[str, list[np.ndarray]] = {"shared": [], "specific": []}
    labels = []
    for walk, entry in enumerate(entries):
        if entry.subject in people and set(kinds.values()) <= entry.spans.keys():
            for modality, kind in kinds.items():
                features = _features(bundle, store.frames(entry, kind), entry.spans[kind].fps, modality)
                for name, pooled in rows.items():
                    pooled.append(horizontal_pyramid_pooling(getattr(features, name), config.parts).numpy().ravel())
                labels.append((modality.value, entry.subject, walk))
    if not labels:
        raise TcfdnetError(f"{store.folder} has no test walks with the frames that this model needs from both sensors.")
    sensor, person, walks = map(np.array, zip(*labels, strict=True))
    results = {
        name: {
            "modality": linear_probe(np.array(pooled), sensor, walks),
            "modality_share": variance_share(np.array(pooled), sensor),
            "identity": linear_probe(np.array(pooled), person, walks),
        }
        for name, pooled in rows.items()
    }
    return results | {"chance": {"modality": 50.0, "identity": round(100 / len(set(person)), 1)}}
