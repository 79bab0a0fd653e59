import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import ROOT, draw, run
from PIL import Image

from wildread.explain import Explainer, draw_figure
from wildread.explain.figure import _drawable
from wildread.explain.panels import heated, panels, warped, with_points
from wildread.export.onnx import write_graphs
from wildread.export.recogniser import RecogniserExporter
from wildread.imaging.prepare import prepare
from wildread.modelzoo.checksums import write_checksums
from wildread.modelzoo.configs import parse_config
from wildread.modelzoo.folder import CONFIG, SHIPPED, WORDS
from wildread.modelzoo.presets import PRESETS
from wildread.nn.build import build
from wildread.nn.tps import cell_centres, warp
from wildread.text.alphabet import DEFAULT_CHARACTERS, Alphabet


@pytest.fixture(scope="module")
def explainer():
    return Explainer()


def untrained(preset, folder, **changes):
    """A network, and an explainer of its exported graphs."""
    torch.manual_seed(0)
    one_pass = {"buckets": [(32, 96, 100)], "slots": 6, "layout_head": False, "band_head": False}
    one_pass["stages"] = [stage._replace(blocks=0) for stage in PRESETS[preset].stages]  # quicker to trace
    network = build(parse_config(PRESETS[preset].to_dict() | one_pass | changes)).eval()
    if getattr(network, "tps", None):
        torch.nn.init.normal_(network.tps.aipe.offset.weight, std=0.5)
    graphs = {name: path.name for name, path in write_graphs(RecogniserExporter.graphs(network), folder).items()}
    config = json.loads((SHIPPED / "vst" / CONFIG).read_bytes())
    shutil.copy(SHIPPED / "vst" / WORDS, folder)
    write_checksums(folder, config | {"network": network.config.to_dict(), "graphs": graphs})
    return network, Explainer(folder, prior=False)


def test_vst_has_a_map_for_each_character_from_both_aligners(explainer, reader):
    image = draw("HOTEL")
    explanation = explainer.explain(image)
    assert explanation.reading == reader.read_crop(image)
    (only,) = explanation.passes
    assert (only.text, list(only.attention)) == ("HOTEL", ["A1", "A2"])
    assert not np.allclose(*only.attention.values())
    for maps in only.attention.values():
        np.testing.assert_allclose(maps.sum((1, 2)), np.ones(6), atol=1e-3)
        columns = maps.sum(1) @ np.arange(maps.shape[2])
        assert columns[0] < columns[2] < columns[4]
    assert [[tile.label for tile in panel.tiles] for panel in panels(explanation)] == [[*"HOTEL", "end"]] * 2


def test_a_turned_crop_is_shown_as_it_was_read(explainer):
    upright, turned = (explainer.explain(draw("Garden").rotate(angle, expand=True)) for angle in (0, 90))
    assert turned.reading.angle == 90
    np.testing.assert_array_equal(turned.passes[0].pixels, upright.passes[0].pixels)


def test_a_long_line_shows_each_window_up_to_a_limit(explainer, monkeypatch):
    image = draw("NO PARKING AT ANY TIME ON THIS SIDE OF THE ROAD")
    line = explainer.explain(image)
    assert (len(line.passes) > 2, line.note) == (True, None)
    assert next(panels(line)).title.startswith("Pass 1: A1")
    monkeypatch.setattr("wildread.explain.explainer.MOST_PASSES", 2)
    cut = explainer.explain(image)
    assert (len(cut.passes), cut.note) == (2, f"only the first 2 of {len(line.passes)} passes are shown")


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (300, 5), (40, 40)])
def test_any_crop_gets_a_figure(explainer, shape):
    explanation = explainer.explain(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))
    assert bool(explanation.passes) == (min(shape) > 3)
    assert explanation.passes or "not run" in explanation.note
    assert np.asarray(draw_figure(explanation)).std() > 0


@torch.no_grad()
def test_strtrans_shows_what_torch_computes(tmp_path):
    network, explainer = untrained("strtrans-compact", tmp_path)
    explanation = explainer.explain(draw("HOTEL"))
    (only,) = explanation.passes
    wanted = network.encode(torch.tensor(prepare(only.pixels, network.config.buckets[0])[None]))
    tokens = torch.tensor([[0, *Alphabet(network.config.characters).encode(only.text)][:6]])
    attention = network.decoder(wanted["memory"], tokens)[1][0].reshape(-1, 2, wanted["frames"].shape[1])
    np.testing.assert_allclose(only.attention["decoder"], attention, atol=1e-3)
    np.testing.assert_allclose(only.control_points, wanted["control_points"].reshape(2, 6, 2), atol=1e-3)
    np.testing.assert_allclose(only.sampling_grid, wanted["sampling_grid"][0], atol=1e-3)
    spline, decoder = panels(explanation)
    assert [tile.label for tile in spline.tiles] == ["control points", "under the warp"]
    assert len(decoder.tiles) == len(attention)
    assert draw_figure(explanation).height > 400


@pytest.mark.parametrize(
    ("preset", "changes", "titles"),
    [
        ("vst-compact", {"interaction_layers": 0, "semantic_layers": 0}, ["A1, the first aligner"]),
        ("strtrans-compact", {"rectify": False, "encoder": "sa"}, ["The decoder's attention"]),
    ],
)
def test_an_ablation_shows_the_parts_that_it_has(tmp_path, preset, changes, titles):
    _, explainer = untrained(preset, tmp_path, **changes)
    assert [panel.title for panel in panels(explainer.explain(draw("HOTEL")))] == titles


def test_the_picture_is_warped_as_the_features_are():
    picture, rng = np.asarray(draw("HOTEL").resize((96, 32))), np.random.default_rng(0)
    coarse, fine = (cell_centres(torch.arange(h), torch.arange(w)).reshape(h, w, 2) for h, w in ((8, 24), (32, 96)))
    np.testing.assert_allclose(warped(picture, coarse.numpy()), picture, atol=1)
    for _ in range(5):
        shift = torch.tensor(rng.uniform(-0.4, 0.4, 2), dtype=torch.float32)
        wanted = warp(torch.tensor(picture).permute(2, 0, 1)[None].float(), (fine + shift)[None])[0].permute(1, 2, 0)
        np.testing.assert_allclose(warped(picture, (coarse + shift).numpy()), wanted, atol=10)


def test_heat_and_points_land_where_they_belong():
    grey, attention = np.full((40, 120, 3), 128, np.uint8), np.zeros((2, 6))
    attention[1, 4] = 1
    rows, columns = np.nonzero((light := heated(grey, attention).sum(2, int)) == light.max())
    assert rows.min() >= 29
    assert abs(columns.mean() - 89.5) < 1
    marked = with_points(grey, np.array([[[0.5, -0.5], [1.2, 0]]]))
    assert marked[10, 90].tolist() == marked[20, 132].tolist() == [255, 40, 90]


def test_labels_have_glyphs_or_code_points():
    assert _drawable(DEFAULT_CHARACTERS + "字") == DEFAULT_CHARACTERS + "<U+5B57>"


def test_the_python_in_the_docs_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/explain.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert (names["word"].text, names["maps"].ndim) == ("Bakery", 3)


def test_the_command_needs_no_torch_and_overwrites_nothing_unasked(tmp_path):
    draw("HOTEL").save(tmp_path / "a straße.png")
    code = "import sys; sys.modules.update(torch=None, matplotlib=None); from wildread.cli.app import main; main()"
    command = [sys.executable, "-c", code, "explain", "a straße.png"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=120)
    assert (result.returncode, result.stdout) == (0, "a straße-explained.png\n")
    assert 'read "HOTEL"' in result.stderr
    assert Image.open(tmp_path / "a straße-explained.png").height > 400
    for flags, message in [([], "add --overwrite"), (["--overwrite", "--out", "a straße.png"], "the image itself")]:
        result = run("explain", "a straße.png", *flags, cwd=tmp_path)
        assert (result.returncode, message in result.stderr) == (2, True)
