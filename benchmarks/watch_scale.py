"""How long the list of one day takes, among a million passes of the last 30 days: python benchmarks/watch_scale.py"""

import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np

import tcfdnet
from tcfdnet.gallery import Template
from tcfdnet.gallery.transactions import transaction
from tcfdnet.web import create_app

PASSES, PEOPLE, DAYS = 1_000_000, 1_000, 29
REASON = "Not close enough: a stranger would match this well in about 3.4% of searches, and the limit is 1%."


def filled(path: Path) -> tcfdnet.Gallery:
    rng, gallery = np.random.default_rng(0), tcfdnet.Gallery(path, tcfdnet.load())
    embeddings = rng.standard_normal((PEOPLE, *gallery.model.shape), np.float32)
    gallery.enroll_templates((f"Person {n}", Template(e, tcfdnet.Modality.CAMERA)) for n, e in enumerate(embeddings))
    times = np.sort(time.time() - 86_400 * DAYS * rng.random(PASSES)).tolist()
    people = rng.integers(-PEOPLE // 2, PEOPLE, PASSES).clip(0).tolist()
    with transaction(path, write=True) as db:
        db.executemany(
            "INSERT INTO passes (at, until, sensor, person, reason, direction, clock, chance, recorded)"
            " VALUES (?1, ?1 + 5, ?2, ?3, ?4, 'in', 'stream', 0.03, ?1)",
            ((at, f"door {n % 5}", who or None, REASON) for n, (at, who) in enumerate(zip(times, people, strict=True))),
        )
    return gallery


def report(what: str, action) -> None:
    took = []
    for _ in range(3):
        began = time.perf_counter()
        action()
        took.append(time.perf_counter() - began)
    print(f"{what:<44}{np.median(took):6.3f} s")


with tempfile.TemporaryDirectory() as folder:
    gallery, day = filled(Path(folder) / "site.db"), str(date.today() - timedelta(10))
    client = create_app(gallery, "token").test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer token"
    count = client.get(f"/api/passes?day={day}&limit=1").headers["X-Total-Count"]
    print(f"{count} passes on {day}, in a gallery of {gallery.path.stat().st_size / 1e6:.0f} MB")

    def command(*options: str) -> None:
        words = [sys.executable, "-m", "tcfdnet", "passes", str(gallery.path), "--day", day, *options]
        subprocess.run(words, check=True, capture_output=True)
        Path(folder, "day.csv").unlink(missing_ok=True)

    for options in [], ["--json"], ["--csv", f"{folder}/day.csv"], ["--name", "Person 7"]:
        report(f"tcfdnet passes --day {' '.join(options[:1])}", lambda: command(*options))  # noqa: B023
    for query in "passes?", "passes?limit=12&newest_first=true&", "passes?limit=12&containing=77&", "timeline?":
        report(f"GET /api/{query[:-1]}", lambda: client.get(f"/api/{query}day={day}").json)  # noqa: B023
    began = time.perf_counter()
    gallery.remove("Person 7")
    print(f"{'Erasing a person, which rewrites the file':<44}{time.perf_counter() - began:6.3f} s")
