"""The files that `evaluate` and `compare` write."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation.scores import Evaluation
from tcfdnet.evaluation.trials import Trials
from tcfdnet.files import atomic_file, refuse_existing
from tcfdnet.reports.comparison import comparison_csv, comparison_tables, describe_comparison
from tcfdnet.reports.tables import Table, describe, result_tables, results_csv, to_latex


@dataclass(frozen=True)
class Outputs:
    csv: Path | None
    latex: Path | None
    report: Path | None
    figures: Path | None = None

    @classmethod
    def at(cls, *paths: str | os.PathLike | None) -> "Outputs":
        return cls(*(None if path is None else Path(path) for path in paths))

    def __post_init__(self) -> None:
        """Refuse now what would otherwise fail after the long part."""
        paths = [path for path in vars(self).values() if path]
        if len({path.resolve() for path in paths}) < len(paths):
            raise TcfdnetError("Each output needs a path of its own.")
        for path in paths:
            refuse_existing(path)
            if path.is_dir() and path is not self.figures:
                raise TcfdnetError(f"{path} is a folder. Name a file.")

    def write_evaluation(self, document: dict[str, Any], evaluation: Evaluation, trials: Trials) -> None:
        tables = result_tables(document)
        if self.report or self.figures:
            from tcfdnet.reports.evaluation import save_figures, worst_misses, write_report
            from tcfdnet.reports.figures import draw_plates

            plates = draw_plates(evaluation)
            if self.figures:  # first, as it needs an empty folder, which the other outputs may then share
                save_figures(self.figures, plates)
            if self.report:
                misses = worst_misses(evaluation, trials.pictures if trials.store else None)
                title, facts, notes = "Gait recognition accuracy", describe(document), document["notes"]
                write_report(self.report, title, tables, facts=facts, notes=notes, plates=plates, misses=misses)
        self._write_tables(document, tables, results_csv(document))

    def write_comparison(self, document: dict[str, Any]) -> None:
        tables = comparison_tables(document)
        if self.report:
            from tcfdnet.reports.evaluation import write_report

            facts = describe_comparison(document)
            write_report(self.report, "Models compared", tables, facts=facts, notes=document["notes"])
        self._write_tables(document, tables, comparison_csv(document))

    def _write_tables(self, document: dict[str, Any], tables: Sequence[Table], csv: bytes) -> None:
        latex = to_latex(tables, "Simulated data." if document["simulated"] else "").encode()
        for path, content in (self.csv, csv), (self.latex, latex):
            if path:
                with atomic_file(path) as draft:
                    draft.write_bytes(content)
