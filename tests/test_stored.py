"""What released versions wrote still opens. `stored/format-1` is a tiny run, as 0.1.0 (commit f02a7e4) left it."""

import shutil

import numpy as np
import pytest
from helpers import FONTS, ROOT

from wildread import Reader
from wildread.imaging.crop import Crop
from wildread.modelzoo.folder import ModelFolder
from wildread.nn.build import build
from wildread.training.checkpoint import RunFolder
from wildread.training.loop import Trainer
from wildread.training.recipe import Budget, read_recipe
from wildread.training.train import make_accelerator, train

RUN = ROOT / "tests/stored/format-1/run"
RAMP = np.arange(32 * 64 * 3).reshape(32, 64, 3).astype(np.uint8)


@pytest.mark.parametrize("device", ["cpu", "cpu:0"], ids=["onnx", "torch"])
def test_a_model_folder_gives_what_it_gave(device):
    recogniser = Reader(RUN / "model", device=device).recogniser
    (output,) = recogniser.model.run([Crop.whole(RAMP)])
    assert output.frames[3, :4] == pytest.approx([0.056833, 0.058702, 0.053592, 0.069156], abs=1e-4)
    assert output.slots[0, :4] == pytest.approx([0.042956, 0.069559, 0.079329, 0.051641], abs=1e-4)
    assert len(recogniser.recognise([RAMP])[0].outputs) > 1


@pytest.mark.parametrize(("budget", "kept"), [(40, True), (48, False)], ids=["over", "going on"])
def test_a_best_score_on_an_old_releases_drawn_set_holds_only_for_a_run_that_is_over(tmp_path, budget, kept):
    run = RunFolder(shutil.copytree(RUN, tmp_path / "run"))
    recipe = read_recipe(run.recipe).model_copy(update={"budget": Budget(samples=budget)})
    trainer = Trainer(recipe, build(recipe.network(run.network_for(recipe.model))), run, make_accelerator())
    assert (trainer.tally.best_score >= 0) == kept


@pytest.mark.parametrize("start", [False, True], ids=["from a changed preset", "from a changed shipped model"])
def test_a_run_goes_on(tmp_path, start):
    run, recipe = RunFolder(shutil.copytree(RUN, tmp_path / "run")), tmp_path / "recipe.toml"
    settings = run.recipe.read_text().replace("samples = 40", "samples = 48").replace('"fonts"', f"'{FONTS}'")
    recipe.write_text('start = "vst"\n' + settings[settings.index("[budget]") :] if start else settings)
    assert ModelFolder(train(recipe, run.path)).training["samples"] == 48
    assert [row["step"] for row in run.rows()] == [10, 12]
