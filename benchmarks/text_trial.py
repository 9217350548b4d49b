"""The fair trial of text guidance: Table 4, its controls and the disentangling losses, with a real vision tower.

    python benchmarks/text_trial.py benchmark trial --test avatars --device cuda

Each row is what `tcfdnet ablate` would train. Here a seed's rows learn side by side from the same batches, so the
frozen tower, which is most of the work, sees each image once. Each seed leaves `seedN.json` in the output folder, and
is not run again. See docs/trial.md.
"""

import argparse
import hashlib
import json
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from tcfdnet.bundle import Bundle
from tcfdnet.config import Recipe, load_recipe
from tcfdnet.data.clips import covering_clips, rendition_for
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Entry, Packable, Recorded, Store, is_store, write_manifest, write_shard
from tcfdnet.evaluation import CROSS_MODAL, OVERALL, Embeddings, score
from tcfdnet.evaluation.probing import linear_probe, variance_share
from tcfdnet.inference import Recognizer
from tcfdnet.model.base import Features
from tcfdnet.model.build import build_network
from tcfdnet.model.inputs import encode_inputs
from tcfdnet.model.own import trust_parts_of
from tcfdnet.model.parts import horizontal_pyramid_pooling
from tcfdnet.model.pretrained import load_vision_tower, save_distilled
from tcfdnet.model.tower import VisionTower
from tcfdnet.preprocess import Rendition
from tcfdnet.reports.tables import direction_title, spread_table, to_text
from tcfdnet.text import load_dictionary
from tcfdnet.training.fabric import start_fabric
from tcfdnet.training.learner import Learner
from tcfdnet.training.objective import Objective
from tcfdnet.training.studies import STUDIES
from tcfdnet.walk import Modality

ROWS = STUDIES["table4"].rows | STUDIES["controls"].rows
ROWS |= {
    "Eqs. 25-26 a hundred times as strong": ("loss.ortho=10", "loss.hsic=10"),
    "Eq. 26 across sensors, weight 10": ("loss.hsic=0", "loss.own=sensor_losses:JointHsic", "loss.own_weight=10"),
    "An adversary, weight 1": ("loss.own=sensor_losses:Adversary",),
}
TOWER = "google/siglip-base-patch16-224"
PROBED_WALKS = 400
PAPERS_INPUTS = Rendition.SILHOUETTE, Rendition.DEPTH


class SharedTokens(nn.Module):
    """Takes each network's tower's place, and answers with what the one real tower last saw."""

    tokens: Tensor | None = None

    def forward(self, _: Tensor) -> Tensor | None:
        return self.tokens

    def hold(self, tokens: Tensor) -> None:
        # In place, since a replayed step reads the same memory each time.
        same = self.tokens is not None and self.tokens.shape == tokens.shape
        self.tokens = self.tokens.copy_(tokens) if same else tokens


class CachedTower(nn.Module):
    """Computes each image's tokens once. That pays where few images differ, as with `--mean-frames`."""

    def __init__(self, tower: VisionTower, path: Path) -> None:
        super().__init__()
        self.tower, self.shape, self.path = tower, tower.shape, path
        self.known = load_file(path) if path.exists() else {}

    def forward(self, images: Tensor) -> Tensor:
        keys = [hashlib.sha256(image.cpu().numpy().tobytes()).hexdigest() for image in images]
        if new := {key: row for row, key in enumerate(keys) if key not in self.known}:
            tokens = torch.cat([self.tower(batch) for batch in images[list(new.values())].split(64)])
            self.known |= {key: own.cpu().clone() for key, own in zip(new, tokens, strict=True)}
        return torch.stack([self.known[key] for key in keys]).to(images.device)


def mean_frames_of(data: Path, out: Path) -> Path:
    """The same set, with each walk's mean frame in place of its frames."""
    store, folder = Store(data), out / "mean-frames" / data.name

    def summed_up(entry: Entry) -> Packable:
        means = {kind: store.frames(entry, kind).mean(axis=0, keepdims=True) for kind in PAPERS_INPUTS}
        frames = {kind: (mean.round().astype(np.uint8), 10.0) for kind, mean in means.items()}
        return Packable(Recorded(entry.subject, entry.condition, entry.view), frames)

    if not is_store(folder):
        write_shard(folder, "means", map(summed_up, store.entries))
        write_manifest(folder, msgspec.structs.replace(store.manifest, shards=["means"]))
    return folder


class Rows:
    """One network for each row. It is also an engine, which gives their embeddings end to end."""

    clips_per_batch = 512

    def __init__(self, recipes: dict[str, Recipe], tower: VisionTower | CachedTower, people: int, device: str) -> None:
        self.whole = recipes["Whole model"]
        self.fabric = start_fabric(self.whole.train, device)
        self.tower, self.shared = tower.to(self.fabric.device).eval(), SharedTokens()
        hollow = VisionTower(msgspec.structs.replace(tower.shape, layers=0, hidden=1))
        self.learners = {}
        for name, recipe in recipes.items():
            trust_parts_of(recipe)
            torch.manual_seed(recipe.train.seed)
            network = build_network(recipe.model, hollow)
            network.tower = self.shared
            self.learners[name] = Learner(Objective(network, recipe.loss, torch.zeros(people, 0)), recipe, self.fabric)
        self.networks = {name: learner.objective.network for name, learner in self.learners.items()}

    @torch.no_grad()
    def look_at(self, clips: dict[Modality, Tensor]) -> None:
        with self.fabric.autocast():
            self.shared.hold(self.tower(encode_inputs(clips, self.whole.model, None).whole))

    def train(self, sampler: Sampler) -> dict[str, dict[str, float]]:
        """Returns each row's last losses. On a GPU the rows' steps overlap, each in a stream of its own."""
        on_gpu, last = self.fabric.device.type == "cuda", {}
        streams = [torch.cuda.Stream() if on_gpu else None for _ in self.learners]
        for batch in sampler.read_ahead(range(self.whole.train.steps)):
            inputs = self.learners["Whole model"].inputs_of(batch)
            self.look_at(inputs[0])
            for (name, learner), stream in zip(self.learners.items(), streams, strict=True):
                if on_gpu:
                    stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(stream):
                    last[name] = learner.learn(*inputs)
            for stream in filter(None, streams):
                torch.cuda.current_stream().wait_stream(stream)
        for network in self.networks.values():
            network.eval()
        return {name: {key: term.item() for key, term in terms.items()} for name, terms in last.items()}

    @torch.no_grad()
    def features(self, clips: np.ndarray, modality: Modality, blank_tower: bool = False) -> dict[str, Features]:
        shown = {modality: torch.from_numpy(clips).to(self.fabric.device)}
        self.look_at({modality: shown[modality] * (not blank_tower)})
        with self.fabric.autocast():
            return {name: network(shown) for name, network in self.networks.items()}

    def __call__(self, clips: np.ndarray, modality: Modality) -> np.ndarray:
        return torch.cat([own.embeddings for own in self.features(clips, modality).values()], dim=1).cpu().numpy()


def rank1(rows: Rows, store: Store) -> dict[str, dict[str, float]]:
    model, entries = Recognizer(Bundle(rows.networks["Whole model"]), rows), store.select("test")
    model.shape = (len(rows.networks) * model.shape[0], model.shape[1])
    labels = [np.array([getattr(entry, key) for entry in entries]) for key in ("subject", "condition", "view")]
    sensors = [np.split(model.embed_packed(store, entries, modality), len(rows.networks), 1) for modality in Modality]
    found = {}
    for name, *vectors in zip(rows.networks, *sensors, strict=True):
        results = score(*(Embeddings(own, *labels) for own in vectors), store.manifest.protocol).results
        found[name] = {f"{store.folder.name}: {direction_title(d)}": results[d][OVERALL]["rank1"] for d in CROSS_MODAL}
    return found


def probes(rows: Rows, store: Store) -> dict[str, dict[str, float]]:
    """What the shared features say of the sensor, and how much the embeddings owe to the tower."""
    config, entries, seen, blanked = rows.whole.model, store.select("test"), [], []
    entries = [entries[row] for row in np.random.default_rng(0).permutation(len(entries))[:PROBED_WALKS]]
    for modality in Modality:
        walks = (store.rendered(entry, rendition_for(config, modality)) for entry in entries)
        clips = np.stack([frames[covering_clips(config, len(frames), fps)[0]] for frames, fps in walks])
        seen.append(rows.features(clips, modality))
        blanked.append(rows.features(clips, modality, blank_tower=True))
    sensors, numbers, found = np.repeat([0, 1], len(entries)), np.tile(np.arange(len(entries)), 2), {}
    for name in rows.networks:
        shared = torch.cat([own[name].shared for own in seen]).float()
        strips = horizontal_pyramid_pooling(shared, config.parts).flatten(1).cpu().numpy()
        usual, blind = (torch.cat([own[name].embeddings for own in way]).flatten(1) for way in (seen, blanked))
        found[name] = {
            "Sensor read": linear_probe(strips, sensors, numbers),
            "Sensor's share": variance_share(strips, sensors),
            "Cosine with the tower blanked": 100 * torch.cosine_similarity(usual, blind).mean().item(),
        }
    return found


def frozen_tower(source: str, out: Path) -> str:
    """One file with the vision tower and the dictionary's features, so that the text tower runs once."""
    if source == "tiny" or source.endswith(".safetensors"):
        return source
    if not (path := out / f"{Path(source).name}.safetensors").exists():
        texts = [text for modality in Modality for text in load_dictionary().texts(modality)]
        save_distilled(path, load_vision_tower(source), source, texts)
    return str(path)


def run_seed(options: argparse.Namespace, seed: int) -> dict:
    tower, store = frozen_tower(options.tower, options.out), Store(options.data)
    base = ["train.steps=2000", *options.set, f"model.tower={tower}", f"train.seed={seed}"]
    recipes = {name: load_recipe("paper-small", [*base, *change]) for name, change in ROWS.items()}
    entries, vision = store.select("train"), load_vision_tower(tower)
    cache = CachedTower(vision, options.out / f"{Path(tower).stem}-tokens.safetensors") if options.mean_frames else None
    rows = Rows(recipes, cache or vision, len({entry.subject for entry in entries}), options.device)
    losses = rows.train(Sampler(store, entries, rows.whole, device=rows.fabric.device))
    parts = [*(rank1(rows, tested) for tested in (store, *map(Store, options.test))), probes(rows, store)]
    if cache:
        save_file(cache.known, cache.path)
    figures = {name: {key: value for part in parts for key, value in part[name].items()} for name in recipes}
    return {"settings": base, "steps": rows.learners["Whole model"].steps_done, "figures": figures, "losses": losses}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="A packed dataset with a split.")
    parser.add_argument("out", type=Path)
    parser.add_argument("--test", type=Path, action="append", default=[], help="A further packed set to score on.")
    parser.add_argument("--tower", default=TOWER)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--mean-frames", action="store_true", help="One image a walk, with cached tokens: for a CPU.")
    parser.add_argument("--device", default="auto")
    options, scores = parser.parse_args(), {}
    options.out.mkdir(parents=True, exist_ok=True)
    if options.mean_frames:
        options.data, *options.test = (mean_frames_of(data, options.out) for data in (options.data, *options.test))
        options.set += ["model.frames=1", "train.patch_exchange=0"]  # an exchanged patch would make every image new
    for seed in options.seeds:
        if not (path := options.out / f"seed{seed}.json").exists():
            path.write_text(json.dumps(run_seed(options, seed), indent=1))
        for row, figures in json.loads(path.read_text())["figures"].items():
            for column, figure in figures.items():
                scores.setdefault(row, {}).setdefault(column, []).append(figure)
    print(to_text(spread_table("Rank-1 and probes (%)", scores, "Mean ± standard deviation over seeds.")))


if __name__ == "__main__":
    main()
