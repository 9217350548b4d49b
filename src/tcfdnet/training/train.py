"""Train a model from a recipe and a dataset."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import torch
from lightning_fabric import Fabric
from lightning_fabric.loggers import TensorBoardLogger

from tcfdnet.bundle import Bundle, Provenance, load_bundle, save_bundle
from tcfdnet.config import ModelConfig, Recipe, load_recipe
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Entry, Store, has_modality, is_store
from tcfdnet.errors import TcfdnetError
from tcfdnet.inference import Recognizer, load
from tcfdnet.inference.engines import TorchEngine
from tcfdnet.inference.hardware import has_native_bfloat16, memory_advice
from tcfdnet.model.build import build_network
from tcfdnet.model.network import network_for
from tcfdnet.model.own import trust_parts_of
from tcfdnet.training.card import write_card
from tcfdnet.training.cohort import embed_cohort
from tcfdnet.training.fabric import start_fabric
from tcfdnet.training.learner import Learner
from tcfdnet.training.loop import fit
from tcfdnet.training.objective import Objective
from tcfdnet.training.run import (
    RECORD,
    Record,
    read_checkpoint,
    read_record,
    refuse_changes,
    sole_use,
    write_checkpoint,
    write_record,
)
from tcfdnet.training.teacher import teacher_embeddings
from tcfdnet.training.validation import hold_out, validate
from tcfdnet.walk import Modality

log = logging.getLogger(__name__)

OUT_OF_MEMORY = (
    "Free it of other programs, set train.recompute=true and --resume, share the batch among more GPUs with torchrun, "
    "or start a new run with a lower train.people or train.walks. docs/clusters.md gives each recipe's needs."
)


@dataclass(frozen=True)
class Trained:
    model: Path | None  # `None` if a signal stopped the run, which can then be resumed
    steps: int
    validation: dict[str, float]


@memory_advice(OUT_OF_MEMORY)
def train(
    recipe: str | Path,
    data: str | Path,
    out: str | Path,
    settings: Mapping[str, Any] | Iterable[str] = (),
    *,
    resume: bool = False,
    init: str | Path | None = None,
    teacher: str | Path | None = None,
    device: str = "auto",
) -> Trained:
    """Train into the folder `out`, and leave the model in `out/model`.

    `settings` overrides the recipe, as `{"train.steps": 100}` or as `["train.steps=100"]`.
    `init` and `teacher` are model folders, or `shipped`.
    """
    run, config = Path(out), load_recipe(recipe, settings)
    if bool(teacher) != bool(config.loss.distillation):
        raise TcfdnetError("--teacher and loss.distillation go together. The recipe distil sets the second.")
    trust_parts_of(config)
    earlier = _earlier_record(run, resume)
    start = load_bundle(init) if init and not earlier else None
    if earlier and earlier.started_from:
        config = _with_network_of(earlier.blueprint.config, config, load_recipe(recipe))
    elif start:
        config = _with_network_of(start.network.config, config, load_recipe(recipe))
    fabric = start_fabric(config.train, device, TensorBoardLogger(run, name="curves", version=""))
    tutor = load(teacher, device, sharded=True) if teacher else None
    store = _open_store(Path(data), run, fabric)
    learn_from, held_out = hold_out(store.select("train"), config.train.validation_people)
    config = _for_sensors_in(learn_from, config)
    sampler = Sampler(store, learn_from, config, fabric.global_rank, fabric.world_size, fabric.device)

    torch.manual_seed(config.train.seed)
    if earlier:
        refuse_changes(run, earlier, config, store.identity, tutor.fingerprint if tutor else None)
        network, record = network_for(earlier.blueprint), msgspec.structs.replace(earlier, recipe=config)
    else:
        start = start or Bundle(build_network(config.model))
        network, record = start.network.train(), _new_record(start, sampler, held_out, tutor)
    network.limit_to(config.model.sensors)
    taught = teacher_embeddings(tutor, sampler).to(fabric.device) if tutor else None
    learner = Learner(Objective(network, config.loss, _traits(learn_from, config), taught), config, fabric)
    if earlier:
        learner.load_state_dict(read_checkpoint(run))
    fabric.barrier()
    with sole_use(run, new=not earlier) if fabric.is_global_zero else nullcontext():
        if fabric.is_global_zero:
            if not earlier:
                write_checkpoint(run, learner.state_dict())
            write_record(run, record)
        return _finish(learner, sampler, held_out, run, record)


def _finish(learner: Learner, sampler: Sampler, held_out: list[Entry], run: Path, record: Record) -> Trained:
    """Take the remaining steps and, unless a signal stops them, save the model."""
    network, fabric, store = learner.objective.network, learner.fabric, sampler.store
    rank1: dict[str, float] = {}

    def recognizer() -> Recognizer:
        engine = TorchEngine(network, fabric.device, has_native_bfloat16(fabric.device))
        return Recognizer(Bundle(network), engine, sharded=True)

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
    cohort = embed_cohort(
        recognizer(), store, sampler.entries, steps * record.recipe.train.people, bool(record.started_from)
    )
    if fabric.is_global_zero:
        seen = Provenance(record.simulated, store.identity, sampler.subjects, steps, populations=record.populations)
        bundle = Bundle(network, seen, cohort)
        save_bundle(bundle, run / "model", write_card(record, steps, rank1), overwrite=True)
    fabric.barrier()
    return Trained(run / "model", steps, rank1)


def _earlier_record(run: Path, resume: bool) -> Record | None:
    """The record of the run to continue, or `None` for a new one. Refuses a folder that holds anything else."""
    if (run / RECORD).exists():
        if not resume:
            raise TcfdnetError(f"{run} already holds a run. Continue it with --resume, or choose another folder.")
        return read_record(run)
    # A run that stopped while it packed its data has no record yet, and no model.
    if run.is_file() or (run / "model").exists() or (run.exists() and not resume and any(run.iterdir())):
        raise TcfdnetError(f"{run} already exists. Choose another folder.")
    return None


def _new_record(start: Bundle, sampler: Sampler, held_out: list[Entry], teacher: Recognizer | None) -> Record:
    store = sampler.store
    populations = Counter(start.provenance.populations) | Counter(teacher.trained_populations if teacher else {})
    if store.manifest.population:
        numbers = (int(subject) for subject in sampler.subjects if subject.isdecimal())
        populations |= Counter({store.manifest.population: max(numbers, default=-1) + 1})
    return Record(
        tcfdnet=version("tcfdnet"),
        torch=str(torch.__version__),
        recipe=sampler.recipe,
        blueprint=msgspec.structs.replace(start.network.blueprint, config=sampler.recipe.model),
        dataset=store.identity,
        training_subjects=sampler.subjects,
        validation_subjects=sorted({entry.subject for entry in held_out}),
        started_from=start.fingerprint or None,
        simulated=store.manifest.simulated and start.provenance.simulated and (not teacher or teacher.simulated),
        teacher=teacher.fingerprint if teacher else None,
        populations=dict(populations),
    )


def _open_store(data: Path, run: Path, fabric: Fabric) -> Store:
    """An unpacked dataset is packed into the run's folder first."""
    if is_store(data):
        return Store(data)
    if fabric.world_size > 1:
        raise TcfdnetError(f"{data} is not packed. Run tcfdnet prepare on it before training with several processes.")
    if not is_store(run / "data"):
        from tcfdnet.data.prepare import prepare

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


def _for_sensors_in(entries: list[Entry], recipe: Recipe) -> Recipe:
    """A model that learns from one sensor alone loses its hold on the other, and must not be used with it."""
    present = [sensor.value for sensor in Modality if any(has_modality(entry, sensor) for entry in entries)]
    if len(present) != 1 or recipe.model.sensors != "both":
        return recipe
    log.info("The data hold %s walks alone, so the model will read no others.", present[0])
    return msgspec.structs.replace(recipe, model=msgspec.structs.replace(recipe.model, sensors=present[0]))


def _traits(entries: list[Entry], recipe: Recipe) -> torch.Tensor:
    by_subject = {entry.subject: entry.traits for entry in entries}
    if (recipe.loss.traits or recipe.loss.proxies) and not all(by_subject.values()):
        raise TcfdnetError(
            "loss.traits and loss.proxies need true builds, which only simulated data has. Set them to 0."
        )
    return torch.tensor([by_subject[subject] for subject in sorted(by_subject)])
