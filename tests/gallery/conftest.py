import pytest
from gallery.fakes import FakeModel, scans_of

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
