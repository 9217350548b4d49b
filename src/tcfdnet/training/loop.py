"""The training loop, which can be left alone: it checkpoints, validates, and stops when it should."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

from tcfdnet.data.sampler import Sampler
from tcfdnet.errors import TcfdnetError
from tcfdnet.progress import with_progress
from tcfdnet.training.learner import Learner
from tcfdnet.training.run import write_checkpoint

log = logging.getLogger(__name__)

REVIEW_EVERY = 10  # steps between looks at the loss, which make a GPU wait
COLLAPSED_SPREAD = 1e-4


def fit(learner: Learner, sampler: Sampler, run: Path, validate: Callable[[], dict[str, float]]) -> bool:
    """Train to the recipe's last step. Returns false if a signal stopped it first, after a checkpoint."""
    config, fabric = learner.recipe.train, learner.fabric
    steps = range(learner.steps_done, config.steps)
    batches = sampler.read_ahead(steps)
    recent: list[dict[str, Tensor]] = []
    with _stop_requests() as stop_requested:
        for batch in with_progress(batches, "Training", len(steps)) if fabric.is_global_zero else batches:
            recent = [*recent[1 - REVIEW_EVERY :], learner.step(batch)]
            step = learner.steps_done
            due = step % config.checkpoint_every == 0 or step == config.steps
            # Processes must stop at the same step, so they compare notes only at a review.
            if not (due or step % REVIEW_EVERY == 0 or (stop_requested.is_set() and fabric.world_size == 1)):
                continue
            means = _review(recent, run, step)
            fabric.log_dict({f"train/{name}": value for name, value in means.items()}, step)
            stopping = bool(fabric.all_reduce(torch.tensor(float(stop_requested.is_set())), reduce_op="sum"))
            if (due or stopping) and fabric.is_global_zero:
                write_checkpoint(run, learner.state_dict())
            if stopping and step < config.steps:
                return False
            if due:
                rank1 = validate()
                fabric.log_dict({f"validation/{name}": value for name, value in rank1.items()}, step)
                if fabric.is_global_zero:
                    scores = "".join(f", {name} rank-1 {value:.1f}%" for name, value in rank1.items())
                    log.info("Step %d of %d: loss %.3f%s", step, config.steps, means["loss"], scores)
    return True


def _review(recent: list[dict[str, Tensor]], run: Path, step: int) -> dict[str, float]:
    """The recent steps' means. Raises, before any checkpoint can be replaced, if training has gone wrong."""
    means = {name: torch.stack([terms[name] for terms in recent]).nanmean().item() for name in recent[0]}
    if means["finite"] <= 0.5:
        trouble = "the loss or its gradient keeps being NaN or infinite"
    elif means["spread"] < COLLAPSED_SPREAD:
        trouble = "the embeddings have collapsed to one point"
    else:
        return means
    raise TcfdnetError(
        f"Training stopped at step {step}: {trouble}. {run} keeps the last good checkpoint. "
        "Check the data with tcfdnet inspect, or --resume with a lower train.learning_rate."
    )


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a request. Only the main thread may handle signals."""
    requested = threading.Event()
    kinds = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {kind: signal.signal(kind, lambda *_: requested.set()) for kind in kinds}
    try:
        yield requested
    finally:
        for kind, handler in previous.items():
            signal.signal(kind, handler)
