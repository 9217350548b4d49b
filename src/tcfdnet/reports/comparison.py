"""The tables of `compare`'s document."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tcfdnet.evaluation.scores import METRICS
from tcfdnet.reports.tables import Document, Table, as_text, direction_title
from tcfdnet.spreadsheet import to_csv

HEADER = ["Condition and model", "Probes", "Rank-1", "Gain", "Paired 95% CI", "Verdict", "Won/lost", "mAP", "mAP gain"]


def describe_comparison(document: Document) -> list[tuple[str, str]]:
    return [
        ("Data", f"{document['data']}: {document['people']:,} people"),
        ("Protocol", f"{document['protocol']}, {document['metric']} distance"),
        *(
            (
                f"Model {number}",
                model["name"] + (f", weights {model['fingerprint'][:12]}" if model["fingerprint"] else ""),
            )
            for number, model in enumerate(document["models"], 1)
        ),
    ]


def comparison_tables(document: Document) -> list[Table]:
    return [
        Table(
            f"{direction_title(direction)} (%)",
            HEADER,
            [_row(f"{name}, model {n}", result) for name, each in results.items() for n, result in enumerate(each, 1)],
        )
        for direction, results in document["results"].items()
    ]


def _row(title: str, result: Mapping[str, Any]) -> list[str]:
    start, mean_precision = [title, f"{result['probes']:,}", f"{result['rank1']:.1f}"], f"{result['mAP']:.1f}"
    if not (gain := result.get("difference")):
        return [*start, "", "", "", "", mean_precision, ""]
    interval = verdict = "-"
    if "ci95" in gain:
        low, high = gain["ci95"]["rank1"]
        interval, verdict = f"{low:+.1f} to {high:+.1f}", "better" if low > 0 else "worse" if high < 0 else "unclear"
    swing = f"{gain['probes_won']:,}/{gain['probes_lost']:,}"
    return [*start, f"{gain['rank1']:+.1f}", interval, verdict, swing, mean_precision, f"{gain['mAP']:+.1f}"]


def comparison_text(document: Document) -> str:
    return as_text(describe_comparison(document), comparison_tables(document), document["notes"])


@dataclass(frozen=True)
class _Figure:
    model: str
    direction: str
    condition: str
    metric: str
    percent: float
    gain: float | None
    gain_ci95_low: float | None
    gain_ci95_high: float | None
    source: str


def comparison_csv(document: Document) -> bytes:
    return to_csv(_Figure, _figures(document))


def _figures(document: Document) -> Iterator[_Figure]:
    source = "simulated data" if document["simulated"] else "measured"
    for direction, results in document["results"].items():
        for condition, each in results.items():
            for model, result in zip(document["models"], each, strict=True):
                gain = result.get("difference", {})
                for metric in METRICS:
                    low, high = gain.get("ci95", {}).get(metric, (None, None))
                    figures = result[metric], gain.get(metric), low, high
                    yield _Figure(model["name"], direction, condition, metric, *figures, source)
