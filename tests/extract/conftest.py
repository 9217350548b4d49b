import numpy as np
import pytest

from tcfdnet.simulate import Population
from tcfdnet.simulate.recordings import SceneCamera, SceneLidar, crossing


@pytest.fixture(scope="session")
def actors():
    """Three people who cross, for four seconds at 10 Hz."""
    return crossing([Population(7).person(i) for i in range(3, 6)], 4, 10, np.random.default_rng(1))


@pytest.fixture(scope="session")
def film(actors):
    """BGR frames of the first person alone."""
    return list(SceneCamera(480, 270).film(actors[:1], 40, np.random.default_rng(0)))


@pytest.fixture(scope="session")
def scans(actors):
    """Scans of the first person alone."""
    return list(SceneLidar(32, 900).scan(actors[:1], 40, np.random.default_rng(0)))
