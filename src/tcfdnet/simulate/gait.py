"""Gaits as one cycle of poses: procedural or from motion capture, blended into a person's own style."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tcfdnet.simulate import skeleton
from tcfdnet.simulate.skeleton import CHEST, COLLAR, FOOT, FOREARM, HEAD, NECK, PELVIS, SHIN, THIGH, UPPER_ARM, WAIST

PHASES = 32
ROLL, PITCH, YAW = range(3)


@dataclass(frozen=True)
class Cycle:
    """One stride, starting as the left foot passes the right."""

    poses: np.ndarray  # (PHASES, segments, 3) rotation vectors
    seconds: float

    def mirrored(self) -> "Cycle":
        return Cycle(np.roll(skeleton.mirrored(self.poses), PHASES // 2, axis=0), self.seconds)

    def at(self, phases: np.ndarray) -> np.ndarray:
        """The poses at `phases`, counted in strides."""
        steps = phases * PHASES
        below = np.floor(steps).astype(int)
        share = (steps - below)[:, None, None]
        return (1 - share) * self.poses[below % PHASES] + share * self.poses[(below + 1) % PHASES]


Performer = Sequence[Cycle]  # strides of one real or procedural person


def procedural_cycle(rng: np.random.Generator) -> Cycle:
    """Joint curves with the shape and size of level walking, with one person's amplitudes."""
    # Curves are written from the left heel's strike, which comes a fifth of a stride after it passes.
    time = np.arange(PHASES) / PHASES - 0.22

    def wave(peak: float, per_stride: int = 1) -> np.ndarray:
        return np.cos(2 * np.pi * per_stride * (time - peak))

    def bump(peak: float, sharpness: float) -> np.ndarray:
        return np.exp(sharpness * (wave(peak) - 1))

    hip = rng.normal(6, 2.5) + rng.normal(21, 2.5) * wave(-0.02) + 4 * wave(0.3, 2)
    knee = rng.uniform(0, 9) + rng.uniform(8, 20) * bump(0.14, 5) + rng.normal(57, 5) * bump(0.72, 2.6)
    ankle = 8 * bump(0.44, 4) - rng.uniform(12, 26) * bump(0.64, 8)
    shoulder = rng.normal(-3, 4) + rng.uniform(5, 24) * wave(0.5)
    elbow = rng.uniform(15, 38) + rng.uniform(4, 17) * wave(0.54)
    spread = rng.uniform(4, 14)

    left = np.zeros((PHASES, len(skeleton.NAMES), 3))
    for segment, forward in (THIGH, hip), (SHIN, hip - knee), (FOOT, hip - knee + ankle):
        left[:, segment[0], PITCH] = -forward
    left[:, [THIGH[0], SHIN[0]], ROLL] = rng.normal(-1.5, 1.3, 2)
    left[:, FOOT[0], YAW] = rng.normal(7, 6)
    left[:, UPPER_ARM[0], ROLL], left[:, UPPER_ARM[0], PITCH] = spread, -shoulder
    left[:, FOREARM[0], ROLL], left[:, FOREARM[0], PITCH] = spread + rng.normal(-2, 4), -shoulder - elbow
    poses = left + Cycle(left, 1).mirrored().poses

    lean, stoop, twist = rng.normal(2, 2.5), rng.normal(3, 4), rng.uniform(2, 7)
    poses[:, [PELVIS, WAIST, CHEST, NECK, HEAD], PITCH] = (lean / 2, lean, lean + stoop / 2, lean + stoop, stoop)
    poses[:, PELVIS, YAW], poses[:, PELVIS, ROLL] = -twist * wave(0), rng.uniform(1, 5) * wave(0.15)
    poses[:, CHEST, YAW], poses[:, CHEST, ROLL] = 0.7 * twist * wave(0), -rng.uniform(0, 2.5) * wave(0.2)
    poses[:, COLLAR] = poses[:, [CHEST, CHEST]]
    return Cycle(np.radians(poses), rng.uniform(0.95, 1.3))


def _posture_noise(rng: np.random.Generator, degrees: float) -> np.ndarray:
    """Mostly symmetric offsets, larger where a body is freer to move."""
    freedom = np.ones((len(skeleton.NAMES), 1))
    freedom[[NECK, HEAD, *FOREARM, *FOOT]], freedom[THIGH + SHIN] = 2, 0.5
    noise = rng.normal(0, np.radians(degrees), (len(skeleton.NAMES), 3)) * freedom
    return 0.9 * noise + 0.5 * skeleton.mirrored(noise)


@dataclass(frozen=True)
class Style:
    """How one person walks: a blend of two performers for each part of the body, and habits of their own."""

    performers: tuple[Performer, Performer]
    blend: np.ndarray  # (segments, 1), the second performer's share
    posture: np.ndarray  # (segments, 3)
    swing: np.ndarray  # (segments, 1)
    tempo: float
    quirks: np.ndarray | float = 0  # (PHASES, segments, 3), added to every stride
    unsteadiness: float = 1  # scales how much the pace varies from walk to walk
    reach: float = 2.1  # a stride's length, over the widest gap between the ankles

    @classmethod
    def draw(cls, rng: np.random.Generator, performers: Sequence[Performer]) -> "Style":
        """Without `performers`, the gait is procedural. With them, one source in five still is."""

        def source() -> Performer:
            if not performers or rng.random() < 0.2:
                return [procedural_cycle(rng)]
            chosen = performers[int(rng.integers(len(performers)))]
            return [cycle.mirrored() for cycle in chosen] if rng.random() < 0.5 else chosen

        blend, swing = np.zeros((2, len(skeleton.NAMES), 1))
        for part, spread in (skeleton.TRUNK, 0.2), (skeleton.ARMS, 0.25), (skeleton.LEGS, 0.06):
            blend[part], swing[part] = rng.uniform(-0.25, 0.6), rng.lognormal(0, spread)
        posture = _posture_noise(rng, 1.5)
        posture[COLLAR, ROLL] += np.radians(rng.uniform(-4, 14)) * np.array([1, -1])
        return cls((source(), source()), blend, posture, swing, rng.lognormal(0, 0.05))

    def widened(self, rng: np.random.Generator, amount: float) -> "Style":
        """Further from the performers. With `amount` 1, people differ about as real ones do, or a little more.

        Among the 164 walkers of Andersson and Araujo (2015), we measure spreads of 11% in stride time, 12% in step
        length and 33% in arm swing.
        """
        swing = self.swing.copy()
        swing[skeleton.LEGS] *= rng.lognormal(0.01 * amount, 0.09 * amount)
        swing[skeleton.ARMS] *= rng.lognormal(0, 0.25 * amount)
        swing[[UPPER_ARM[0], FOREARM[0]]] *= rng.lognormal(0, 0.2 * amount)
        posture = self.posture + _posture_noise(rng, 1.3 * amount)
        # Motion capture bends the knees and splays the forearms by about ten degrees more than silhouettes show.
        straighter, arms_out = amount * np.radians([rng.normal(2.5, 2.5), rng.normal(0, 2.5)])
        posture[THIGH + SHIN, PITCH] += straighter * np.array([1, 1, -1, -1])
        posture[UPPER_ARM + FOREARM, ROLL] += np.outer(
            [arms_out, arms_out - amount * rng.uniform(0, 0.12)], [1, -1]
        ).ravel()
        angles = 2 * np.pi * np.arange(PHASES)[:, None, None] / PHASES
        waves = sum(
            np.cos(n * angles + rng.uniform(0, 7, posture.shape)) * _posture_noise(rng, amount / n) for n in (1, 2)
        )
        quirks = self.quirks + 0.7 * (waves + Cycle(np.asarray(waves), 1).mirrored().poses)
        tempo = self.tempo * rng.lognormal(-0.02 * amount, 0.045 * amount)
        reach = self.reach * rng.lognormal(0.06 * amount, 0.04 * amount)
        return replace(self, posture=posture, swing=swing, tempo=tempo, quirks=quirks, reach=reach)

    def casual(self, rng: np.random.Generator, amount: float) -> "Style":
        """Toward people in the street, whose mean silhouettes differ from those of performers in a studio.

        Their heads are further forward, their shoulders lower, their elbows further out, their feet nearer one line,
        and their steps longer and quicker.
        """
        stoop, neck, shoulders, elbows, legs, knees = np.radians(
            amount * rng.normal((2, 9, -6, 6, -1.2, 2), (2, 6, 3, 3, 0.9, 2))
        )
        posture, swing, sides = self.posture.copy(), self.swing.copy(), np.array([1, -1])
        posture[[CHEST, NECK, HEAD, *COLLAR], PITCH] += stoop, stoop + 1.6 * neck, 0.6 * neck, stoop, stoop
        for pair, roll in (COLLAR, shoulders), (UPPER_ARM, elbows), (FOREARM, -elbows / 3), (THIGH, legs), (SHIN, legs):
            posture[pair, ROLL] += roll * sides
        posture[SHIN, PITCH] -= knees
        swing[skeleton.LEGS] *= 1 + 0.06 * amount
        return replace(self, posture=posture, swing=swing, tempo=self.tempo * (1 - 0.03 * amount))

    def measurements(self) -> np.ndarray:
        """The usual stride time, then the posture and swing of the trunk and the limbs, with both sides averaged."""
        first, second = (np.mean([cycle.poses for cycle in performer], axis=0) for performer in self.performers)
        poses = first + self.blend * (second - first) + self.quirks
        mean, swing = poses.mean(axis=0) + self.posture, poses.std(axis=0) * self.swing
        mean, swing = mean + skeleton.mirrored(mean), swing + swing[skeleton.OTHER_SIDE]
        limbs = [UPPER_ARM[0], FOREARM[0], THIGH[0], SHIN[0]]
        seconds = self.tempo * np.mean([cycle.seconds for cycle in self.performers[0]])
        return np.r_[seconds, mean[[CHEST, HEAD], PITCH], mean[limbs, :2].ravel(), swing[limbs, PITCH], swing[CHEST]]

    def perform(self, rng: np.random.Generator, seconds: np.ndarray) -> tuple[np.ndarray, float]:
        """One walk's poses (frames, segments, 3), and its stride time. No two walks are quite alike."""
        first, second = (performer[int(rng.integers(len(performer)))] for performer in self.performers)
        poses = first.poses + self.blend * (second.poses - first.poses) + self.quirks
        hurry = rng.lognormal(0, 0.04 * self.unsteadiness)
        swing = self.swing * hurry
        swing[skeleton.ARMS] *= rng.lognormal(0, 0.15)
        mean = poses.mean(0)
        poses = mean + self.posture + _posture_noise(rng, 0.8) + swing * (poses - mean)
        usual = np.mean([cycle.seconds for cycle in self.performers[0]])
        stride_time = float(usual + self.unsteadiness * (first.seconds - usual)) * self.tempo / hurry
        drift = np.sin(seconds + rng.uniform(0, 2 * np.pi))[:, None, None] * _posture_noise(rng, 0.8)
        return Cycle(poses, stride_time).at(rng.random() + seconds / stride_time) + drift, stride_time
