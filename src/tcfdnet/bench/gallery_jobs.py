"""The commands that look after a gallery."""

import time
from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np

from tcfdnet.bench.inputs import Inputs
from tcfdnet.bench.jobs import Job, Jobs
from tcfdnet.gallery import Gallery
from tcfdnet.gallery.transactions import transaction
from tcfdnet.io import read_walk
from tcfdnet.workflows.calibrate import calibrate


def gallery_jobs(given: Inputs) -> Jobs:
    gallery, new, on = given.gallery, given.new_path, given.model_options

    def plain(python: Callable[[], Any], verb: str, *arguments: object, route: str = "") -> Callable[[], Job]:
        request = (lambda: route) if route else None
        return lambda: Job(python, lambda: ["gallery", verb, gallery.path, *arguments], request)

    def on_spare_people(
        python: Callable[[str], Any], words: Callable[[str], list[object]], route: Callable[[str], str]
    ) -> Callable[[], Job]:
        """A change that can be made to each person only once. `words` start with the verb."""

        def job() -> Job:
            names = given.spare_people()

            def command() -> list[object]:
                verb, *arguments = words(next(names))
                return ["gallery", verb, gallery.path, *arguments]

            return Job(lambda: python(next(names)), command, lambda: route(next(names)))

        return job

    def walk_of(name: str) -> int:
        return gallery.walks(name)[0].id

    def migrate() -> Job:
        old = Gallery(new(".db"), given.model)
        for person in sorted(path for path in given.unpacked.iterdir() if path.is_dir()):
            walks = [read_walk(path) for path in person.glob("00-nm/*/*.npz")]
            old.enroll(person.name, walks, keep_walks=True, confirm=True)
        return Job(
            lambda: Gallery.migrate(old.path, new(".db"), given.model),
            lambda: ["gallery", "migrate", old.path, new(".db"), *on],
        )

    def backup() -> Job:
        return Job(lambda: gallery.backup(new(".db")), lambda: ["gallery", "backup", gallery.path, new(".db")])

    def list_passes() -> Job:
        """As many as the gallery has walks, over the last day. Watching that many would take days."""
        times = np.linspace(time.time() - 86_400, time.time(), given.size.gallery_walks).tolist()
        with transaction(gallery.path, write=True) as db:
            db.executemany(
                "INSERT INTO passes (at, until, sensor, person, reason, clock, recorded)"
                " VALUES (?1, ?1 + 5, 'hall', ?2, 'Close enough.', 'stream', ?1)",
                zip(times, cycle(person.id for person in gallery.people(limit=10))),
            )
        return Job(gallery.passes, lambda: ["passes", gallery.path], lambda: "GET passes")

    return {
        "passes": list_passes,
        "list": plain(gallery.people, "list", route="GET people"),
        "walks": plain(lambda: gallery.walks("p0"), "walks", "p0", route="GET person/walks?name=p0"),
        "sensors": plain(gallery.sensors, "sensors"),
        "log": plain(gallery.events, "log", route="GET log"),
        "info": plain(gallery.summary, "info", route="GET gallery"),
        "gallery-export": plain(lambda: gallery.export("p0"), "export", "p0", route="GET person?name=p0"),
        "backup": backup,
        "migrate": migrate,
        "check": plain(gallery.check, "check", *on, route="GET misfits"),
        "rename": on_spare_people(
            lambda name: gallery.rename(name, f"x{name}", confirm=True),
            lambda name: ["rename", name, f"x{name}", "--confirm"],
            lambda name: f"PATCH person?name={name}&new_name=x{name}&confirm=true",
        ),
        "move": on_spare_people(
            lambda name: gallery.move(walk_of(name), "p1"),
            lambda name: ["move", walk_of(name), "p1"],
            lambda name: f"PATCH walk?walk={walk_of(name)}&name=p1",
        ),
        "merge": on_spare_people(
            lambda name: gallery.merge(name, "p2"),
            lambda name: ["merge", name, "p2"],
            lambda name: f"POST person/merge?name={name}&into=p2",
        ),
        "remove": on_spare_people(gallery.remove, lambda name: ["remove", name], "DELETE person?name={}".format),
        "expire": plain(
            lambda: gallery.expire(365), "expire", "--days", 365, "--confirm", route="PUT retention?days=365"
        ),
        "calibrate": plain(lambda: calibrate(gallery, None), "calibrate", *on),
    }
