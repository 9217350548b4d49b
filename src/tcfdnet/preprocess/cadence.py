"""The stride time and phase of a walk, from any signals that move with it."""

from dataclasses import dataclass

import numpy as np

# Real walkers take 0.9 to 1.3 s a stride. The range is under an octave, so that a step is not taken for a stride.
STRIDE_SECONDS = np.geomspace(0.8, 1.56, 96)
USUAL_STRIDE_S, PRIOR_WEIGHT = 1.1, 1.5
ABOUT_A_STRIDE_S, DRIFT_SHARE = 1.4, 0.1
STANCES = 4
STANCE_SHARPNESS = 2.0


@dataclass(frozen=True)
class Cadence:
    stride_s: float
    regularity: float  # the share of the motion that repeats at that rate, beyond what noise would


def find_cadence(signals: np.ndarray, times: np.ndarray) -> Cadence:
    """The stride whose first two harmonics best explain `signals` (frames, n), which may be unevenly timed."""
    if len(times) < 3:
        return Cadence(USUAL_STRIDE_S, 0)
    angles = 2 * np.pi * times[:, None] / STRIDE_SECONDS[:, None, None] * (1, 2)
    waves = _without_drift(np.concatenate([np.cos(angles), np.sin(angles)], axis=2), times)
    motion = _without_drift(signals, times)
    gram, normal = motion @ motion.T, waves.mT @ waves + 0.005 * len(times) * np.eye(4)
    shares = np.trace(np.linalg.solve(normal, waves.mT @ (gram @ waves)), axis1=1, axis2=2) / max(np.trace(gram), 1e-9)
    best = int((np.log(1.02 - shares) + PRIOR_WEIGHT * np.log(STRIDE_SECONDS / USUAL_STRIDE_S) ** 2).argmin())
    by_chance = 4 / max(len(times) - 2, 5)
    return Cadence(float(STRIDE_SECONDS[best]), float(np.clip((shares[best] - by_chance) / (1 - by_chance), 0, 1)))


def _without_drift(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Slow change would pass for a slow stride. In a walk of about one stride, the two cannot be told apart."""
    if (memory := DRIFT_SHARE * (times[-1] - times[0] - ABOUT_A_STRIDE_S)) > 0:
        values = values[..., 1:, :] - np.exp(-np.diff(times) / memory)[:, None] * values[..., :-1, :]
    return values - values.mean(axis=-2, keepdims=True)


def stance_weights(spread: np.ndarray, times: np.ndarray, stride_s: float) -> np.ndarray:
    """Each frame's weight (stances, frames) in the legs being apart, closing, together and opening."""
    angles = 4 * np.pi * times / stride_s
    widest = np.angle(np.sum((spread - spread.mean()) * np.exp(1j * angles)))
    stances = widest + 2 * np.pi * np.arange(STANCES) / STANCES
    weights = np.exp(STANCE_SHARPNESS * np.cos(angles - stances[:, None]))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
