import pytest
from survey.passers import model, stream

from tcfdnet import Gallery


@pytest.fixture
def gallery(tmp_path):
    return Gallery(tmp_path / "site.db", model())


@pytest.fixture(scope="session")
def _surveyed(tmp_path_factory):
    from tcfdnet.workflows.passers import Passer, Passers
    from tcfdnet.workflows.survey import survey_site

    site = Gallery(tmp_path_factory.mktemp("surveyed") / "site.db", model())
    door, hall = ([Passer(getattr(one, kind)) for one in stream()] for kind in ("camera", "lidar"))
    return site, survey_site(site, [Passers("door", door), Passers("hall", hall)])


@pytest.fixture
def report(_surveyed):
    return _surveyed[1]


@pytest.fixture
def site(_surveyed, tmp_path):
    """A gallery of nobody, whose camera `door` and LiDAR `hall` were surveyed together."""
    _surveyed[0].backup(tmp_path / "surveyed.db")
    return Gallery(tmp_path / "surveyed.db", model())
