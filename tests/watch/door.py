"""Footage of a simulated door, and a gallery that knows who passes it."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import datetime
from functools import cache

from gallery.real import NAMES, model, template
from videos import encode

from tcfdnet import Gallery, Modality
from tcfdnet.simulate.recordings import SceneCamera
from tcfdnet.workflows.door import CROSSING_S, FPS, crossing_of, filmed
from tcfdnet.workflows.walks import find

CAMERA = SceneCamera(480, 270)
LEAD_S = 3
WALKERS = [(0, False), (1, True)]  # each one's number, and whether they go left
EXPECTED = [("Ada", "right"), ("Ben", "left")]
BEGAN = datetime(2027, 1, 4, 8, 0, 0)


@cache
def frames():
    """BGR: the empty scene, each walker in turn, and the empty scene."""
    walks = [frame for walker in WALKERS for frame in filmed([crossing_of(*walker)], CROSSING_S, CAMERA)]
    empty = list(filmed([], LEAD_S, CAMERA))
    return [*empty, *walks, *empty]


def record(path, start_s=0, end_s=None, **options):
    """As a camera does: a key frame each second, and none out of order."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = frames()[round(start_s * FPS) : end_s and round(end_s * FPS)]
    return encode(path, part, FPS, **{"g": str(FPS), "bf": "0", "crf": "20"} | options)


@cache
def walks_in(video):
    return find(video).walks


def enrolled(path, video):
    """The walkers are enrolled from this very footage, so that any model names them."""
    gallery = Gallery(path, model())
    gallery.enroll_templates((NAMES[n], template(n, 0, Modality.CAMERA)) for n in range(len(WALKERS), len(NAMES)))
    for name, found in zip(NAMES[: len(WALKERS)], walks_in(video), strict=True):
        gallery.enroll(name, found.walk, confirm=True)
    return gallery


def who(passes):
    return [(each.match, each.direction) for each in passes]


def seconds(at):
    return datetime.fromisoformat(at).timestamp()


@contextmanager
def watching(*arguments, **options):
    """`tcfdnet watch --json` as a process, with the lists `passes` and `said` of what it prints."""
    command = [sys.executable, "-m", "tcfdnet", "watch", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        process.passes, process.said = [], []
        readers = [
            threading.Thread(target=lambda: [process.passes.append(json.loads(line)) for line in process.stdout]),
            threading.Thread(target=lambda: [process.said.append(line) for line in process.stderr]),
        ]
        for reader in readers:
            reader.start()
        try:
            yield process
        finally:
            process.kill()
            for reader in readers:
                reader.join()
