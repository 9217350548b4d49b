"""The blocks that read motion: stances and rhythm."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from tcfdnet.model.rhythm import BANDS, STILL, recurrence
from tcfdnet.model.stances import FixedStances, LearnedStances, mean_frames


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def swinging_legs(frames_per_stride, leg_offsets):
    """Twelve outlines of legs that swing about the middle, each by its own share."""
    swing = 10 * torch.sin(2 * math.pi * torch.arange(12) / frames_per_stride)[:, None, None]
    columns = (torch.arange(40) - 19.5).expand(64, 40)
    return sum((-(((columns - share * swing) / 3) ** 2)).exp() for share in leg_offsets)[None]


@pytest.mark.parametrize("channels", [1, 3])
def test_the_mean_frame_does_not_overflow(channels):
    frames = torch.randint(256, (2, 300, channels, 4, 4), dtype=torch.uint8)
    assert_close(mean_frames(frames), (frames.float().mean(1) / 255).expand(-1, 3, -1, -1))


def test_fixed_stances_separate_legs_apart_from_legs_together():
    apart, together = torch.zeros(2, 64, 64)
    apart[44:, [20, 44]], together[44:, [31, 33]] = 1, 1
    (stances,) = FixedStances(slice(None))(torch.stack([apart, together] * 5)[None])
    assert_close(stances, torch.stack([apart, together, apart + together]), atol=0.05, rtol=0)


def test_each_learned_stance_is_a_weighted_mean_of_its_own_walk():
    outlines = torch.rand(2, 6, 64, 40)
    stances = LearnedStances(3, 64, 40)(outlines).detach()
    frames, blends = outlines.flatten(2).mT, stances.flatten(2).mT
    weights = torch.linalg.lstsq(frames, blends).solution
    assert_close(frames @ weights, blends)
    assert_close(weights.sum(1), torch.ones(2, 3))
    assert 0 < weights.min() < 1 / 6


def test_recurrence_equals_a_version_with_loops():
    outlines = torch.rand(1, 6, 16, 8)
    coarse = F.avg_pool2d(outlines, 2)[0]
    found = recurrence(outlines)[0]
    assert found.shape == (2, BANDS, 4)
    for band, motion in enumerate((coarse - coarse.mean(0)).chunk(BANDS, dim=1)):
        energy = motion.square().sum() / 6 + STILL
        for row, later in enumerate([motion, motion.flip(2)]):
            for lag in range(4):
                pairs = [(motion[time] * later[time + lag]).sum() for time in range(6 - lag)]
                assert_close(found[row, band, lag], sum(pairs) / len(pairs) / energy)


@pytest.mark.parametrize("step", [4, 5, 6])
def test_recurrence_peaks_after_one_step_from_the_side_and_mirrored_from_the_front(step):
    side, front = (recurrence(swinging_legs(2 * step, legs))[0, :, -1] for legs in ([1, -1], [1]))
    assert 2 + side[0, 2:8].argmax() == step
    assert 2 + front[1, 2:8].argmax() == step
