"""Tables of the results in `evaluate`'s document, and their forms as text, LaTeX and CSV."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tcfdnet.evaluation.decisions import GALLERIES
from tcfdnet.evaluation.protocols import OVERALL
from tcfdnet.evaluation.published import PAPER, published_columns
from tcfdnet.evaluation.scores import METRICS
from tcfdnet.reports.glossary import meanings_of
from tcfdnet.reports.terminal import aligned, printable
from tcfdnet.spreadsheet import to_csv

Document = Mapping[str, Any]
THIS_RUN = "This run"
_HEADINGS = {"rank1": "Rank-1", "rank3": "Rank-3", "rank5": "Rank-5", "rank10": "Rank-10", "mAP": "mAP", "mINP": "mINP"}
_LATEX = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "\n": " "}
)


@dataclass(frozen=True)
class Table:
    """Rows of text. The first column names the row, and the others are figures."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    @property
    def meanings(self) -> dict[str, str]:
        return meanings_of(cell for row in (self.header, *self.rows) for cell in row)


def spread_table(caption: str, runs: Mapping[str, Mapping[str, Sequence[float]]], note: str = "") -> Table:
    """Show each `runs[row][column]`, the figures of repeated runs, as mean ± sample standard deviation."""
    columns = list(dict.fromkeys(column for row in runs.values() for column in row))
    rows = [[name, *(_mean_and_spread(row.get(column, ())) for column in columns)] for name, row in runs.items()]
    return Table(caption, ["", *columns], rows, note)


def _mean_and_spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return _figure(values[0] if len(values) else None)
    return f"{statistics.fmean(values):.1f} ± {statistics.stdev(map(float, values)):.1f}"


def _figure(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def direction_title(direction: str) -> str:
    title = direction.replace("_", " ").replace("lidar", "LiDAR")
    return title[0].upper() + title[1:]


def describe(document: Document) -> list[tuple[str, str]]:
    """What was scored and how, as labelled lines."""
    rules, model = document["rules"], document["model"]
    return [
        ("Data", f"{document['data']}: {document['people']:,} people, {document['walks']:,} walks"),
        *([("Model", f"{model['folder'] or ''} weights {model['fingerprint'][:12]}".strip())] if model else []),
        ("Protocol", f"{document['protocol']}, {document['metric']} distance"),
        ("Gallery", rules["gallery"]),
        ("Probes", rules["probes"]),
        ("Ranking", rules["ranking"]),
    ]


def result_tables(document: Document) -> list[Table]:
    tables = [_conditions(document, direction) for direction in document["results"]]
    if document["open_set"]:
        tables.append(_open_set(document))
    tables += [_decisions(direction, rows) for direction, rows in document["decisions"].items()]
    return tables + [_beside_published(document, direction) for direction in document["published"]]


def _conditions(document: Document, direction: str) -> Table:
    results, gallery = document["results"][direction], document["gallery"][direction]
    rows = []
    for name, result in results.items():
        interval = "-".join(map(_figure, result["ci95"]["rank1"])) if "ci95" in result else "-"
        first, *others = (_figure(result[metric]) for metric in METRICS)
        rows.append([name, f"{result['probes']:,}", first, interval, *others, _figure(result["chance"], 2)])
    notes = [f"Gallery: {gallery['walks']:,} walks of {gallery['people']:,} people."]
    for key, label in (("empty_cells", "Empty view pairs skipped"), ("probes_left_out", "Probes left out")):
        if counts := [f"{name} {result[key]:,}" for name, result in results.items() if result.get(key)]:
            notes.append(f"{label}: {', '.join(counts)}.")
    header = ["Condition", "Probes", "Rank-1", "95% CI", *(_HEADINGS[metric] for metric in METRICS[1:]), "Chance"]
    return Table(f"{direction_title(direction)} (%)", header, rows, " ".join(notes))


def _open_set(document: Document) -> Table:
    columns = document["open_set"].values()
    rows = [["EER, one to one", *(_figure(rates["eer"]) for rates in columns)]]
    for points in zip(*(rates["operating_points"] for rates in columns), strict=True):
        cells = ["-" if p["fnir"] is None else f"{p['fnir']:.1f} ({p['threshold']:.4g})" for p in points]
        rows.append([f"FNIR at FPIR {points[0]['fpir']:g}%", *cells])
    note = (
        "FNIR is at rank 1, with its distance threshold in brackets. Each probe also searches as a stranger, "
        "with its own person taken out of the gallery. A dash means too few probes to observe that FPIR."
    )
    return Table("Open set (%)", ["Rate", *map(direction_title, document["open_set"])], rows, note)


def _decisions(direction: str, rows: Sequence[Mapping[str, Any]]) -> Table:
    shares = ("named_rightly", "named_wrongly", "strangers_named", "worst_gallery", "refused")
    body = [
        [
            row["condition"],
            f"{row['enrolled']:,}",
            "yes" if row["calibrated"] else "no",
            *(_figure(row[s]) for s in shares),
        ]
        for row in rows
    ]
    header = ["Condition", "Enrolled", "Calibrated", *(share.replace("_", " ").capitalize() for share in shares)]
    note = f"What identify answers by default, over {GALLERIES} galleries drawn from these people."
    return Table(f"{direction_title(direction)}, names given (%)", header, body, note)


def _beside_published(document: Document, direction: str) -> Table:
    columns, published = published_columns(document["protocol"]), document["published"][direction]
    methods = {row["method"]: row["results"] for row in published} | {THIS_RUN: document["results"][direction]}
    rows = [
        [method, *(_figure(results.get(condition, {}).get(metric)) for condition, metric in columns)]
        for method, results in methods.items()
    ]
    header = ["Method", *(_HEADINGS[metric] if condition == OVERALL else condition for condition, metric in columns)]
    others = "".join(f" {row['method']}: {row['source']}." for row in published if row["source"] != PAPER)
    ours = f" They are from the {PAPER}, except:" if any(row["source"] == PAPER for row in published) else ""
    note = f"Published rows were not reproduced here.{ours}{others}"
    return Table(f"{direction_title(direction)}, beside published results (%)", header, rows, note)


def to_text(table: Table) -> str:
    parts = printable(table.caption), aligned(table.header, table.rows), printable(table.note)
    return "\n".join(filter(None, parts))


def document_text(document: Document) -> str:
    return as_text(describe(document), result_tables(document), document["notes"])


def as_text(facts: Sequence[tuple[str, str]], tables: Sequence[Table], notes: Sequence[str]) -> str:
    """A heading is explained under the first table that has it. The notes come last, where a terminal leaves them."""
    parts, explained = ["\n".join(printable(f"{label + ':':<10}{text}") for label, text in facts)], set[str]()
    for table in tables:
        lines = [f"  {term}: {meaning}" for term, meaning in table.meanings.items() if term not in explained]
        parts.append("\n".join([to_text(table), *lines]))
        explained |= set(table.meanings)
    return "\n\n".join(filter(None, [*parts, "\n".join(printable(f"Note: {note}") for note in notes)]))


def to_latex(tables: Sequence[Table], preface: str = "") -> str:
    """Floats for the booktabs package. `preface` joins every caption, so that each table keeps it."""
    lines = [r"% Needs \usepackage{booktabs}"]
    for table in tables:
        caption = " ".join(filter(None, [f"{table.caption}.", preface, table.note])).translate(_LATEX)
        header, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in [table.header, *table.rows]
        )
        lines += [r"\begin{table*}", r"\centering", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}", r"\toprule", header, r"\midrule"]
        lines += [*rows, r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""]
    return "\n".join(lines)


@dataclass(frozen=True)
class _Figure:
    method: str
    protocol: str
    direction: str
    condition: str
    metric: str
    percent: float
    ci95_low: float | None = None
    ci95_high: float | None = None
    source: str = ""


def results_csv(document: Document) -> bytes:
    """One figure a row, which suits a pivot table or a data frame."""
    return to_csv(_Figure, _figures(document))


def _figures(document: Document) -> Iterator[_Figure]:
    protocol, source = document["protocol"], "simulated data" if document["simulated"] else "measured"
    for direction, results in document["results"].items():
        for condition, result in results.items():
            for metric in (*METRICS, "chance"):
                low, high = result.get("ci95", {}).get(metric, (None, None))
                yield _Figure(THIS_RUN, protocol, direction, condition, metric, result[metric], low, high, source)
    for direction, rates in document["open_set"].items():
        points = {f"fnir_at_fpir_{p['fpir']:g}%": p["fnir"] for p in rates["operating_points"]}
        for metric, value in ({"eer": rates["eer"]} | points).items():
            if value is not None:
                yield _Figure(THIS_RUN, protocol, direction, "Overall", metric, value, source=source)
    for direction, rows in document["published"].items():
        for row in rows:
            for condition, result in row["results"].items():
                for metric, value in result.items():
                    yield _Figure(row["method"], protocol, direction, condition, metric, value, source=row["source"])
