import pytest
from helpers import ROOT

from wildread.errors import RecipeError
from wildread.modelzoo.folder import ModelFolder
from wildread.training.recipe import read_recipe, read_stages

BASE = '[model]\npreset = "vst-compact"\n{model}\n[budget]\nsamples = 10\n{rest}'


@pytest.mark.parametrize("path", sorted((ROOT / "recipes").glob("*.toml")), ids=lambda path: path.name)
def test_the_shipped_recipes_are_valid(path):
    assert all(stage.network().network in path.stem for stage in read_stages(path).values())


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


def test_a_recipe_includes_others_and_is_stored_complete(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "run").mkdir()
    shared = "start = 'vst'\n[data]\nfonts = ['fonts']\nreal_share = 0.1\nkinds = {word = 1}\nreal = [{path = 'é'}]"
    (tmp_path / "shared/a.toml").write_text(shared, "utf-8")
    own = "include = ['shared/a.toml']\nbudget.samples = 5\n[data]\nreal_share = 0.5\nkinds = {plate = 1}"
    (tmp_path / "r.toml").write_text(own + "\n[model]\nread_from = 'secondary'")
    recipe = read_recipe(tmp_path / "r.toml")
    assert recipe.data.fonts == (tmp_path / "shared/fonts",)
    assert (recipe.data.real_share, recipe.data.kinds) == (0.5, {"plate": 1})
    (tmp_path / "shared/a.toml").unlink()
    (tmp_path / "run/recipe.toml").write_text(recipe.to_toml(), "utf-8")
    assert read_recipe(tmp_path / "run/recipe.toml") == recipe


@pytest.mark.parametrize(
    ("included", "message"), [("include = 'r.toml'", "includes itself"), ("=", "a.toml: .*line 1")]
)
def test_a_fault_in_an_included_recipe_is_named(tmp_path, included, message):
    (tmp_path / "r.toml").write_text("include = 'a.toml'")
    (tmp_path / "a.toml").write_text(included)
    with pytest.raises(RecipeError, match=message):
        read_recipe(tmp_path / "r.toml")


STAGED = """
start = "vst"
start_parts = ["convnet"]
optimiser = { rate = 0.1, batch = 7 }
[[stages]]
name = "one"
model.semantic_layers = 0
budget.minutes = 5
optimiser.rate = 0.2
[[stages]]
name = "two"
include = "more.toml"
budget.samples = 9
"""


def staged(folder, text=STAGED):
    (folder / "more.toml").write_text("model.characters = 'aѫ'")
    (folder / "r.toml").write_text(text)
    return folder / "r.toml"


def test_a_stage_keeps_the_recipes_keys_and_only_the_network_of_the_stage_before(tmp_path):
    one, two = read_stages(staged(tmp_path)).values()
    assert (one.optimiser.rate, one.optimiser.batch, one.start_parts) == (0.2, 7, ("convnet",))
    assert (two.optimiser.rate, two.optimiser.batch, two.start_parts, two.budget.minutes) == (0.1, 7, (), None)
    assert two.network().semantic_layers == 0
    assert ["ѫ" in each.network().characters for each in (one, two)] == [False, True]
    assert read_stages(tmp_path / "r.toml", "two", "vst") == {"two": two}


@pytest.mark.parametrize(
    ("change", "first", "message"),
    [
        (('"two"', '"one"'), None, "a name of its own"),
        (('"two"', '"../two"'), None, "a name of its own"),
        (("samples", "sample"), None, "stage two: budget.sample: unknown key"),
        (('include = "more.toml"', 'start = "vst"'), None, "stage two: it starts from the stage before"),
        (("", ""), "three", "no stage called 'three'; there are one, two"),
        (("", ""), "two", "give --start"),
    ],
)
def test_a_mistake_in_the_stages_is_named(tmp_path, change, first, message):
    with pytest.raises(RecipeError, match=message):
        read_stages(staged(tmp_path, STAGED.replace(*change)), first)


@pytest.mark.parametrize(("model", "name"), [("vst", "european"), ("strtrans", "gentle")])
def test_a_shipped_recogniser_is_a_stage_of_a_recipe_from_random_weights(model, name):
    stage = read_stages(ROOT / f"recipes/{model}.toml")[name]
    assert stage.start is None and stage.network() == ModelFolder(model).network
