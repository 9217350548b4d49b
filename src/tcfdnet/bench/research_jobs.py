"""The commands that make and measure data and models."""

from tcfdnet.bench.inputs import SEED, Inputs
from tcfdnet.bench.jobs import Job, Jobs
from tcfdnet.data.prepare import prepare
from tcfdnet.data.simulate import simulate
from tcfdnet.data.store import Store
from tcfdnet.evaluation.compare import compare
from tcfdnet.evaluation.evaluate import evaluate
from tcfdnet.evaluation.inspect import inspect
from tcfdnet.text import load_dictionary
from tcfdnet.text.checks import find_problems
from tcfdnet.training.ablate import ablate
from tcfdnet.training.adapt import LEAST_PASSES, adapt
from tcfdnet.training.adapt_passes import from_dataset
from tcfdnet.training.distil_tower import distil_tower
from tcfdnet.training.export import export
from tcfdnet.training.train import train


def research_jobs(given: Inputs) -> Jobs:
    model, new, size, device = given.model, given.new_path, given.size, given.device
    on, steps = given.model_options, f"train.steps={size.steps}"

    def inspect_walk() -> Job:
        walk = given.walks[1]
        return Job(
            lambda: inspect(walk, model.folder, out=new(".png")),
            lambda: ["inspect", walk, "--out", new(".png"), "--model", model.folder],
        )

    def simulate_people() -> Job:
        return Job(lambda: simulate(new(), size.people, SEED), lambda: ["simulate", new(), "--subjects", size.people])

    def pack() -> Job:
        source = given.unpacked
        return Job(lambda: prepare(source, new()), lambda: ["prepare", source, new()])

    def train_small() -> Job:
        data = given.packed
        return Job(
            lambda: train("small", data, new(), [steps], device=device),
            lambda: ["train", "small", "--data", data, "--out", new(), "--set", steps, "--device", device],
        )

    def adapt_model() -> Job:
        simulate(data := new(), LEAST_PASSES + size.people, SEED)
        return Job(
            lambda: adapt(
                lambda config: from_dataset(data, config, None, []), new(), [steps], init=model.folder, device=device
            ),
            lambda: ["adapt", "--data", data, "--out", new(), "--set", steps, *on],
        )

    def ablate_controls() -> Job:
        simulate(data := new(), size.people, SEED, test_subjects=size.people // 2)
        options = ["--study", "controls", "--seeds", 1, "--set", steps, "--device", device]
        return Job(
            lambda: ablate("paper-small", data, new(), ["controls"], 1, [steps], device),
            lambda: ["ablate", "--data", data, "--out", new(), *options],
        )

    def distil() -> Job:
        data, images = given.packed, 10 * size.people
        options = ["--data", data, "--images", images, "--steps", size.steps]
        return Job(
            lambda: distil_tower("tiny", Store(data), new(".safetensors"), images, size.steps),
            lambda: ["distil-tower", "tiny", "--out", new(".safetensors"), *options],
        )

    def score() -> Job:
        data = given.packed
        return Job(lambda: evaluate(data, model), lambda: ["evaluate", data, *on])

    def compare_twice() -> Job:
        data = given.packed
        command = ["compare", data, model.folder, model.folder, "--device", device]
        return Job(lambda: compare(data, [model, model]), lambda: command)

    def export_model() -> Job:
        folder = given.model_to_trace
        return Job(lambda: export(new(), folder), lambda: ["export", "--out", new(), "--model", folder])

    def add_graphs() -> Job:
        folder = given.model_to_trace
        return Job(None, lambda: ["add-graphs", folder])  # a process traces each kind of network only once

    def show_dictionary() -> Job:
        path = given.dictionary
        return Job(lambda: load_dictionary(path), lambda: ["dictionary", "show", path])

    def check_dictionary() -> Job:
        path = given.dictionary
        return Job(lambda: find_problems(load_dictionary(path)), lambda: ["dictionary", "check", path])

    return {
        "inspect": inspect_walk,
        "simulate": simulate_people,
        "prepare": pack,
        "train": train_small,
        "adapt": adapt_model,
        "ablate": ablate_controls,
        "distil-tower": distil,
        "evaluate": score,
        "compare": compare_twice,
        "export": export_model,
        "add-graphs": add_graphs,
        "dictionary-show": show_dictionary,
        "dictionary-check": check_dictionary,
    }
