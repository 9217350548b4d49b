"""Train a recipe with one thing changed at a time, and tabulate what each change does."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from tcfdnet.config import Recipe, load_recipe
from tcfdnet.data.store import Store
from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation import CROSS_MODAL, OVERALL
from tcfdnet.evaluation.evaluate import evaluate
from tcfdnet.files import atomic_file, make_private_folder, read_json
from tcfdnet.reports.evaluation import write_report
from tcfdnet.reports.tables import Table, direction_title, spread_table
from tcfdnet.training.studies import STUDIES
from tcfdnet.training.train import train

log = logging.getLogger(__name__)

Scores = dict[str, dict[str, list[float]]]  # [row][column] holds one figure for each seed


class Outcome(msgspec.Struct):
    recipe: Recipe
    dataset: str
    scores: dict[str, float]


def ablate(
    recipe: str | Path,
    data: Path,
    out: Path,
    studies: Sequence[str] = ("table4", "controls"),
    seeds: int = 2,
    settings: Iterable[str] = (),
    device: str = "auto",
) -> dict[str, Scores]:
    """Run every row of `studies` for each seed, and write `out/report.html`.

    Calling it again continues where it stopped. Rows with equal settings share their runs.
    """
    store, base = Store(data), list(settings)
    if unknown := set(studies) - set(STUDIES):
        raise TcfdnetError(f"There is no study {unknown.pop()!r}. Choose from {', '.join(STUDIES)}.")
    if not (store.manifest.split and store.select("test")):
        raise TcfdnetError(f"{data} has no test split. Give prepare a --split, or simulate --test-subjects.")
    changes = {(study, row): change for study in studies for row, change in STUDIES[study].rows.items()}
    # A row that cannot be run should be refused before the hours that the others take.
    recipes = {key: load_recipe(recipe, [*base, *change]) for key, change in changes.items()}
    unchanged = load_recipe(recipe, base)
    make_private_folder(out)

    results: dict[str, Scores] = {study: {} for study in studies}
    for seed in range(unchanged.train.seed, unchanged.train.seed + seeds):
        for (study, row), change in changes.items():
            name = "unchanged" if recipes[study, row] == unchanged else ",".join(c.partition(".")[2] for c in change)
            log.info("%s: %s, seed %d", study, row, seed)
            overrides = [*base, *change, f"train.seed={seed}"]
            for column, figure in _run(recipe, overrides, store, out / name / f"seed{seed}", device).items():
                results[study].setdefault(row, {}).setdefault(column, []).append(figure)
    facts = [("Recipe", " ".join([str(recipe), *base])), ("Data", str(data)), ("Seeds", str(seeds))]
    notes = ["These people are simulated. The paper's figures are on SUSTech1K."] * store.manifest.simulated
    write_report(out / "report.html", "Ablation", tables(results), facts=facts, notes=notes, overwrite=True)
    return results


def tables(results: dict[str, Scores]) -> list[Table]:
    return [
        spread_table(
            STUDIES[study].title,
            {row: scores | _published(study, row) for row, scores in rows.items()},
            "Percent; mean ± standard deviation over seeds.",
        )
        for study, rows in results.items()
    ]


def _published(study: str, row: str) -> dict[str, list[float]]:
    published = STUDIES[study].published
    return {"Paper: SUSTech1K, LiDAR to camera rank-1": [published[row]]} if row in published else {}


def _run(recipe: str | Path, overrides: list[str], store: Store, run: Path, device: str) -> dict[str, float]:
    wanted, path = load_recipe(recipe, overrides), run / "outcome.json"
    if path.exists():
        outcome = read_json(path, Outcome)
        if (outcome.recipe, outcome.dataset) != (wanted, store.identity):
            raise TcfdnetError(f"{run} was made with other settings or data. Choose another --out.")
        return outcome.scores
    model = train(recipe, store.folder, run, overrides, resume=True, device=device).model
    if model is None:
        raise KeyboardInterrupt
    results: dict[str, Any] = evaluate(store.folder, model, resamples=0, device=device)["results"]
    scores = {
        f"{direction_title(direction)} rank-{rank}": results[direction][OVERALL][f"rank{rank}"]
        for direction in CROSS_MODAL
        for rank in (1, 5)
    }
    with atomic_file(path) as draft:
        draft.write_bytes(msgspec.json.encode(Outcome(wanted, store.identity, scores)))
    return scores
