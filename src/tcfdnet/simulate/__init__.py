"""Simulated people, seen by a simulated camera and LiDAR. Their walks are raw, like a user's."""

from tcfdnet.simulate.people import Person, Population
from tcfdnet.simulate.scene import CONDITIONS, DIRECTIONS, VIEWS, Site, simulate_walk

__all__ = ["CONDITIONS", "DIRECTIONS", "VIEWS", "Person", "Population", "Site", "simulate_walk"]
