"""With a GPU, test_training.py and test_finetune.py use it too."""

import copy
import itertools
from dataclasses import replace

import pytest
import torch
from helpers import FONTS, ROOT, draw

from wildread import Reader
from wildread.modelzoo.presets import PRESETS
from wildread.nn.build import build
from wildread.training.optimisers import make_optimisers
from wildread.training.recipe import Adversarial, DataSettings, OptimiserSettings
from wildread.training.steps import CudaGraphStepper, Stepper
from wildread.training.tasks.recognition.batches import batches
from wildread.training.tasks.recognition.data import TrainingData
from wildread.training.train import make_accelerator

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(("preset", "optimiser"), [("vst-compact", "muon"), ("strtrans-compact", "adam")])
@pytest.mark.parametrize("attack", [Adversarial(), Adversarial(share=0.25)])
def test_replayed_steps_learn_as_plain_ones_do(preset, optimiser, attack):
    config = replace(PRESETS[preset], band_head=True, buckets=PRESETS[preset].buckets[2:4])
    samples = TrainingData(DataSettings(fonts=[FONTS]), config).samples("a")
    shown, start, curves = list(itertools.islice(batches(samples, config, 16), 6)), build(config).cuda(), []
    for kind in (Stepper, CudaGraphStepper):
        network = copy.deepcopy(start)
        step = kind(network, make_optimisers(network, OptimiserSettings(name=optimiser)), make_accelerator(), attack)
        terms = [step(shown[n % 3 :: 3], 1e-3 * (1 - n / 12)) for n in range(12)]
        curves.append([float(each["loss"]) for group in terms for each in group])
        assert step.finite
    assert curves[1] == pytest.approx(curves[0], rel=0.05)
    assert curves[1][-1] < 0.8 * curves[1][0]


def test_a_gpu_reads_as_a_cpu_does(reader):
    on_gpu, photo = Reader(device="cuda"), ROOT / "examples" / "street.png"
    assert on_gpu.read_crop(draw("Harbour 42")).text == "Harbour 42"
    assert on_gpu.read(photo).text == reader.read(photo).text
