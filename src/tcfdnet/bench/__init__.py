"""Time the product on this machine. Everything runs on simulated input, and nothing is downloaded."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tcfdnet.bench import embedding, features, start_up, training
from tcfdnet.bench.timing import Measurement, Setup, spread
from tcfdnet.errors import TcfdnetError
from tcfdnet.reports.tables import Table

log = logging.getLogger(__name__)

SUITES = {
    "features": features.measure,
    "start-up": start_up.measure,
    "embedding": embedding.measure,
    "training": training.measure,
}


def bench(suites: Sequence[str], setup: Setup) -> dict[str, list[Measurement]]:
    if unknown := set(suites) - set(SUITES):
        raise TcfdnetError(f"There is no suite {unknown.pop()!r}. Choose from {', '.join(SUITES)}.")
    results: dict[str, list[Measurement]] = {}
    for suite in suites or SUITES:
        with tempfile.TemporaryDirectory(prefix="tcfdnet-") as folder:
            for measurement in SUITES[suite](setup, Path(folder)):
                log.info("%s: %s %s", measurement.name, spread(measurement.rounds), measurement.unit)
                results.setdefault(suite, []).append(measurement)
    return results


def tables(results: dict[str, list[Measurement]]) -> list[Table]:
    return [
        Table(suite, ["", "Median (range)", "Unit"], [[one.name, spread(one.rounds), one.unit] for one in measurements])
        for suite, measurements in results.items()
    ]
