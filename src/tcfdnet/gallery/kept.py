"""A walk as bytes, for galleries that keep walks so that they can move to a new model."""

import io

import numpy as np

from tcfdnet.walk import Form, Walk


def pack(walk: Walk) -> bytes:
    """An `.npz` of the frames and what was measured. The walk's name is a file path, and is left out."""
    archive = io.BytesIO()
    measured = {key: value for key in ("times", "stature") if (value := getattr(walk, key)) is not None}
    np.savez_compressed(archive, *walk.frames, form=walk.form.value, fps=walk.fps, **measured)
    return archive.getvalue()


def unpack(packed: bytes) -> Walk:
    with np.load(io.BytesIO(packed)) as archive:
        frames = [archive[key] for key in archive.files if key.startswith("arr_")]
        stature = float(archive["stature"]) if "stature" in archive else None
        form, fps = Form(str(archive["form"])), float(archive["fps"])
        return Walk(form, frames, fps, "a kept walk", archive.get("times"), stature)
