"""An echo of lines or of scenes differs from its first showing, and its labels still hold."""

import itertools
import pickle

import numpy as np
import pytest
import torch
from helpers import FONTS, draw

from wildread.backends.torch import with_weights
from wildread.data.rng import Rng
from wildread.modelzoo.folder import WEIGHTS, ModelFolder
from wildread.nn.build import build
from wildread.text.alphabet import Alphabet
from wildread.training.accel.augment import changed
from wildread.training.recipe import Budget, DataSettings, Recipe
from wildread.training.tasks.detection import SceneBatch
from wildread.training.tasks.lines.batches import line_batches
from wildread.training.tasks.lines.data import LineSample
from wildread.training.tasks.objective import objective
from wildread.training.tasks.task import Stream, task_for


def test_an_echo_of_lines_still_reads_as_its_labels():
    folder = ModelFolder("lines")
    network = with_weights(build(folder.network), folder.file(WEIGHTS))
    samples = itertools.cycle(LineSample(np.asarray(draw(text)), text) for text in ("Quay 4.5", "Žluté pole, kde je"))
    batch = next(line_batches(samples, Alphabet(folder.network.characters), 2, Rng(0)))
    echo = changed(batch, torch.manual_seed(0))
    assert (echo.images - batch.images).std() > 0.2 * batch.images.std()
    assert not echo.images.transpose(1, 2)[batch.gains == 0].any()
    with torch.no_grad():
        assert objective(network)(network, echo)["ctc"] < 0.1


def test_an_echo_of_scenes_moves_the_targets_with_the_pixels():
    cells = torch.rand(6, 8, 8, generator=torch.manual_seed(0)) < 0.3
    pixels, halves = (cells.repeat_interleave(n, 1).repeat_interleave(n, 2) for n in (4, 2))
    core, shape = halves[:, None].expand(-1, 2, -1, -1).float(), cells[:, None, None].expand(-1, 2, 3, -1, -1).float()
    batch = SceneBatch((pixels[..., None].expand(-1, -1, -1, 3) * 255).byte(), core, 2 * core, shape)
    echo = changed(batch, torch.manual_seed(0))
    assert not torch.equal(echo.shape, shape)
    assert torch.equal(echo.weight, 2 * echo.core)
    assert torch.equal(echo.core[:, 1, ::2, ::2], echo.shape[:, 0, 2])
    for image, marked in zip(echo.images, echo.shape[:, 0, 0] > 0, strict=True):
        assert ((image[1::4, 1::4, 0] > 127) ^ marked).unique().numel() == 1  # some are negatives


@pytest.mark.parametrize("model", ["vst", "lines", "detector"])
def test_a_worker_that_is_not_forked_makes_the_same_batches(model):
    recipe = Recipe(start=model, budget=Budget(samples=1), data=DataSettings(fonts=[FONTS]), optimiser={"batch": 1})
    stream = Stream(task_for(recipe, judging=False, stored=None).batches, "a")
    assert next(iter(pickle.loads(pickle.dumps(stream)))).images.equal(next(iter(stream)).images)
