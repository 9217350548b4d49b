"""What a frozen tower's tokens say about who is walking, against the pixels that it was shown. No network is trained.

    python benchmarks/tower_readout.py TRIAL [TOWER]

`TRIAL` is the output of `text_trial.py --mean-frames`, and `TOWER` the one that it used. Each sensor's features are
reduced by PCA, and CCA then finds the directions in which the two sensors agree about the training people.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from sklearn.decomposition import PCA
from text_trial import PAPERS_INPUTS, TOWER, CachedTower

from tcfdnet.data.store import Entry, Store
from tcfdnet.evaluation import OVERALL, Embeddings, score
from tcfdnet.model.pretrained import load_vision_tower

COMPONENTS, DIRECTIONS = 128, 32

trial = Path(sys.argv[1])
(cache,) = trial.glob("*-tokens.safetensors")
tower = CachedTower(load_vision_tower(sys.argv[2] if len(sys.argv) > 2 else TOWER).requires_grad_(False), cache)
stores = [Store(folder) for folder in sorted((trial / "mean-frames").iterdir())]
(home,) = (store for store in stores if store.manifest.split)


def features(store: Store, entries: list[Entry], reader) -> list[np.ndarray]:
    frames = (np.stack([store.frames(entry, kind)[0] for entry in entries]) for kind in PAPERS_INPUTS)
    return [reader((torch.from_numpy(own) / 255).expand(-1, 3, -1, -1)).flatten(1).numpy() for own in frames]


for name, reader in {"tokens": tower, "pixels": torch.nn.Identity()}.items():
    training = home.select("train")
    seen, people = features(home, training, reader), np.array([entry.subject for entry in training])
    reductions = [PCA(COMPONENTS, whiten=True, random_state=0).fit(own) for own in seen]
    camera, lidar = (reduction.transform(own) for reduction, own in zip(reductions, seen, strict=True))
    # Different walks of one person, so that agreeing about the view earns nothing.
    left, _, right = np.linalg.svd(camera.T @ ((people[:, None] == people) - np.eye(len(people))) @ lidar)
    for store in stores:
        entries = store.select("test")
        labels = list(zip(*((entry.subject, entry.condition, entry.view) for entry in entries), strict=True))
        steps = zip(features(store, entries, reader), reductions, (left, right.T), strict=True)
        sensors = (
            Embeddings((pca.transform(own) @ axes[:, :DIRECTIONS])[:, None], *labels) for own, pca, axes in steps
        )
        results = score(*sensors, store.manifest.protocol, "cosine").results.values()
        print(f"{name}, {store.folder.name}: rank-1", " / ".join(f"{own[OVERALL]['rank1']:.1f}" for own in results))
