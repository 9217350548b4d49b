import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).parents[2] / "shared" / "data"

# Tests run in several processes, and many start more: one thread each avoids contention.
os.environ.setdefault("OMP_NUM_THREADS", "1")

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
