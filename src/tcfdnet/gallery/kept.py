"""A walk as bytes, for galleries that keep walks so that they can move to a new model."""

import io

import numpy as np

from tcfdnet.walk import Form, Walk


def pack(walk: Walk) -> bytes:
    """An `.npz` of the frames alone. The walk's name is a file path, and is left out."""
    archive = io.BytesIO()
    np.savez_compressed(archive, *walk.frames, form=walk.form.value, fps=walk.fps)
    return archive.getvalue()


def unpack(packed: bytes) -> Walk:
    with np.load(io.BytesIO(packed)) as archive:
        frames = [archive[key] for key in archive.files if key.startswith("arr_")]
        return Walk(Form(str(archive["form"])), frames, float(archive["fps"]), "a kept walk")
