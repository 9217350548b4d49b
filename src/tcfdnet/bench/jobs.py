"""A command as its user would call it: from Python, from a shell, and over HTTP. Here, those that take walks."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tcfdnet.bench.inputs import Inputs
from tcfdnet.gallery import Gallery, verify
from tcfdnet.io import read_walk
from tcfdnet.walk import Modality
from tcfdnet.watch import watch
from tcfdnet.workflows.demo import run_demo
from tcfdnet.workflows.extract import extract
from tcfdnet.workflows.passers import read_passers
from tcfdnet.workflows.survey import survey_site
from tcfdnet.workflows.walks import ReadOptions, walks_in


@dataclass(frozen=True)
class Job:
    python: Callable[[], Any] | None
    command: Callable[[], Sequence[object]]
    request: Callable[[], str] | None = None  # the method and the route, as in "GET people"
    uploads: Mapping[str, Path] = field(default_factory=dict)


Jobs = dict[str, Callable[[], Job]]  # each is made on demand, since that writes its input


def walk_jobs(given: Inputs) -> Jobs:
    model, new, on = given.model, given.new_path, given.model_options

    def embed() -> Job:
        walks = given.walks
        return Job(lambda: model.embed(map(read_walk, walks)), lambda: ["embed", *walks, "--out", new(".npz"), *on])

    def enroll() -> Job:
        gallery, walk = given.gallery, given.walks[1]
        return Job(
            lambda: gallery.enroll("new", read_walk(walk)),
            lambda: ["enroll", gallery.path, "new", walk, *on],
            lambda: "POST enroll?name=new",
            {"files": walk},
        )

    def identify(path: Path) -> Job:
        gallery = given.gallery
        return Job(
            lambda: [gallery.identify(found.walk) for found in walks_in(path)],
            lambda: ["identify", gallery.path, path, *on],
            lambda: "POST identify",
            {"files": path},
        )

    def verify_pair() -> Job:
        gallery, (first, second) = given.gallery, given.walks

        def python() -> object:
            one, other = gallery.embed([read_walk(first), read_walk(second)])
            return verify(model, one, other, gallery.site())

        command = ["verify", first, second, "--gallery", gallery.path, *on]
        return Job(python, lambda: command, lambda: "POST verify", {"first": first, "second": second})

    def extract_walks() -> Job:
        video = given.video
        return Job(lambda: extract([video], new()), lambda: ["extract", video, "--out", new()])

    def survey() -> Job:
        walks = given.unpacked

        def python() -> object:
            passers = read_passers("door", [walks], ReadOptions(), Modality.CAMERA)
            return survey_site(Gallery(new(".db"), model), [passers])

        return Job(python, lambda: ["survey", new(".db"), "door", walks, "--modality", "camera", *on])

    def watch_video() -> Job:
        gallery = given.gallery

        def unread() -> Path:  # a gallery notes what it has watched
            return Path(shutil.copy(given.video, new(".mp4")))

        return Job(
            lambda: list(watch(gallery, {"door": str(unread())})),
            lambda: ["watch", gallery.path, f"door={unread()}", *on],
        )

    return {
        "embed": embed,
        "enroll": enroll,
        "identify": lambda: identify(given.walks[0]),
        "identify-video": lambda: identify(given.video),
        "identify-scans": lambda: identify(given.scans),
        "verify": verify_pair,
        "extract": extract_walks,
        "survey": survey,
        "watch": watch_video,
        "demo": lambda: Job(lambda: run_demo(model, new()), lambda: ["demo", "--out", new(), *on]),
    }
