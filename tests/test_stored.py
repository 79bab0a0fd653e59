"""What released versions wrote still opens. `stored/format-1` is a tiny run, as 0.1.0 (commit f02a7e4) left it."""

import shutil

import numpy as np
import pytest
from helpers import FONTS, ROOT

from wildread import Reader
from wildread.imaging.geometry import Patch
from wildread.runtime.folder import ModelFolder
from wildread.training.run_folder import RunFolder
from wildread.training.train import train

RUN = ROOT / "tests/stored/format-1/run"
RAMP = np.arange(32 * 64 * 3).reshape(32, 64, 3).astype(np.uint8)


@pytest.mark.parametrize("device", ["cpu", "cpu:0"], ids=["onnx", "torch"])
def test_a_model_folder_gives_what_it_gave(device):
    pipeline = Reader(RUN / "model", device=device).crop_pipeline
    look = pipeline.viewer.look(Patch.whole(RAMP))
    assert look.frames[3, :4] == pytest.approx([0.056833, 0.058702, 0.053592, 0.069156], abs=1e-4)
    assert look.slots[0, :4] == pytest.approx([0.042956, 0.069559, 0.079329, 0.051641], abs=1e-4)
    assert len(pipeline.judge(RAMP)[0].looks) > 1


@pytest.mark.parametrize("start", [False, True], ids=["from a preset", "from a shipped model that has changed"])
def test_a_run_goes_on(tmp_path, start):
    run, recipe = RunFolder(shutil.copytree(RUN, tmp_path / "run")), tmp_path / "recipe.toml"
    settings = run.recipe.read_text().replace("samples = 40", "samples = 48").replace('"fonts"', f"'{FONTS}'")
    recipe.write_text('start = "vst"\n' + settings[settings.index("[budget]") :] if start else settings)
    assert ModelFolder(train(recipe, run.path)).training["samples"] == 48
    assert [row["step"] for row in run.rows()] == [10, 12]
