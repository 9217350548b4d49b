"""The geometry of crops, and the segmenter's training."""

import time

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from tcfdnet.extract.crops import FILL, HEIGHT, Window, overlap
from tcfdnet.training.segmenter.examples import places
from tcfdnet.training.segmenter.network import Seen, Segmenter
from tcfdnet.training.segmenter.train import batches, losses, train

boxes = st.tuples(*[st.integers(0, 100)] * 2, *[st.integers(20, 300)] * 2).map(
    lambda box: np.array([box[0], box[1], box[0] + box[2], box[1] + box[3]])
)


def drawn(box):
    picture = np.zeros((400, 400), np.uint8)
    picture[box[1] : box[3], box[0] : box[2]] = 255
    return picture


@given(boxes, boxes)
def test_overlap_is_that_of_the_pixels(one, other):
    assert overlap(one, other) == pytest.approx(np.sum(drawn(one) & drawn(other)) / np.sum(drawn(one) | drawn(other)))


@given(boxes)
def test_a_box_is_found_again_through_its_crop(box):
    window = Window.fitting(box)
    x, y, width, height = cv2.boundingRect(np.uint8(window.cut(drawn(box)) > 127))
    assert window.in_picture(np.array([x, y, x + width, y + height])) == pytest.approx(box, abs=0.8 * window.scale)
    assert height <= FILL * HEIGHT + 2


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    footage, people = tmp_path_factory.mktemp("footage"), np.zeros((224, 224), np.uint8)
    people[47:177, 92:132] = 1
    cv2.imwrite(str(footage / "a-0.png"), people)
    cv2.imwrite(str(footage / "a-0.jpg"), np.dstack([np.hstack([60 + 150 * people, 60 + 0 * people])] * 3))
    torch.manual_seed(0)
    return next(batches(2, footage, 8, 0, "cpu", 0, 1))


def test_a_figures_box_holds_its_mask_and_the_truth_has_no_loss(examples):
    x, y = places(4)
    corners = torch.cat(torch.broadcast_tensors(x, y) * 2, dim=1)
    people = torch.nn.functional.avg_pool2d(examples.people, 4)
    outside = ((examples.boxes - corners) * torch.tensor([1, 1, -1, -1]).view(4, 1, 1)).amax(1, keepdim=True)
    assert (outside[people == 1] < 0.04).float().mean() > 0.95

    cells = torch.cat([people.logit(1e-4), examples.boxes - corners], dim=1)
    verdict = torch.cat(
        [examples.present & ~examples.close, examples.visible.clamp(0, 1), examples.uncut], dim=1
    ).logit(1e-4)
    right = losses(Seen(examples.mask[:, 0].logit(1e-4), cells, verdict[..., 0, 0]), examples, [x, y])
    guessed = losses(Segmenter()(examples.pair), examples, [x, y])
    assert all(right[name] < 0.5 * guessed[name] for name in right if name != "visible")
    assert right["boxes"] == pytest.approx(0, abs=1e-5)


def test_training_moves_every_weight(examples, tmp_path):
    torch.manual_seed(0)
    before = dict(Segmenter().named_parameters())
    torch.manual_seed(0)
    train([examples], tmp_path / "w.safetensors", time.monotonic() + 600, 0.003, "cpu", None)
    after = load_file(tmp_path / "w.safetensors")
    assert [name for name, weight in before.items() if (weight - after[name]).abs().max() < 1e-5] == []
