"""The detection and band losses, against values that were worked out on paper."""

import math

import numpy as np
import pytest
import torch

from wildread.data.sample import Sample
from wildread.imaging.rectify import box_fiducials
from wildread.modelzoo.presets import PRESETS
from wildread.nn.recogniser import Outputs
from wildread.training.tasks.detection import SceneBatch, detection_losses
from wildread.training.tasks.recognition.batches import collate
from wildread.training.tasks.recognition.loss import Omissions, losses

CONFIG = PRESETS["vst-compact"]


def word_targets():
    """Four kernel pixels, of which one is text and one is ignored; and a word's cell beside an empty one."""
    kernel, weight = torch.tensor([[[1.0, 0], [0, 0]]]), torch.tensor([[[1.0, 1], [1, 0]]])
    return SceneBatch(torch.zeros(1), kernel, weight, torch.tensor([[[[0.0, 0]], [[1, 0]], [[0, 0]]]]))


def scene():
    images, *targets = word_targets()
    return SceneBatch(images, *(each[:, None] for each in targets))


def test_a_perfect_detection_costs_nothing_whatever_is_in_ignored_places():
    batch = scene()
    logits, shape = torch.tensor([[[30.0, -30], [-30, 30]]]), batch.shape[:, 0] + torch.tensor([0, 9])
    assert [
        float(term) for term in detection_losses({"core": logits, "shape": shape}, batch).values()
    ] == pytest.approx([0, 0])


def test_the_detection_losses_values():
    batch = scene()
    terms = detection_losses({"core": torch.zeros(1, 2, 2), "shape": batch.shape[:, 0] + 1}, batch)
    cross_entropy, dice = 3 / 4 * math.log(2), (2 * 0.5 + 1) / (3 * 0.25 + 1 + 1)
    assert float(terms["core"]) == pytest.approx(2 * cross_entropy + 1 - dice)
    assert float(terms["shape"]) == pytest.approx((1 - 0.025) * (1 + 2 * 0.3) / 2)


@pytest.mark.parametrize(
    ("shift", "expected"),
    [((0, 0), 0), ((0, 0.1), (0.1 - 0.01) / 2 / 0.5), ((0.1, 0), (0.25 - 0.01) / 2 / 0.5)],
)
def test_the_band_loss_is_the_error_in_text_heights_where_the_band_is_known(shift, expected):
    """The text is half as high as its 32×80 image, so a step across counts for 2.5 steps down."""
    image = np.zeros((32, 80, 3), np.uint8)
    samples = [Sample(image, "a", band=box_fiducials(0.1, 0.25, 0.9, 0.75)), Sample(image, "b")]
    batch = collate(samples, CONFIG.buckets[1], CONFIG)
    band = batch.bands + torch.tensor([shift, (5, 5)])[:, None, None]
    terms = losses(Outputs([], None, None, band), batch, Omissions.of(CONFIG.characters))
    assert float(terms["band"]) == pytest.approx(expected, abs=1e-6)
