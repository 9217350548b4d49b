"""Draws pipeline.png, by taking one simulated person through the product: python docs/pipeline.py"""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import tcfdnet
from tcfdnet.preprocess import pictures_of
from tcfdnet.simulate import Population, Rig, simulate_walk
from tcfdnet.simulate.recordings import Actor, SceneCamera, SceneLidar, save_scans, save_video
from tcfdnet.workflows.walks import walks_in

STEPS = {
    "1. Recording": "Video, or a LiDAR's scans",
    "2. Walk": "One person, cut out of each frame",
    "3. Portrait": "Up to 3 seconds, summed up",
    "4. Embedding": "The model's numbers for it",
    "5. Search": "Distance to each enrolled person",
}
NAMES = [f"Walker {number}" for number in range(1, 7)]

rng, people, model = np.random.default_rng(1), Population(7), tcfdnet.load()
actor = Actor.walking(people.person(0), 80, (6, 0), np.arange(50) / 10, rng)
frames, scans = list(SceneCamera(960, 540).film([actor], 50, rng)), list(SceneLidar(128, 1600).scan([actor], 50, rng))
with tempfile.TemporaryDirectory() as folder:
    recordings = save_video(frames, Path(folder, "door.mp4"), 10), save_scans(scans, Path(folder, "scans"))
    walks = [next(iter(walks_in(path))).walk for path in recordings]
others = [simulate_walk(people.person(n), "00-nm", "090", rng, Rig(seconds=3))[1] for n in range(1, len(NAMES))]
vectors = model.embed([*walks, *others])

figure = Figure((13, 3.9), layout="constrained")
grid = figure.add_gridspec(2, 5, width_ratios=[1.25, 1.3, 1.3, 0.9, 1.2], wspace=0.12)
cells = [[figure.add_subplot(grid[row, column], xticks=[], yticks=[]) for column in range(4)] for row in range(2)]
cells[0][0].imshow(frames[25][..., ::-1])
x, y, z = scans[25][(scans[25][:, 0] > 1) & (np.abs(scans[25][:, 1]) < 0.5 * scans[25][:, 0]), :3].T
cells[1][0].scatter(-y / x, z / x, c=np.log(x), s=0.4, cmap="turbo", linewidths=0)
cells[1][0].set(aspect="equal", ylim=(-0.36, 0.2), xlim=(-0.5, 0.5))
for row, walk, vector, sensor in zip(cells, walks, vectors, ("Camera", "LiDAR"), strict=False):
    row[0].set_ylabel(sensor, size=13, weight="bold")
    row[1].imshow(np.hstack(list(pictures_of(walk)[len(walk) // 2 :][:8:2, :, 12:52])))
    row[2].imshow(np.hstack(list(model.frames_of(walk)[0, [0, 3, -3, -2], :, 12:52])), cmap="gray")
    row[3].imshow(vector.ravel()[:96].reshape(8, 12), cmap="RdBu", vmin=-0.25, vmax=0.25)
    for cell in row:
        cell.annotate("", (1.02, 0.5), (17, 0), "axes fraction", "offset points", {"arrowstyle": "<-", "lw": 1.5})
search = figure.add_subplot(grid[:, 4])
distances = model.distance(vectors[:1], vectors[1:])[0]
search.barh(NAMES, distances, color=np.where(distances == distances.min(), "#17693a", "#b8c0cc"))
search.invert_yaxis()
search.spines[["top", "right"]].set_visible(False)
search.set_xlabel("The LiDAR walk enrolled Walker 1.\nThe camera's walk is the probe.")
for axes, (title, meaning) in zip([*cells[0], search], STEPS.items(), strict=True):
    axes.set_title(f"{title}\n{meaning}", size=10.5)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=90, bbox_inches="tight")
