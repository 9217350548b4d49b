"""Kill writers in mid-enrolment, then run four at once: python benchmarks/gallery_durability.py [KILLS]

Each enrolment is three walks, acknowledged once `enroll_templates` returns. Afterwards every acknowledged
person must be there, every person there must be whole, and SQLite must find the file sound.
"""

import itertools
import multiprocessing
import random
import sqlite3
import sys
import tempfile
import time
import zlib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tcfdnet import Gallery, Modality
from tcfdnet.gallery import Template

MODEL = SimpleNamespace(shape=(16, 256), fingerprint="random", folder=None)
WALKS = 3


def embeddings(name):
    return np.random.default_rng(zlib.crc32(name.encode())).random((WALKS, *MODEL.shape), np.float32)


def keep_enrolling(path, writer, acknowledge):
    gallery = Gallery(path, MODEL)
    acknowledge.send(None)
    for number in itertools.count():
        name = f"{writer}-{number}"
        gallery.enroll_templates((name, Template(walk, Modality.LIDAR)) for walk in embeddings(name))
        acknowledge.send(name)


def run_and_kill(path, writers, seconds, at_least=0):
    """Returns the names that the writers acknowledged before they died."""
    running, names = [], []
    for writer in writers:
        hear, acknowledge = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.Process(target=keep_enrolling, args=(path, writer, acknowledge), daemon=True)
        process.start()
        acknowledge.close()
        running.append((process, hear))
    for _, hear in running:
        hear.recv()
    time.sleep(seconds)
    for process, hear in running:
        names += [hear.recv() for _ in range(at_least)]
        assert process.is_alive(), "a writer failed"
        process.kill()
        process.join()
        try:
            while True:
                names.append(hear.recv())
        except EOFError:
            pass
    return names


def check(path, acknowledged):
    present = {person.name for person in Gallery(path, MODEL).people()}
    with closing(sqlite3.connect(path)) as db:
        sound = db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        query = "SELECT embedding FROM walks JOIN people ON people.id = person WHERE name = ? ORDER BY walks.id"
        stored = {name: b"".join(row[0] for row in db.execute(query, [name])) for name in present}
    lost = len(set(acknowledged) - present)
    damaged = sum(stored[name] != embeddings(name).tobytes() for name in present)
    print(f"{len(acknowledged)} acknowledged, {lost} lost, {damaged} damaged, file sound: {sound}")
    return bool(acknowledged) and sound and not lost and not damaged


def main(kills):
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        path, acknowledged, torn = Path(folder) / "killed.db", [], 0
        for kill in range(kills):
            acknowledged += run_and_kill(path, [kill], random.uniform(0, 0.02), at_least=kill % 2)
            torn += Path(f"{path}-journal").exists()
        print(f"{kills} kills, {torn} of them inside a transaction: ", end="")
        survived = check(path, acknowledged)

        path = Path(folder) / "shared.db"
        print("4 writers at once on a new gallery: ", end="", flush=True)
        return check(path, run_and_kill(path, "abcd", kills / 100, at_least=5)) and survived


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 200))
