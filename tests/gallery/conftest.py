import json

import pytest
from gallery.fakes import FakeModel, scans_of
from gallery.real import gallery_at

from tcfdnet import Gallery

NAMES = ["Ada", "Ben", "Chloé", "Dev", "Eli", "Fay", "Gus", "Hal"]


@pytest.fixture(scope="session")
def model():
    return FakeModel()


@pytest.fixture
def site(tmp_path, model):
    """Eight people enrolled by LiDAR, who are the fake model's people 0 to 7."""
    gallery = Gallery(tmp_path / "site" / "site.db", model)
    for person, name in enumerate(NAMES):
        gallery.enroll(name, scans_of(person))
    return gallery


@pytest.fixture
def gallery(tmp_path):
    """Eight people enrolled with the shipped model."""
    return gallery_at(tmp_path / "real" / "site.db")


@pytest.fixture
def run_json(run_cli):
    def run(*arguments):
        status, out, error = run_cli(*arguments, "--json")
        assert status == 0, error
        return json.loads(out)

    return run
