import pytest
from helpers import ROOT

from wildread.errors import RecipeError
from wildread.training.recipe import read_recipe

BASE = '[model]\npreset = "vst-compact"\n{model}\n[budget]\nsamples = 10\n{rest}'


@pytest.mark.parametrize("path", sorted((ROOT / "recipes").glob("*.toml")), ids=lambda path: path.name)
def test_the_shipped_recipes_are_valid(path):
    assert read_recipe(path).network().network in path.stem


@pytest.mark.parametrize(
    ("model", "rest", "message"),
    [
        ("", "minuets = 3", r"budget.minuets: unknown key \(did you mean minutes\?\)"),
        ("", "[optimizer]", r"optimizer: unknown key \(did you mean optimiser\?\)"),
        ("", "[[data.real]]\npath = 'x'\nrepeats = 2", "data.real.0.repeats: unknown key"),
        ("visual_layer = 1", "", r"model.visual_layer: unknown key \(did you mean visual_layers\?\)"),
        ("heads = 7", "", "7 heads don't divide"),
        ("", "[data]\nreal_share = 2", "data.real_share"),
        ("", "[data.kinds]\nplates = 1", "plates"),
        ("", "minutes = ten\n", "line 6"),
    ],
)
def test_a_mistake_is_named(tmp_path, model, rest, message):
    (tmp_path / "r.toml").write_text(BASE.format(model=model, rest=rest))
    with pytest.raises(RecipeError, match=message):
        read_recipe(tmp_path / "r.toml")


def test_paths_start_from_the_recipes_folder(tmp_path):
    (tmp_path / "r.toml").write_text(BASE.format(model="", rest="[data]\nfonts = ['fonts']"))
    assert read_recipe(tmp_path / "r.toml").data.fonts == (tmp_path / "fonts",)
