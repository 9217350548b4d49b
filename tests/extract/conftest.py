import sys
from pathlib import Path

import numpy as np
import pytest

# The simulated scenes are the benchmarks' too.
sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))


@pytest.fixture(scope="session")
def actors():
    """Three people who cross, for four seconds at 10 Hz."""
    from extract_scenes import crossing

    from tcfdnet.simulate import Population

    return crossing([Population(7).person(i) for i in range(3, 6)], 4, 10, np.random.default_rng(1))


@pytest.fixture(scope="session")
def film(actors):
    """BGR frames of the first person alone."""
    from extract_scenes import SceneCamera

    return list(SceneCamera(480, 270).film(actors[:1], 40, np.random.default_rng(0)))


@pytest.fixture(scope="session")
def scans(actors):
    """Scans of the first person alone."""
    from extract_scenes import SceneLidar

    return list(SceneLidar(32, 900).scan(actors[:1], 40, np.random.default_rng(0)))
