"""Several models on the same probes, with intervals on their differences."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tcfdnet.data.splits import read_split
from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation import CROSS_MODAL, DIRECTIONS, Evaluation
from tcfdnet.evaluation.averages import Tally
from tcfdnet.evaluation.caveats import SIMULATED, data_caveats, model_caveats
from tcfdnet.evaluation.evaluate import AnyPath, loaded
from tcfdnet.evaluation.outputs import Outputs
from tcfdnet.evaluation.scores import METRICS, check_options
from tcfdnet.evaluation.trials import Trials, from_archive, open_trials
from tcfdnet.parallel import is_main_process
from tcfdnet.walk import Modality, direction, sensors_of

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

DOCUMENT_VERSION = 1


def compare(
    data: AnyPath,
    models: "Sequence[Recognizer | AnyPath]",
    *,
    protocol: str | None = None,
    metric: str | None = None,
    directions: Sequence[str] | None = None,
    gallery: str = "all",
    layout: str | None = None,
    split: AnyPath | None = None,
    resamples: int = 2000,
    csv: AnyPath | None = None,
    latex: AnyPath | None = None,
    report: AnyPath | None = None,
    device: str = "auto",
    engine: str = "auto",
) -> dict[str, Any]:
    """Return what `tcfdnet compare --json` prints. `["results"][direction][condition]` has an entry for each model.

    A model is a loaded one, a folder, `shipped`, or an `.npz` of its embeddings of the same walks.
    Each is compared with the first.
    """
    if isinstance(models, str | os.PathLike) or len(models) < 2:
        raise TcfdnetError("Comparing needs two models or more. For one, use tcfdnet evaluate.")
    if Path(data).is_file():
        raise TcfdnetError(f"{data} is a file. Name the dataset first, and then the models or their embeddings.")
    directions = DIRECTIONS if directions and "all" in directions else directions
    check_options(metric, directions or CROSS_MODAL, resamples, ())
    outputs = Outputs.at(csv, latex, report)
    names = [os.fspath(m) if isinstance(m, str | os.PathLike) else str(m.folder or m.fingerprint) for m in models]
    files = {number for number, name in enumerate(names) if Path(name).is_file()}
    lists = None if split is None else read_split(Path(split))

    def load_models() -> "list[Recognizer | None]":
        return [None if number in files else loaded(model, device, engine) for number, model in enumerate(models)]

    with open_trials(Path(data), load_models, layout, protocol, lists) as found:
        each = [_filled_from(Path(names[n]), trials) if n in files else trials for n, trials in enumerate(found)]
        directions = directions or _shared_directions(each)
        for name, trials in zip(names, each, strict=True):
            if lacking := {sensor for one in directions for sensor in sensors_of(one)} - set(trials.sensors):
                raise TcfdnetError(f"{name} gives no {lacking.pop()} embeddings of {data}. Choose another --direction.")
        evaluations = [trials.score(protocol, metric, directions, gallery, resamples) for trials in each]

    first = each[0]
    notes = [SIMULATED] * first.simulated + data_caveats(first, evaluations[0])
    notes += [f"{name}: {note}" for name, trials in zip(names, each, strict=True) for note in model_caveats(trials)]
    document = {
        "version": DOCUMENT_VERSION,
        "tcfdnet": version("tcfdnet"),
        "data": str(data),
        "simulated": first.simulated,
        "people": len(first.people),
        "protocol": evaluations[0].protocol,
        "metric": evaluations[0].metric,
        "models": [{"name": name, "fingerprint": one.fingerprint} for name, one in zip(names, each, strict=True)],
        "results": _results(evaluations, resamples),
        "notes": notes,
    }
    if is_main_process():
        outputs.write_comparison(document)
    return document


def _shared_directions(each: list[Trials]) -> Sequence[str]:
    sensors = [sensor for sensor in Modality if all(sensor in trials.sensors for trials in each)]
    if not sensors:
        raise TcfdnetError("These models read no sensor in common, so they cannot be compared.")
    return CROSS_MODAL if len(sensors) > 1 else [direction(sensors[0], sensors[0])]


def _filled_from(path: Path, labels: Trials) -> Trials:
    """An archive's embeddings, in the order of the dataset's test walks."""
    archive, sensors = from_archive(path, None, everyone=True), {}
    for sensor in [sensor for sensor in labels.sensors if sensor in archive.sensors]:
        theirs, wanted = archive.sensors[sensor], labels.sensors[sensor]
        rows = {theirs.name(row): row for row in range(len(theirs))}
        names = [wanted.name(row) for row in range(len(wanted))]
        if absent := [name for name in names if name not in rows]:
            raise TcfdnetError(f"{path} lacks {len(absent):,} of the {sensor} test walks, the first being {absent[0]}.")
        if len(rows) < len(theirs):
            raise TcfdnetError(f"{path} has several {sensor} rows for one walk, which cannot be paired with a model's.")
        sensors[sensor] = theirs.take(np.array([rows[name] for name in names]))
    return replace(labels, sensors=sensors, store=None, seen=archive.seen, fingerprint=archive.fingerprint)


def _results(evaluations: list[Evaluation], resamples: int) -> dict[str, dict[str, list[dict[str, Any]]]]:
    results: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for name, first in evaluations[0].directions.items():
        for condition, baseline in first.tallies.items():
            rows = results.setdefault(name, {})[condition] = []
            for evaluation in evaluations:
                scores = evaluation.directions[name]
                row = {k: v for k, v in scores.conditions[condition].items() if k in (*METRICS, "probes", "ci95")}
                rows.append(
                    row | ({"difference": _difference(scores.tallies[condition], baseline, resamples)} if rows else {})
                )
    return results


def _difference(tally: Tally, baseline: Tally, resamples: int) -> dict[str, Any]:
    """Both models are scored on each draw of people, so whatever makes a person hard for both cancels."""
    gaps = replace(tally, totals=tally.totals - baseline.totals)
    difference: dict[str, Any] = dict(zip(METRICS, gaps.means().round(10).tolist(), strict=True))
    if (ends := gaps.interval(resamples)) is not None:
        difference["ci95"] = dict(zip(METRICS, ends.round(10).tolist(), strict=True))
    return difference | {
        "probes_won": int(np.sum(gaps.totals[:, 0] > 0)),
        "probes_lost": int(np.sum(gaps.totals[:, 0] < 0)),
    }
