"""Simulated people, seen by a simulated camera and LiDAR. Their walks are raw, like a user's."""

from tcfdnet.simulate.people import Population, Walker
from tcfdnet.simulate.scene import CONDITIONS, DIRECTIONS, VIEWS, Rig, simulate_walk

__all__ = ["CONDITIONS", "DIRECTIONS", "VIEWS", "Population", "Rig", "Walker", "simulate_walk"]
