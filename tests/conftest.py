import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).parents[2] / "shared" / "data"

# Tests run in several processes, and many start more: one thread each avoids contention.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--hub", action="store_true", help="also run the tests that download pretrained models")


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    if item.get_closest_marker("hub") and not item.config.getoption("--hub"):
        pytest.skip("downloads a pretrained model; pass --hub")


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture
def run_cli(capsys, monkeypatch):
    """Run the command line in this process, and return (exit status, stdout, stderr)."""
    from tcfdnet.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["tcfdnet", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def torchrun():
    """The start of a command that runs two processes on loopback."""
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *meeting]


# A network small enough to train in a test, with every block of the paper.
TINY = {
    "model.widths": [4, 8, 8, 16],
    "model.part_dim": 8,
    "model.mf_heads": 2,
    "model.frames": 2,
    "train.people": 4,
    "train.walks": 2,
    "train.validation_people": 2,
}


@pytest.fixture(scope="session")
def tiny_settings():
    """Overrides for the recipe `paper-small`."""
    return TINY


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A packed dataset of ten training people and four test people."""
    from tcfdnet.data.simulate import simulate

    folder = tmp_path_factory.mktemp("simulated")
    simulate(folder, 14, seed=1, test_subjects=4)
    return folder


@pytest.fixture(scope="session")
def tiny_model_folder(simulated, tmp_path_factory):
    import tcfdnet

    return tcfdnet.train("paper-small", simulated, tmp_path_factory.mktemp("run"), TINY | {"train.steps": 3}).model


@pytest.fixture(scope="session")
def tiny_model(tiny_model_folder):
    import tcfdnet

    return tcfdnet.load(tiny_model_folder)
