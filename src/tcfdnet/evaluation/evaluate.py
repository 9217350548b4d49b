"""Measure a model, or someone's embeddings, under a benchmark's protocol."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from tcfdnet.data.splits import read_split
from tcfdnet.data.store import Split
from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation import CROSS_MODAL, DIRECTIONS, Evaluation, score
from tcfdnet.evaluation.decisions import DEFAULT_SEARCHES, DEFAULT_SIZES, Trial
from tcfdnet.evaluation.open_set import DEFAULT_FPIRS
from tcfdnet.evaluation.protocols import protocol_named
from tcfdnet.evaluation.published import BENCHMARKS, published_rows
from tcfdnet.evaluation.scores import check_options, unscorable
from tcfdnet.evaluation.trials import Trials, open_trials
from tcfdnet.files import atomic_file, refuse_existing
from tcfdnet.parallel import is_main_process
from tcfdnet.reports.tables import describe, direction_title, result_tables, results_csv, to_latex
from tcfdnet.scoring.distance import Metric
from tcfdnet.walk import Modality, direction, sensors_of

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
    outputs = _Outputs(*(None if path is None else Path(path) for path in (csv, latex, report, figures)))
    lists = None if split is None else read_split(Path(split))

    with open_trials(Path(data), layout, protocol, lists, lambda: _loaded(model, device, engine)) as trials:
        protocol = protocol or trials.protocol
        metric = metric or (trials.model.metric if trials.model else "euclidean")
        if not directions:
            directions = CROSS_MODAL if len(trials.sensors) > 1 else [direction(m, m) for m in trials.sensors]
        keys = _freegait_keys(protocol, gallery, trials.split)
        skipped = unscorable(trials.sensors, protocol_named(protocol, **keys), directions)
        trials.embed({sensor for name in directions if name not in skipped for sensor in sensors_of(name)})
        camera, lidar = (trials.sensors.get(modality) for modality in Modality)
        evaluation = score(
            camera,
            lidar,
            protocol,
            cast(Metric, metric),
            directions=directions,
            resamples=resamples,
            fpirs=fpirs,
            **keys,
        )
        document = _document(str(data), model, trials, evaluation, published)
        document["decisions"] = _decisions(trials, evaluation, enrolled, searches)
        if is_main_process():
            outputs.write(document, evaluation, trials)
    return document


def _loaded(model: "Recognizer | AnyPath | None", device: str, engine: str) -> "Recognizer":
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


def _freegait_keys(protocol: str, gallery: str, split: Split | None) -> dict[str, Any]:
    if gallery not in ("all", "listed"):
        raise TcfdnetError(f"--gallery must be all or listed, not {gallery!r}.")
    if gallery == "listed" and not (protocol == "freegait" and split and split.gallery_keys):
        raise TcfdnetError("--gallery listed needs the freegait protocol and a split with a GALLERY_SET.")
    if split is None:
        return {}
    return {"probe_keys": split.probe_keys, "gallery_keys": split.gallery_keys if gallery == "listed" else None}


def _document(data: str, model: object, trials: Trials, evaluation: Evaluation, published: bool) -> dict[str, Any]:
    simulated, rules = bool(trials.store and trials.store.manifest.simulated), evaluation.rules
    benchmark, split = BENCHMARKS.get(evaluation.protocol), trials.split
    notes, rows = _caveats(trials, evaluation), {}
    if simulated:
        notes.insert(0, "These people are simulated. The figures do not measure accuracy on real people.")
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
        "model": trials.model and {"folder": folder, "fingerprint": trials.model.fingerprint},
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


def _caveats(trials: Trials, evaluation: Evaluation) -> list[str]:
    """What a reader must know before quoting the figures."""
    notes, people, model, store = [], trials.people, trials.model, trials.store
    if model and store:
        if seen := {person for person in people if person in model.trained_subjects}:
            counts = f"{len(seen):,} of the {len(people):,} people tested"
            if model.trained_on == store.identity:
                notes.append(f"The model was trained on {counts}, so these figures overstate its accuracy.")
            elif not (model.simulated or store.manifest.simulated):
                notes.append(f"{counts} share an id with training people. If they are the same, figures are too high.")
        if model.simulated and not store.manifest.simulated:
            notes.append("The model was trained on simulated people only.")
    if trials.split and len(people) < len(trials.split.test):
        notes.append(f"Only {len(people):,} of the split's {len(trials.split.test):,} test people were found.")
    if trials.problems:
        notes.append(f"Bad files left out: {len(trials.problems):,}. The first: {trials.problems[0]}")
    if any(len(set(s.gallery.subject[s.gallery_rows])) == 1 for s in evaluation.directions.values()):
        notes.append("The gallery holds one person, whom any model ranks first.")
    return notes + [f"{direction_title(name)} was not scored. {why}" for name, why in evaluation.unscored.items()]


@dataclass(frozen=True)
class _Outputs:
    csv: Path | None
    latex: Path | None
    report: Path | None
    figures: Path | None

    def __post_init__(self) -> None:
        """Refuse now what would otherwise fail after the long part."""
        paths = [path for path in vars(self).values() if path]
        if len({path.resolve() for path in paths}) < len(paths):
            raise TcfdnetError("Each output needs a path of its own.")
        for path in paths:
            refuse_existing(path)
            if path.is_dir() and path is not self.figures:
                raise TcfdnetError(f"{path} is a folder. Name a file.")

    def write(self, document: dict[str, Any], evaluation: Evaluation, trials: Trials) -> None:
        tables = result_tables(document)
        if self.report or self.figures:
            from tcfdnet.reports.evaluation import save_figures, worst_misses, write_report
            from tcfdnet.reports.figures import draw_plates

            plates = draw_plates(evaluation)
            if self.figures:  # first, as it needs an empty folder, which the other outputs may then share
                save_figures(self.figures, plates)
            if self.report:
                misses = worst_misses(evaluation, trials.pictures if trials.store else None)
                facts, notes = describe(document), document["notes"]
                write_report(
                    self.report,
                    "Gait recognition accuracy",
                    tables,
                    facts=facts,
                    notes=notes,
                    plates=plates,
                    misses=misses,
                )
        if self.csv:
            _write(self.csv, results_csv(document))
        if self.latex:
            preface = "Simulated data." if document["simulated"] else ""
            _write(self.latex, to_latex(tables, preface).encode())


def _write(path: Path, content: bytes) -> None:
    with atomic_file(path) as draft:
        draft.write_bytes(content)
