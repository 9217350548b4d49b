"""A model that knows people by their walks' number of frames, for tests that need sure answers."""

import zlib
from functools import cache

import numpy as np

from tcfdnet import Modality, Walk
from tcfdnet.config import ModelConfig
from tcfdnet.scoring.distance import distance
from tcfdnet.simulate import Population, Rig, simulate_walk

DIM = 32


def unit(values):
    return (values / np.linalg.norm(values, axis=-1, keepdims=True)).astype(np.float32)


class FakeModel:
    metric, shape, simulated = "cosine", (1, DIM), True
    folder, is_default, config = None, False, ModelConfig()

    def __init__(self, fingerprint="fake", cohort=200):
        self.fingerprint, self.seed = fingerprint, zlib.crc32(fingerprint.encode())
        people = np.arange(1000, 1000 + cohort)
        self.cohort = {m: np.array([self.vector(person, m) for person in people]) for m in Modality}

    def vector(self, person, modality, take=0):
        # RandomState's streams never change, so the stored gallery stays this model's.
        who = np.random.RandomState([self.seed, person]).standard_normal(self.shape)
        how = np.random.RandomState([person, take, modality == "lidar"]).standard_normal(self.shape)
        return unit(who + 0.2 * how)

    def frames_of(self, walk):
        return walk.frames

    def embed_rendered(self, walks):
        return np.array([self.vector(len(frames) - 10, modality) for frames, modality, _ in walks])

    def distance(self, a, b):
        return distance(a, b, self.metric)


@cache
def _walks():
    return simulate_walk(Population(0).person(0), "00-nm", "090", np.random.default_rng(0), Rig(seconds=8))


def masks_of(person):
    return Walk.from_masks(_walks()[0].frames[: 10 + person], fps=10)


def scans_of(person):
    return Walk.from_points(_walks()[1].frames[: 10 + person])
