"""A trained model's view of the training walks, for a smaller one to learn from."""

import numpy as np
import torch
from torch import Tensor

from tcfdnet.data.sampler import Sampler, sides_of
from tcfdnet.inference import Recognizer


def teacher_embeddings(teacher: Recognizer, sampler: Sampler) -> Tensor:
    """(2, walks, parts, dim), side by side. Made once, so a step costs the same whatever the teacher's size."""
    table = np.zeros((2, len(sampler.entries), *teacher.shape), np.float32)
    for side, modality in enumerate(sides_of(sampler.recipe.model)):
        rows = np.flatnonzero(sampler.has[side])
        table[side, rows] = teacher.embed_packed(sampler.store, [sampler.entries[row] for row in rows], modality)
    return torch.from_numpy(table)
