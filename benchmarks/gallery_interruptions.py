"""Stop remove, merge, migrate and backup half-way: python benchmarks/gallery_interruptions.py [STOPS]

Each command is stopped by SIGKILL, SIGTERM, SIGHUP or SIGINT at a random moment of its work. After the gallery's next
use, it must hold exactly what it held before or what the finished command leaves, the output must be whole or absent,
an erased person's bytes must be gone, and no other file may remain. Embedding is not at stake, so the model is a stub.
"""

import itertools
import multiprocessing
import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import zlib
from collections import Counter
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import filelock  # noqa: F401 - imported once here, so that stops fall in the work and not in imports
import numpy as np

import tcfdnet.inference
from tcfdnet import Gallery, Modality, cli
from tcfdnet.config import ModelConfig
from tcfdnet.gallery import Records, Template
from tcfdnet.simulate import Population, simulate_walk

SHAPE, PEOPLE, ERASED = (1, 128), 3_000, "person-0007"
COMMANDS = {
    "remove": [ERASED],
    "merge": ["person-0001", "person-0002"],
    "migrate": ["out/new.db"],
    "backup": ["out/new.db"],
}
SIGNALS = [signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGHUP, signal.SIGINT]


def vector(seed):
    return np.random.default_rng(seed).random(SHAPE, np.float32)


def model(fingerprint):
    def embed(walks):
        return [vector(zlib.crc32(fingerprint.encode() + frames[0].tobytes())) for frames, _, _ in walks]

    stub = {"config": ModelConfig(), "frames_of": lambda walk: walk.frames, "embed_rendered": embed}
    return SimpleNamespace(shape=SHAPE, fingerprint=fingerprint, folder=None, cohort={}, **stub)


def build(path):
    gallery, rng = Gallery(path, model("old")), np.random.default_rng(0)
    gallery.enroll_templates((f"person-{n:04}", Template(vector(n), Modality.LIDAR)) for n in range(PEOPLE))
    for n in range(20):
        walk, _ = simulate_walk(Population(0).person(n), "00-nm", "090", rng)
        gallery.enroll(f"person-{n:04}", walk, keep_walks=True, confirm=True)


def contents(path):
    if not path.exists():
        return None
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], f"{path} is damaged"
        tables = "walks LEFT JOIN people ON people.id = person LEFT JOIN kept ON walk = walks.id"
        return db.execute(f"SELECT name, embedding, frames FROM {tables} ORDER BY walks.id").fetchall()


def command(folder, name, started):
    os.chdir(folder)
    # A background job inherits these two as ignored, and could then never be stopped.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    sys.argv = ["tcfdnet", "gallery", name, "home/site.db", *COMMANDS[name]]
    tcfdnet.inference.load = lambda *_: model("new")
    plain_connect = sqlite3.connect

    def connect(*arguments, **options):
        started.set()
        return plain_connect(*arguments, **options)

    sqlite3.connect = connect
    cli.main()


def run(folder, name, stop=None, after=0.0):
    """Returns how long the command worked, and whether the signal stopped it."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "home").mkdir(parents=True)
    shutil.copy(folder.parent / "site.db", folder / "home")
    forking = multiprocessing.get_context("fork")
    started = forking.Event()
    process = forking.Process(target=command, args=(folder, name, started))
    process.start()
    assert started.wait(60), "the command did not start"
    began = time.perf_counter()
    if stop:
        time.sleep(after)
        os.kill(process.pid, stop)
    process.join()
    assert stop or process.exitcode == 0, f"{name} failed"
    return time.perf_counter() - began, process.exitcode != 0


def strays(folder):
    """Any other file that holds something, and any folder that is hidden from the user."""
    expected = [folder / "home/site.db", folder / "out/new.db"]
    others = [path for path in folder.glob("*/**/*") if path not in expected]
    return [path for path in others if path.name.startswith(".") or (path.is_file() and path.stat().st_size)]


def main(stops):
    random.seed(0)
    tally = Counter()
    with tempfile.TemporaryDirectory() as home:
        build(Path(home) / "site.db")
        before, folder, finished = contents(Path(home) / "site.db"), Path(home) / "trial", {}
        site, out = folder / "home/site.db", folder / "out/new.db"
        for name in COMMANDS:
            finished[name] = run(folder, name)[0], contents(site), contents(out)
        for name, stop in itertools.islice(zip(itertools.cycle(COMMANDS), itertools.cycle(SIGNALS)), stops):
            seconds, after, written = finished[name]
            while not run(folder, name, stop, random.uniform(0, seconds))[1]:
                seconds *= 0.8  # it finished first, which does not count
            tally["left files for the next use"] += bool(strays(folder))
            Records(site).require()
            now = contents(site)
            tally["lost or damaged"] += now not in (before, after) or contents(out) not in (None, written)
            erased = name == "remove" and now == after
            tally["left a copy"] += bool(strays(folder)) or (erased and ERASED.encode() in site.read_bytes())
    print(f"{stops} stops: " + ", ".join(f"{count} {what}" for what, count in tally.items()))
    return not (tally["lost or damaged"] or tally["left a copy"])


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 100))
