"""Each feature as its user would call it: from Python, as a command, and over HTTP."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tcfdnet.bench.inputs import SEED, Inputs
from tcfdnet.data.prepare import prepare
from tcfdnet.data.simulate import simulate
from tcfdnet.evaluation.evaluate import evaluate
from tcfdnet.evaluation.inspect import inspect
from tcfdnet.gallery import verify
from tcfdnet.io import read_walk
from tcfdnet.training.export import export
from tcfdnet.training.train import train
from tcfdnet.workflows.demo import run_demo
from tcfdnet.workflows.extract import extract
from tcfdnet.workflows.walks import walks_in


@dataclass(frozen=True)
class Job:
    python: Callable[[], Any]
    command: Callable[[], Sequence[object]]
    route: str = ""
    uploads: Mapping[str, Path] = field(default_factory=dict)  # a route with uploads is posted to


def jobs(given: Inputs, model_folder: Path, device: str) -> dict[str, Callable[[], Job]]:
    """Each job is made on demand, since that writes its input."""
    model, new, size = given.model, given.new_path, given.size
    folder = ["--model", model_folder]
    on = [*folder, "--device", device]

    def embed() -> Job:
        walks = given.walks
        return Job(lambda: model.embed(map(read_walk, walks)), lambda: ["embed", *walks, "--out", new(".npz"), *on])

    def enroll() -> Job:
        gallery, walk = given.gallery, given.walks[1]
        return Job(
            lambda: gallery.enroll("new", read_walk(walk)),
            lambda: ["enroll", gallery.path, "new", walk, *on],
            "enroll?name=new",
            {"files": walk},
        )

    def identify(path: Path) -> Job:
        gallery = given.gallery
        return Job(
            lambda: [gallery.identify(found.walk) for found in walks_in(path)],
            lambda: ["identify", gallery.path, path, *on],
            "identify",
            {"files": path},
        )

    def verify_pair() -> Job:
        gallery, (first, second) = given.gallery, given.walks

        def python() -> object:
            one, other = gallery.embed([read_walk(first), read_walk(second)])
            return verify(model, one, other, gallery.site())

        command = ["verify", first, second, "--gallery", gallery.path, *on]
        return Job(python, lambda: command, "verify", {"first": first, "second": second})

    def list_people() -> Job:
        gallery = given.gallery
        return Job(gallery.people, lambda: ["gallery", "list", gallery.path], "people")

    def extract_walks() -> Job:
        video = given.video
        return Job(lambda: extract([video], new()), lambda: ["extract", video, "--out", new()])

    def inspect_walk() -> Job:
        walk = given.walks[1]
        return Job(
            lambda: inspect(walk, model_folder, out=new(".png")),
            lambda: ["inspect", walk, "--out", new(".png"), *folder],
        )

    def simulate_people() -> Job:
        return Job(lambda: simulate(new(), size.people, SEED), lambda: ["simulate", new(), "--subjects", size.people])

    def pack() -> Job:
        source = given.unpacked
        return Job(lambda: prepare(source, new()), lambda: ["prepare", source, new()])

    def train_small() -> Job:
        data, steps = given.packed, f"train.steps={size.steps}"
        return Job(
            lambda: train("small", data, new(), [steps], device=device),
            lambda: ["train", "small", "--data", data, "--out", new(), "--set", steps, "--device", device],
        )

    def score() -> Job:
        data = given.packed
        return Job(lambda: evaluate(data, model), lambda: ["evaluate", data, *on])

    return {
        "embed": embed,
        "enroll": enroll,
        "identify": lambda: identify(given.walks[0]),
        "identify-video": lambda: identify(given.video),
        "identify-scans": lambda: identify(given.scans),
        "verify": verify_pair,
        "list": list_people,
        "extract": extract_walks,
        "inspect": inspect_walk,
        "simulate": simulate_people,
        "prepare": pack,
        "train": train_small,
        "evaluate": score,
        "demo": lambda: Job(lambda: run_demo(model, new()), lambda: ["demo", "--out", new(), *on]),
        "export": lambda: Job(lambda: export(new(), model_folder), lambda: ["export", "--out", new(), *folder]),
    }
