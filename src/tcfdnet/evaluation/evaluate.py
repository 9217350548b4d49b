"""Measure a model, or someone's embeddings, under a benchmark's protocol."""

import math
import os
import statistics
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tcfdnet.data.splits import read_split
from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation import CROSS_MODAL, DIRECTIONS, OVERALL, DirectionScores, Evaluation
from tcfdnet.evaluation.caveats import SIMULATED, data_caveats, model_caveats
from tcfdnet.evaluation.decisions import DEFAULT_SEARCHES, DEFAULT_SIZES, Trial
from tcfdnet.evaluation.open_set import DEFAULT_FPIRS
from tcfdnet.evaluation.outputs import Outputs
from tcfdnet.evaluation.protocols import Protocol
from tcfdnet.evaluation.published import BENCHMARKS, published_rows
from tcfdnet.evaluation.scores import check_options
from tcfdnet.evaluation.trials import Trials, open_trials
from tcfdnet.parallel import is_main_process
from tcfdnet.walk import direction, sensors_of

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

DOCUMENT_VERSION = 1
AnyPath = str | os.PathLike


def evaluate(
    data: AnyPath,
    model: "Recognizer | AnyPath | None" = None,
    *,
    protocol: str | None = None,
    metric: str | None = None,
    directions: Sequence[str] | None = None,
    gallery: str = "all",
    layout: str | None = None,
    split: AnyPath | None = None,
    fpirs: Sequence[float] | None = None,
    resamples: int = 1000,
    enrolled: Sequence[int] | None = None,
    searches: int = DEFAULT_SEARCHES,
    published: bool = False,
    csv: AnyPath | None = None,
    latex: AnyPath | None = None,
    report: AnyPath | None = None,
    figures: AnyPath | None = None,
    device: str = "auto",
    engine: str = "auto",
) -> dict[str, Any]:
    """Return what `tcfdnet evaluate --json` prints; figures are under `["results"][direction][condition]`.

    `model` is a loaded model or its folder, by default the shipped one. The rest are the command's options.
    """
    fpirs = fpirs or DEFAULT_FPIRS
    directions = DIRECTIONS if directions and "all" in directions else directions
    check_options(metric, directions or CROSS_MODAL, resamples, fpirs)
    enrolled = enrolled or DEFAULT_SIZES
    if searches < 0 or min(enrolled) < 1:
        raise TcfdnetError("--enrolled must be 1 or more, and --searches 0 or more.")
    if Path(data).is_file() and model is not None:
        raise TcfdnetError(f"{data} is a file, which is read as embeddings, so no model applies. Omit --model.")
    outputs = Outputs.at(csv, latex, report, figures)
    lists = None if split is None else read_split(Path(split))

    with open_trials(Path(data), lambda: [loaded(model, device, engine)], layout, protocol, lists) as (trials,):
        if not directions:
            directions = CROSS_MODAL if len(trials.sensors) > 1 else [direction(m, m) for m in trials.sensors]
        evaluation = trials.score(protocol, metric, directions, gallery, resamples, fpirs)
        document = _document(str(data), model, trials, evaluation, published)
        document["decisions"] = _decisions(trials, evaluation, enrolled, searches)
        document["probes"] = {name: _probes(scores, evaluation.rules) for name, scores in evaluation.directions.items()}
        if is_main_process():
            outputs.write_evaluation(document, evaluation, trials)
    return document


def loaded(model: "Recognizer | AnyPath | None", device: str, engine: str) -> "Recognizer":
    if model is None or isinstance(model, str | os.PathLike):
        from tcfdnet.inference import load

        return load(None if model is None else Path(model), device=device, engine=engine, sharded=True)
    return model


def _decisions(trials: Trials, evaluation: Evaluation, sizes: Sequence[int], searches: int) -> dict[str, list[dict]]:
    """Embeddings from a file come without the model and the walks that a gallery judges by."""
    if not (trials.model and searches):
        return {}
    templates, found = {sensor: trials.templates(sensor) for sensor in trials.sensors}, {}
    for name, scores in evaluation.directions.items():
        trial = Trial(trials.model, scores, evaluation.rules, *(templates[sensor] for sensor in sensors_of(name)))
        found[name] = [asdict(row) for row in trial.decisions(sizes, searches)]
    return {name: rows for name, rows in found.items() if rows}


def _document(data: str, model: object, trials: Trials, evaluation: Evaluation, published: bool) -> dict[str, Any]:
    simulated, rules = trials.simulated, evaluation.rules
    benchmark, split = BENCHMARKS.get(evaluation.protocol), trials.split
    notes, rows = model_caveats(trials) + data_caveats(trials, evaluation), {}
    if simulated:
        notes.insert(0, SIMULATED)
    elif benchmark:
        sizes = (len(split.train), len(split.test), len(trials.people), trials.walks) if split else (0, 0, 0, 0)
        whole = trials.store and trials.protocol == evaluation.protocol and benchmark.is_whole(*sizes)
        if whole or published:
            rows = {k: v for k, v in published_rows(evaluation.protocol).items() if k in evaluation.directions}
        if not whole:
            notes.append(
                f"These data are not known to be {benchmark.title}'s test set, so published rows "
                + ("may not be comparable." if published else "are left out; --published shows them.")
            )
    folder = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    return {
        "version": DOCUMENT_VERSION,
        "tcfdnet": version("tcfdnet"),
        "data": data,
        "simulated": simulated,
        "people": len(trials.people),
        "walks": trials.walks,
        "model": trials.fingerprint and {"folder": folder, "fingerprint": trials.fingerprint},
        "protocol": evaluation.protocol,
        "metric": evaluation.metric,
        "rules": {"gallery": rules.gallery_rule, "probes": rules.probe_rule, "ranking": rules.ranking_rule},
        "gallery": {
            name: {"walks": len(s.gallery_rows), "people": len(set(s.gallery.subject[s.gallery_rows]))}
            for name, s in evaluation.directions.items()
        },
        "results": evaluation.results,
        "open_set": {name: asdict(s.open_set) for name, s in evaluation.directions.items() if s.open_set},
        "published": rows,
        "problems": trials.problems,
        "notes": notes,
    }


def _probes(scores: DirectionScores, rules: Protocol) -> list[dict[str, Any]]:
    """Where each probe's own person came. With a gallery for each view, `rank` is the lower median of `ranks`."""
    searches, walks, rows = scores.searches, scores.probes, scores.probe_rows
    found = [
        {"subject": subject, "condition": condition, "view": view}
        for subject, condition, view in zip(
            *(x[rows].tolist() for x in (walks.subject, walks.condition, walks.view)), strict=True
        )
    ]
    counted, views = np.ones(searches.ranks.first.shape, bool), searches.views.tolist()
    if rules.cross_view:
        counted = rules.searched(rules.viewpoints(walks)[rows], searches.views, OVERALL)
    for probe, firsts, counts in zip(found, searches.ranks.first.tolist(), counted.tolist(), strict=True):
        own = list(compress(firsts, counts))
        probe["rank"] = _whole(statistics.median_low(own)) if own else None
        if rules.cross_view:
            probe["ranks"] = dict(zip(compress(views, counts), map(_whole, own), strict=True))
    return found


def _whole(rank: float) -> int | None:
    return int(rank) if math.isfinite(rank) else None
