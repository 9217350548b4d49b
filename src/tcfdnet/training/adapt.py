"""Fine-tune a model on a site's unnamed passes, and offer it only if it is better."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from tcfdnet.bundle import SHIPPED, Bundle, Provenance, load_bundle, save_bundle
from tcfdnet.config import ModelConfig, Recipe, load_recipe
from tcfdnet.data.sampler import Sampler, sides_of
from tcfdnet.data.store import Entry, Packable, Store, has_modality
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file, delete_if_abandoned, held_folder, make_private_folder, refuse_existing, writing
from tcfdnet.inference import Recognizer
from tcfdnet.inference.engines import TorchEngine
from tcfdnet.model.base import Network
from tcfdnet.preprocess.clips import rendition_for
from tcfdnet.scoring.tail import closeness
from tcfdnet.training.adapt_passes import pack
from tcfdnet.training.adapt_rehearsal import Rehearsing, breadth, simulated_clips
from tcfdnet.training.fabric import start_fabric
from tcfdnet.training.learner import Learner
from tcfdnet.training.loop import fit
from tcfdnet.walk import Modality

LEAST_PASSES = 20
HELD_SHARE, MOST_HELD = 0.15, 60
LEAST_HELD = 6
REHEARSED, CHECKED = range(300), range(300, 400)  # simulated people
LEAST_GAIN = 0.05  # of the held-back confusion
MOST_FORGOTTEN = 5  # points of rank-1 on simulated people
WORKING, REPORT = ".tcfdnet-adapt-", "adapt.json"

Passes = Callable[[ModelConfig], Iterable[list[Packable]]]


@dataclass(frozen=True)
class Standing:
    rank1: float  # percent, among the held-back passes
    confusion: float  # a smooth share of the comparisons in which another pass is nearer than the right one
    breadth: float  # rank-1 on simulated people, past every kind of sensor


@dataclass(frozen=True)
class Adapted:
    model: str | None  # its folder, if it is offered
    reason: str
    passes: int
    held_back: int
    steps: int
    before: Standing
    after: Standing

    def describe(self) -> str:
        before, after = self.before, self.after
        return (
            f"Trained on {self.passes - self.held_back} passes. On the {self.held_back} held back, rank-1 went from "
            f"{before.rank1:.0f}% to {after.rank1:.0f}%, and confusion from {before.confusion:.3f} to "
            f"{after.confusion:.3f}. On simulated people, rank-1 went from {before.breadth:.0f}% to "
            f"{after.breadth:.0f}%.\n{self.reason}"
        )


def adapt(
    passes: Passes,
    out: Path,
    settings: Mapping[str, Any] | Iterable[str] = (),
    *,
    init: Path | None = None,
    device: str = "auto",
) -> Adapted:
    """Leave a report in the new folder `out`, and `out/model` if it is better. No walk stays there."""
    recipe, start = load_recipe("adapt", settings), load_bundle(init or SHIPPED)
    _claim(out)
    try:
        with writing(out), held_folder(out / f"{WORKING}{secrets.token_hex(4)}") as working:
            done = _adapt(start, pack(passes(start.config), working), recipe, out / "model", device)
        with atomic_file(out / REPORT) as draft:
            draft.write_bytes(msgspec.json.encode(asdict(done)))
    finally:
        if not any(out.iterdir()):
            out.rmdir()
    return done


def _claim(out: Path) -> None:
    """Refuse a folder that is in use, after deleting any working copy that a killed run left in it."""
    for working in out.glob(f"{WORKING}*"):
        delete_if_abandoned(working)
    refuse_existing(out)
    make_private_folder(out)


def _adapt(start: Bundle, store: Store, recipe: Recipe, folder: Path, device: str) -> Adapted:
    network, config = start.network, start.config
    # A replayed step would rehearse the same people every time.
    train = msgspec.structs.replace(recipe.train, cuda_graph=False, checkpoint_every=max(recipe.train.steps, 1))
    recipe = msgspec.structs.replace(recipe, model=_for_the_site(config, store.entries), train=train)
    learn_from, held, count = _held_back(store.entries, recipe.model)
    fabric, held_count = start_fabric(recipe.train, device), len({entry.subject for entry in held})
    checked = [simulated_clips(config, CHECKED, take) for take in (0, 1)]

    def standing() -> Standing:
        model = Recognizer(Bundle(network), TorchEngine(network, fabric.device))
        return Standing(*_on_held_back(model, store, held, recipe.model), breadth(model, *checked))

    before = standing()
    torch.manual_seed(recipe.train.seed)
    objective = Rehearsing(network, recipe.loss, count - held_count, simulated_clips(config, REHEARSED))
    learner = Learner(objective.train(), recipe, fabric)
    if not fit(learner, Sampler(store, learn_from, recipe, device=fabric.device), store.folder, dict):
        raise TcfdnetError("Stopped. The working copy is deleted, and nothing is kept.")
    after = standing()
    if refusal := _refusal(before, after):
        return Adapted(None, refusal, count, held_count, learner.steps_done, before, after)
    reason = f"The new model is better, and is in {folder}."
    done = Adapted(str(folder), reason, count, held_count, learner.steps_done, before, after)
    _save(network, start, done, folder)
    return done


def _for_the_site(config: ModelConfig, entries: list[Entry]) -> ModelConfig:
    """How batches are drawn. The network itself goes on reading every sensor that it did."""
    present = [modality for modality in Modality if any(has_modality(entry, modality) for entry in entries)]
    if unread := [modality for modality in present if not config.reads(modality)]:
        raise TcfdnetError(f"The passes hold {unread[0]} walks, but this model reads {config.sensors} walks alone.")
    return msgspec.structs.replace(config, sensors=present[0].value) if len(present) == 1 else config


def _held_back(entries: list[Entry], config: ModelConfig) -> tuple[list[Entry], list[Entry], int]:
    """Those to learn from, those to validate on, and the number of passes that two sensors saw."""
    seen_by: dict[str, set[str]] = {}
    for entry in entries:
        modalities = [modality.value for modality in Modality if has_modality(entry, modality)]
        seen_by.setdefault(entry.subject, set()).update(modalities if config.sensors == "both" else [entry.view])
    paired = [subject for subject, sensors in seen_by.items() if len(sensors) > 1]
    if len(paired) < LEAST_PASSES:
        raise TcfdnetError(f"Adapting needs {LEAST_PASSES} passes that two sensors saw, but there are {len(paired)}.")
    count = int(np.clip(HELD_SHARE * len(paired), LEAST_HELD, MOST_HELD))
    order = np.random.default_rng(0).permutation(paired).tolist()
    held, rest = set(order[:count]), set(order[count:])
    return [e for e in entries if e.subject in rest], [e for e in entries if e.subject in held], len(paired)


def _on_held_back(model: Recognizer, store: Store, held: list[Entry], config: ModelConfig) -> tuple[float, float]:
    """Each walk seeks its own pass among the other sensors' walks. Rank-1 alone is too coarse for so few."""
    sides = sides_of(config)
    walks = [[entry for entry in held if entry.offers(rendition_for(config, side))] for side in sides]
    first = model.embed_packed(store, walks[0], sides[0])
    second = first if sides[0] is sides[1] else model.embed_packed(store, walks[1], sides[1])
    near = closeness(model.distance(first, second))
    same, one_sensor = np.array([(a.subject == b.subject, a.view == b.view) for a, b in product(*walks)]).T.reshape(
        2, *near.shape
    )
    compared = ~one_sensor if sides[0] is sides[1] else np.ones_like(same)
    spread, hits, confusions = near[compared & ~same].std(), [], []
    for rows in (near, same, compared), (near.T, same.T, compared.T):
        for scores, own, counted in zip(*rows, strict=True):
            if len(right := scores[own & counted]) and len(wrong := scores[~own & counted]):
                hits.append(right.max() > wrong.max())
                confusions.append(np.mean(1 + np.tanh((wrong - right[:, None]) / spread)) / 2)
    return 100 * float(np.mean(hits)), float(np.mean(confusions))


def _refusal(before: Standing, after: Standing) -> str | None:
    if not after.confusion < (1 - LEAST_GAIN) * before.confusion:
        return "The new model is not clearly better on the held-back passes, so it is not kept. More passes may help."
    if after.breadth < before.breadth - MOST_FORGOTTEN:
        return "The new model has forgotten too much of other people and sensors, so it is not kept."
    return None


def _save(network: Network, start: Bundle, done: Adapted, folder: Path) -> None:
    """With the first model's cohort, which rehearsal has kept in place. So no passer's embedding is stored."""
    card = (
        f"# Model card\n\nA TCFDNet that `tcfdnet adapt` made from model {start.fingerprint}, in {done.steps:,} steps. "
        "**It has seen a site's passers-by.** It holds none of their names, walks or embeddings, but its weights were "
        f"shaped by them: keep it as private as the site's gallery.\n\n{done.describe().splitlines()[0]}\n"
    )
    provenance = Provenance(False, steps=done.steps, populations=start.provenance.populations)
    save_bundle(Bundle(network, provenance, start.cohort), folder, card)
