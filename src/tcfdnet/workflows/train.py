"""Train a model from a recipe and a dataset."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import torch
from lightning_fabric import Fabric
from lightning_fabric.loggers import TensorBoardLogger

from tcfdnet.bundle import SHIPPED, Bundle, Provenance, load_bundle, save_bundle
from tcfdnet.config import ModelConfig, Recipe, load_recipe
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Entry, Store, is_store
from tcfdnet.errors import TcfdnetError
from tcfdnet.files import make_private_folder
from tcfdnet.inference import Recognizer
from tcfdnet.inference.engines import TorchEngine
from tcfdnet.inference.hardware import choose_device, has_native_bfloat16
from tcfdnet.model.build import build_network
from tcfdnet.model.network import TCFDNet
from tcfdnet.training.card import write_card
from tcfdnet.training.learner import Learner
from tcfdnet.training.loop import fit
from tcfdnet.training.objective import Objective
from tcfdnet.training.run import (
    RECORD,
    Record,
    read_checkpoint,
    read_record,
    refuse_changes,
    write_checkpoint,
    write_record,
)
from tcfdnet.training.validation import embed_cohort, hold_out, validate

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    model: Path | None  # `None` if a signal stopped the run, which can then be resumed
    steps: int
    validation: dict[str, float]


def train(
    recipe: str | Path,
    data: str | Path,
    out: str | Path,
    settings: Mapping[str, Any] | Iterable[str] = (),
    *,
    resume: bool = False,
    init: str | Path | None = None,
    device: str = "auto",
) -> Trained:
    """Train into the folder `out`, and leave the model in `out/model`.

    `settings` overrides the recipe, as `{"train.steps": 100}` or as `["train.steps=100"]`.
    """
    run, config = Path(out), load_recipe(recipe, settings)
    resuming = (run / RECORD).exists()
    if resuming and not resume:
        raise TcfdnetError(f"{run} already holds a run. Continue it with --resume, or choose another folder.")
    if not resuming and run.exists() and (run.is_file() or (not resume and any(run.iterdir()))):
        raise TcfdnetError(f"{run} already exists. Choose another folder.")
    start = None
    if resuming:
        record = read_record(run)
        if record.started_from:
            config = _with_network_of(record.blueprint.config, config, load_recipe(recipe))
    elif init:
        start = load_bundle(SHIPPED if init in ("shipped", Path("shipped")) else Path(init))
        config = _with_network_of(start.network.config, config, load_recipe(recipe))
    fabric = start_fabric(config, device, run)
    store = _open_store(Path(data), run, fabric)
    learn_from, held_out = hold_out(store.select("train"), config.train.validation_people)
    sampler = Sampler(store, learn_from, config, fabric.global_rank, fabric.world_size)

    torch.manual_seed(config.train.seed)
    if resuming:
        refuse_changes(run, record, config, store.identity)
        network = TCFDNet(record.blueprint)
    else:
        start = start or Bundle(build_network(config.model))
        network = start.network.train()
        record = Record(
            tcfdnet=version("tcfdnet"),
            torch=str(torch.__version__),
            recipe=config,
            blueprint=network.blueprint,
            dataset=store.identity,
            training_subjects=sampler.subjects,
            validation_subjects=sorted({entry.subject for entry in held_out}),
            started_from=start.fingerprint or None,
            simulated=store.manifest.simulated and start.provenance.simulated,
        )
    learner = Learner(Objective(network, config.loss, _traits(learn_from, config)), config, fabric)
    if resuming:
        learner.load_state_dict(read_checkpoint(run))
    fabric.barrier()
    if fabric.is_global_zero:
        make_private_folder(run)
        if not resuming:
            write_checkpoint(run, learner.state_dict())
        write_record(run, msgspec.structs.replace(record, recipe=config))

    def recognizer() -> Recognizer:
        engine = TorchEngine(network, fabric.device, has_native_bfloat16(fabric.device))
        return Recognizer(Bundle(network), engine, sharded=True)

    rank1: dict[str, float] = {}

    def validate_now() -> dict[str, float]:
        rank1.update(validate(recognizer(), store, held_out))
        network.train()
        return rank1

    finished = fit(learner, sampler, run, validate_now)
    fabric.logger.finalize("success")
    steps = learner.steps_done
    if not finished:
        return Trained(None, steps, rank1)
    if steps and not rank1:
        validate_now()
    # A trial of a few steps should not spend longer on its cohort than on training.
    cohort = embed_cohort(recognizer(), store, learn_from, most=steps * config.train.people)
    if fabric.is_global_zero:
        provenance = Provenance(record.simulated, store.identity, sampler.subjects, steps)
        save_bundle(Bundle(network, provenance, cohort), run / "model", write_card(record, steps, rank1), resuming)
    fabric.barrier()
    return Trained(run / "model", steps, rank1)


def start_fabric(recipe: Recipe, device_name: str, run: Path) -> Fabric:
    """One process, or all those that `torchrun` started."""
    device, precision = choose_device(device_name), recipe.train.precision
    processes = int(os.environ.get("WORLD_SIZE", 1))
    local = int(os.environ.get("LOCAL_WORLD_SIZE", processes))
    bfloat16 = has_native_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    fabric = Fabric(
        accelerator=device.type,
        strategy="ddp" if processes > 1 else "auto",
        devices=[device.index] if device.type == "cuda" and processes == 1 else local,
        num_nodes=processes // local,
        precision="bf16-mixed" if bfloat16 else "32-true",
        loggers=TensorBoardLogger(run, name="curves", version=""),
    )
    fabric.launch()
    fabric.barrier()
    return fabric


def _open_store(data: Path, run: Path, fabric: Fabric) -> Store:
    """An unpacked dataset is packed into the run's folder first."""
    if is_store(data):
        return Store(data)
    if fabric.world_size > 1:
        raise TcfdnetError(f"{data} is not packed. Run tcfdnet prepare on it before training with several processes.")
    if not is_store(run / "data"):
        from tcfdnet.workflows.prepare import prepare

        prepare(data, run / "data")
    return Store(run / "data")


def _with_network_of(initial: ModelConfig, recipe: Recipe, before_overrides: Recipe) -> Recipe:
    """An initial model brings its own network, and the recipe says only how to train it."""
    theirs, wanted, plain = map(msgspec.structs.asdict, (initial, recipe.model, before_overrides.model))
    if clashes := [f"model.{key}={value}" for key, value in theirs.items() if wanted[key] not in (value, plain[key])]:
        raise TcfdnetError(f"The initial model was built with {', '.join(clashes)}, which cannot be changed.")
    if initial != recipe.model:
        log.info("The network is the initial model's, not the recipe's.")
    return msgspec.structs.replace(recipe, model=initial)


def _traits(entries: list[Entry], recipe: Recipe) -> torch.Tensor:
    by_subject = {entry.subject: entry.traits for entry in entries}
    if recipe.loss.traits and not all(by_subject.values()):
        raise TcfdnetError("loss.traits needs each person's true build, which only simulated data has. Set it to 0.")
    return torch.tensor([by_subject[subject] for subject in sorted(by_subject)])
