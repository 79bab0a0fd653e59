"""Adversarial samples in training."""

import contextlib
import copy
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import draw

from wildread.backends.torch import with_weights
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.imaging.lines import MARGIN, line_and_gains
from wildread.imaging.prepare import Orientation
from wildread.modelzoo.folder import WEIGHTS, ModelFolder
from wildread.nn.build import build
from wildread.text.alphabet import Alphabet
from wildread.training.adversarial import Adversary
from wildread.training.finetune.fit import Session, fit_lines
from wildread.training.recipe import Adversarial, Budget
from wildread.training.tasks.lines.batches import line_batches
from wildread.training.tasks.lines.data import LineSample
from wildread.training.tasks.recognition.batches import batches
from wildread.training.train import make_accelerator


def faint(text, ink=110):
    return np.asarray(draw(text, ink=(ink, ink, ink), paper=(130, 130, 130)))


def attack(name, batch_of, **settings):
    """The batch, its changes, and how many times greater they make the loss than random changes as large."""
    torch.manual_seed(0)
    folder = ModelFolder(name)
    network = with_weights(build(folder.network), folder.file(WEIGHTS)).train()
    adversary = Adversary(network, Adversarial(**settings), contextlib.nullcontext)
    batch, before = batch_of(folder.network), copy.deepcopy(network.state_dict())
    change = adversary(batch).images - batch.images
    assert network.training and all(parameter.grad is None for parameter in network.parameters())
    assert all(torch.equal(tensor, before[name]) for name, tensor in network.state_dict().items())
    with torch.no_grad():
        attacked, noisy = (
            adversary.objective(network.eval(), batch._replace(images=batch.images + each))["ctc"]
            for each in (change, change * torch.randn_like(change).sign())
        )
    return batch, change.abs(), attacked / noisy


@pytest.mark.parametrize("name", ["vst", "strtrans"])
def test_a_share_of_the_words_is_made_harder_within_the_budget(name):
    samples = itertools.repeat(Sample(faint("Harbour", ink=122), "Harbour"))  # with more contrast, `vst` resists
    _, change, harder = attack(name, lambda config: next(batches(samples, config, 5)), share=0.5, grey_levels=3)
    assert change.amax((1, 2, 3)).tolist() == [3, 3, 0]
    assert harder > 3


def test_short_lines_are_made_harder_within_their_own_gain_and_long_ones_are_left():
    samples = itertools.cycle(LineSample(faint(text), text) for text in ("Quay", "a line that is too long to attack"))
    batch, change, harder = attack(
        "lines", lambda config: next(line_batches(samples, Alphabet(config.characters), 2, Rng(0))), share=1
    )
    levels = (change.amax(1) / batch.gains.abs().clamp(min=1e-3)).flatten().split((batch.lines[:, 0] * 4).tolist())
    most = {(int(length), round(float(each.max()), 2)) for length, each in zip(batch.lines[:, 1], levels, strict=True)}
    assert most - {(4, 0)} == {(4, 2), (33, 0)}  # a row's last line counts the row's padding as its own
    assert harder > 1.5


@pytest.mark.parametrize("negative", [False, True])
def test_a_lines_gain_is_what_a_grey_level_adds(negative):
    image = np.asarray(draw("Quay", ink=90, paper=150, mode="L").resize((96, 32)))
    image = 255 - image if negative else image.copy()
    line, gains = line_and_gains(image, 96)
    image[3, 40] += 2
    assert (line_and_gains(image, 96)[0] - line)[3, 40 + MARGIN] == pytest.approx(2 * gains[40], rel=0.02)


def test_fine_tuning_attacks_the_users_own_crops(monkeypatch):
    changes, attacked = [], Adversary._attacked

    def spy(self, batch, gains):
        images = attacked(self, batch, gains)
        changes.append(float(((images - batch.images) / gains).nan_to_num().abs().max()))
        return images

    monkeypatch.setattr(Adversary, "_attacked", spy)
    network = build(ModelFolder("lines").network)
    own = SimpleNamespace(endless=lambda rng: itertools.repeat(Sample(faint("Quay"), "Quay", Orientation.UPRIGHT)))
    session = Session(make_accelerator(), lambda *_: None, lambda: False, adversarial=3)
    fit_lines(network, network.config.classes, own, Budget(samples=2), session)
    assert changes == [pytest.approx(3, abs=0.01)]
