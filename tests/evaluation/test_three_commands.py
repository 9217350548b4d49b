"""From a dataset as released to its tables, with a real network."""

import json
import subprocess
import sys

import pytest
from prepare import released

from tcfdnet import evaluate


@pytest.mark.parametrize(
    ("write", "protocol", "conditions"),
    [
        (released.write_sustech1k, "sustech1k", ["Normal", "Bag", "Overall"]),
        (released.write_raw_sustech1k, "sustech1k", ["Normal", "Bag", "Overall"]),
        (released.write_freegait, "freegait", ["Overall"]),
        (released.write_walks, "walks", ["01-bg", "01-nm", "Other views", "Overall"]),
    ],
)
def test_prepare_train_evaluate(tmp_path, run_cli, tiny_settings, write, protocol, conditions):
    source, packed, run = (tmp_path / name for name in ("source", "packed", "run"))
    write(source)
    settings = tiny_settings | {"train.steps": 2, "train.people": 2, "train.validation_people": 0}
    options = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
    for command in (
        ["prepare", source, packed, "--split", released.write_split(tmp_path / "split.json")],
        ["train", "paper-small", "--data", packed, "--out", run, *options],
        ["evaluate", packed, "--model", run / "model", "--json"],
    ):
        status, stdout, stderr = run_cli(*command)
        assert status == 0, stderr
    document = json.loads(stdout)
    assert (document["protocol"], document["people"], document["published"]) == (protocol, 2, {})
    for results in (document["results"]["camera_to_lidar"], document["results"]["lidar_to_camera"]):
        assert list(results) == conditions
        assert (results["Overall"]["probes"], results["Overall"]["chance"]) == (4, 50)
    assert not any("trained on" in note for note in document["notes"])


def test_two_processes_print_one_document_with_the_figures_of_one(simulated, tiny_model_folder, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = ["--nproc-per-node=2", "-m", "tcfdnet", "evaluate", simulated, "--model", tiny_model_folder]
    options = ["--engine", "reference", "--device", "cpu", "--json", "--csv", tmp_path / "results.csv"]
    run = subprocess.run([*launcher, *command, *options], capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    alone = evaluate(simulated, tiny_model_folder, engine="reference", device="cpu")
    assert json.loads(run.stdout)["results"] == alone["results"]
