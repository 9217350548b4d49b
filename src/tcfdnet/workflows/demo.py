"""The demo: simulated people are enrolled by one sensor and identified by the other, both ways."""

import itertools
import shlex
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tcfdnet.files import atomic_folder
from tcfdnet.gallery import Gallery
from tcfdnet.io import write_walk
from tcfdnet.progress import with_progress
from tcfdnet.reports.demo import Round, Search, write_report
from tcfdnet.walk import Modality
from tcfdnet.workflows.sample import ENROLLED, STRANGERS, Pair, gallery_walks, name_of, probe_walks

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

REPORT = "report.html"
CANDIDATES_SHOWN = 3


@dataclass(frozen=True)
class Outcome:
    folder: Path
    rounds: list[Round]

    def document(self) -> dict[str, Any]:
        results = {round_.direction: asdict(round_.tally()) for round_ in self.rounds}
        return {"report": str(self.folder / REPORT), "simulated": True, "results": results}

    def describe(self) -> str:
        example = shlex.join(str(self.folder / path) for path in ("lidar.db", "walks/walker-01-camera.npz"))
        return "\n".join(
            [
                f"Simulated people: {ENROLLED} enrolled, and {STRANGERS} strangers.",
                *(f"{round_.title}: {round_.tally()}" for round_ in self.rounds),
                f"Report: {self.folder / REPORT}",
                f"Try next: tcfdnet identify {example}",
            ]
        )


def unused_folder(wanted: Path) -> Path:
    numbered = (wanted.with_name(f"{wanted.name}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([wanted], numbered) if not path.exists())


def run_demo(model: "Recognizer", out: Path) -> Outcome:
    """Write the report to `out`, with the two galleries and the probe walks to try the commands on."""
    with atomic_folder(out) as folder:
        enrolled, probes = {}, {}
        for number in with_progress(range(ENROLLED + STRANGERS), "Simulating people"):
            probes[name_of(number)] = probe_walks(number)
            if number < ENROLLED:
                enrolled[name_of(number)] = gallery_walks(number)
        rounds = [_play(model, folder, sensor, enrolled, probes) for sensor in Modality]
        write_report(folder / REPORT, rounds, simulated_model=model.simulated)
    return Outcome(out, rounds)


def _play(
    model: "Recognizer", folder: Path, sensor: Modality, enrolled: dict[str, list[Pair]], probes: dict[str, Pair]
) -> Round:
    searches = []
    with Gallery(folder / f"{sensor.other}.db", model) as gallery:
        for name, pairs in with_progress(enrolled.items(), "Enrolling"):
            gallery.enroll(name, [pair[sensor.other] for pair in pairs], basis="simulated", confirm=True)
        for name, pair in with_progress(probes.items(), "Identifying"):
            write_walk(pair[sensor], folder / "walks" / f"{name.lower().replace(' ', '-')}-{sensor}.npz")
            result = gallery.identify(pair[sensor], CANDIDATES_SHOWN)
            searches.append(Search(name, name in enrolled, pair[sensor], result))
    return Round(sensor, {name: pairs[0][sensor.other] for name, pairs in enrolled.items()}, searches)
