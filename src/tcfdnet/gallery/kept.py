"""A walk as bytes, for galleries that keep walks so that they can move to a new model."""

import io
from itertools import chain
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from tcfdnet.walk import Form, Walk
from tcfdnet.walk.cutouts import Masks, Placement


def pack(walk: Walk) -> bytes:
    """An `.npz` of the frames and what was measured. The walk's name is a file path, and is left out."""
    facts: dict[str, Any] = {"form": walk.form.value, "fps": walk.fps, "times": walk.times, "stature": walk.stature}
    if isinstance(walk.frames, Masks) and walk.frames.cut_from:
        facts |= walk.frames.cut_from._asdict()
    frames = ((f"arr_{number}", frame) for number, frame in enumerate(walk.frames))
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:  # `np.savez` would need every full-size mask at once
        for key, value in chain(facts.items(), frames):
            if value is not None:
                with archive.open(f"{key}.npy", "w") as file:
                    np.save(file, value)
    return packed.getvalue()


def unpack(packed: bytes) -> Walk:
    from tcfdnet.walk.masks import cut_out

    with np.load(io.BytesIO(packed)) as archive:
        form, stature = Form(str(archive["form"])), float(archive["stature"]) if "stature" in archive else None
        arrays = (archive[key] for key in archive.files if key.startswith("arr_"))
        placement = Placement(archive["boxes"], tuple(archive["picture"].tolist())) if "boxes" in archive else None
        frames = Masks(list(map(cut_out, arrays)), placement) if form is Form.MASKS else list(arrays)
        return Walk(form, frames, float(archive["fps"]), "a kept walk", archive.get("times"), stature)
