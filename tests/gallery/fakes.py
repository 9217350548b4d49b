"""A model that knows people by their walks' number of frames, so that tests need no trained weights."""

import zlib

import numpy as np

from tcfdnet import Modality, Walk
from tcfdnet.scoring.distance import distance

DIM = 32


def unit(values):
    return (values / np.linalg.norm(values, axis=-1, keepdims=True)).astype(np.float32)


class FakeModel:
    metric, shape, simulated = "cosine", (1, DIM), True
    folder, is_default = None, False

    def __init__(self, fingerprint="fake", cohort=200):
        self.fingerprint, self.seed = fingerprint, zlib.crc32(fingerprint.encode())
        people = np.arange(1000, 1000 + cohort)
        self.cohort = {m: np.array([self.vector(person, m) for person in people]) for m in Modality}

    def vector(self, person, modality, take=0):
        # RandomState's streams never change, so the stored gallery stays this model's.
        who = np.random.RandomState([self.seed, person]).standard_normal(self.shape)
        how = np.random.RandomState([person, take, modality == "lidar"]).standard_normal(self.shape)
        return unit(who + 0.2 * how)

    def embed(self, walks):
        return np.array([self.vector(len(walk) - 10, walk.modality) for walk in walks])

    def distance(self, a, b):
        return distance(a, b, self.metric)


def masks_of(person, height=80):
    frames = np.zeros((10 + person, 120, 96), np.uint8)
    for time, frame in enumerate(frames):
        frame[10 : 10 + height, 30 + time % 8 : 30 + time % 8 + height // 4] = 255
    return Walk.from_masks(frames, fps=10)


def scans_of(person, points=400):
    rng = np.random.default_rng(person)
    clouds = rng.random((10 + person, points, 3)) * (0.3, 0.5, 1.7) + (6, 0, -1)
    return Walk.from_points(clouds)
