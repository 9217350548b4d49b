"""Distil a vision tower into a ViT small enough to ship and to train with on a CPU."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tcfdnet.data.store import Store
from tcfdnet.files import refuse_existing
from tcfdnet.model.pretrained import load_vision_tower, save_distilled
from tcfdnet.model.tower import TowerShape, VisionTower
from tcfdnet.progress import with_progress
from tcfdnet.text import load_dictionary
from tcfdnet.walk import Modality

WIDTH, BATCH = 48, 128


def distil_tower(teacher_name: str, store: Store, out: Path, images: int, steps: int, seed: int = 0) -> float:
    """Write the student to `out`, and return its tokens' mean cosine to their targets on held-out images.

    The targets are the teacher's tokens, less each position's mean, in their leading principal directions.
    """
    refuse_existing(out)
    torch.manual_seed(seed)
    teacher = load_vision_tower(teacher_name).eval()
    inputs = _sample_images(store, images, np.random.default_rng(seed))
    with torch.no_grad():
        tokens = torch.cat([teacher(batch) for batch in with_progress(inputs.split(64), "Teacher")])
    tokens -= tokens.mean(dim=0)
    targets = tokens @ torch.pca_lowrank(tokens.flatten(0, 1), q=min(WIDTH, tokens.shape[2]), niter=4)[2]
    targets /= targets.std()

    shape = TowerShape(WIDTH, 2, 3, 2 * WIDTH, teacher.shape.patch, targets.shape[2], False, "gelu", 1e-5)
    student, held_out = VisionTower(shape), max(images // 20, 1)
    optimizer = torch.optim.AdamW(student.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=steps + 1)
    for _ in with_progress(range(steps), "Student"):
        rows = torch.randint(held_out, images, (BATCH,))
        optimizer.zero_grad()
        F.mse_loss(student(inputs[rows]), targets[rows]).backward()
        optimizer.step()
        schedule.step()
    dictionary = load_dictionary()
    save_distilled(out, student, teacher_name, [text for modality in Modality for text in dictionary.texts(modality)])
    return F.cosine_similarity(student(inputs[:held_out]), targets[:held_out], dim=2).mean().item()


def _sample_images(store: Store, count: int, rng: np.random.Generator) -> Tensor:
    """What a tower is shown under any recipe: single frames and mean frames, of every rendition."""
    entries, images = store.select("train"), []
    for _ in range(count):
        entry = entries[rng.integers(len(entries))]
        frames = store.frames(entry, list(entry.spans)[rng.integers(len(entry.spans))])
        image = frames.mean(axis=0) if rng.random() < 0.5 else frames[rng.integers(len(frames))]
        images.append(torch.from_numpy(image[:3] / 255).float().expand(3, -1, -1))
    return torch.stack(images)
