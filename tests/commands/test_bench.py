import json

import pytest
import typer.main

import tcfdnet
from tcfdnet.bench.features import jobs
from tcfdnet.bench.inputs import SIZES, Inputs
from tcfdnet.bench.networks import network_to_time
from tcfdnet.bench.timing import Setup, spread
from tcfdnet.cli import app
from tcfdnet.config import load_recipe
from tcfdnet.workflows.walks import walks_in


def rounds(run_cli, *arguments):
    status, out, err = run_cli("bench", *arguments, "--json")
    assert status == 0, err
    return {one["name"]: one["rounds"] for suite in json.loads(out).values() for one in suite}


def test_a_feature_is_timed_through_each_interface_at_each_size(run_cli):
    timed = rounds(run_cli, "--feature", "identify", "--rounds", 1)
    faces = "Python", "HTTP", "command"
    assert list(timed) == [f"identify, {size}, {face}" for size in ("small", "large") for face in faces]


def test_every_command_has_a_job_whose_words_parse(tmp_path):
    def leaves(command, words=()):
        children = getattr(command, "commands", {})
        return {leaf for name, child in children.items() for leaf in leaves(child, (*words, name))} or {words}

    root, timed = typer.main.get_command(app), set()
    for job in jobs(Inputs(SIZES["small"], tmp_path / "small", tcfdnet.load(), Setup())).values():
        command, words, path = root, list(map(str, job().command())), ()
        while hasattr(command, "commands"):
            command, path = command.commands[words[0]], (*path, words.pop(0))
        command.make_context("tcfdnet", words)
        timed.add(path)
    # The server is timed apart, and building a dictionary takes whatever time its language model does.
    assert leaves(root) - timed == {("bench",), ("serve",), ("dictionary", "build")}


def test_the_suites_for_a_gpu_run_on_a_cpu(run_cli, tiny_settings):
    settings = [f"--set={key}={value}" for key, value in (tiny_settings | {"model.tower": "tiny"}).items()]
    timed = rounds(run_cli, "embedding", "training", "--rounds", 2, *settings)
    assert timed["paper, tuned against reference"] == pytest.approx([1], abs=1e-4)
    assert len(timed["paper, 4 x 2 walks, ours"]) == len(timed["shipped model"]) == 2


def test_the_tower_that_is_timed_has_the_size_of_vit_b():
    tower = network_to_time(load_recipe("paper").model).tower
    assert sum(weight.numel() for weight in tower.parameters()) == pytest.approx(86e6, rel=0.01)


@pytest.mark.parametrize(("arguments", "choice"), [(["speed"], "start-up"), (["--feature", "enrol"], "enroll")])
def test_an_unknown_name_gets_the_choices(run_cli, arguments, choice):
    status, _, err = run_cli("bench", *arguments)
    assert (status, choice in err) == (2, True)


def test_a_spread_is_the_median_and_the_range():
    assert spread([12345.6, 0.00123456, 2]) == "2 (0.001235 to 12350)"


def test_the_long_walks_that_are_timed_are_read_as_one_walk_each(tmp_path):
    given = Inputs(SIZES["large"], tmp_path / "large", None, Setup())
    assert [len(list(walks_in(path))) for path in given.walks] == [1, 1]
