"""What a long run needs: stages, new characters, real lines, self-training, and a pack for another machine."""

import itertools
import json
import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import FONTS, draw, encode

from wildread.backends.torch import TorchBackend
from wildread.data.formats.entry import LabelledWord
from wildread.data.formats.parquet import write_parquet
from wildread.data.labels import read_labels
from wildread.data.photos import read_photos
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.errors import RecipeError
from wildread.export.folder import _write_weights
from wildread.modelzoo.folder import CONFIG, WORDS, ModelFolder
from wildread.modelzoo.presets import PRESETS
from wildread.nn.build import build
from wildread.nn.recogniser import Outputs
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import TextRecogniser
from wildread.synth.fonts import FontPool
from wildread.text.alphabet import DEFAULT_CHARACTERS, EUROPEAN_CLASSES, Alphabet
from wildread.training.accel.echo import echoed
from wildread.training.checkpoint import RunFolder
from wildread.training.pack.run import pack
from wildread.training.recipe import read_recipe, read_stages
from wildread.training.self_labels import Teachers, with_self_labels
from wildread.training.start import likely_twins, start_as_twins, take_weights
from wildread.training.tasks.recognition.batches import collate
from wildread.training.tasks.recognition.loss import Omissions, losses
from wildread.training.tasks.recognition.pieces import piece_of
from wildread.training.train import train

COMPACT = PRESETS["vst-compact"]
STAGED = """
model = { preset = "vst-compact", stages = [[8, 2, 2, 0], [8, 2, 2, 0], [24, 4, 1, 0]], hidden = 32, heads = 2 }
data = { fonts = ["fonts"], real = [{ path = "sets/train" }], backgrounds = "sets/train/photos.parquet" }
validation = { real = ["sets/val.csv"], drawn = 0, times = 1 }
optimiser.batch = 2
[[stages]]
name = "one"
budget.samples = 4
[[stages]]
name = "two"
model.alphabet = "european"
budget.samples = 6
"""
WORDS_OF_A_PHOTO = [LabelledWord([(2.0, 2.0), (70.5, 2.0), (70.5, 30.0), (2.0, 30.0)], "Café")]


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "home/fonts").mkdir(parents=True)
    shutil.copy(FONTS / "DejaVuSerif.ttf", tmp_path / "home/fonts")
    sets, noise = tmp_path / "home/sets", np.random.default_rng(0)
    write_parquet(sets / "train/words.parquet", [(encode(draw("Quay")) + noise.bytes(5000), "Quay") for _ in range(60)])
    write_parquet(sets / "train/photos.parquet", [(encode(draw("Café")), WORDS_OF_A_PHOTO)], photos=True)
    draw("Bay").save(sets / "bay.png")
    (sets / "val.csv").write_text("image,text\nbay.png,Bay\n")
    (tmp_path / "home/r.toml").write_text(STAGED)
    return tmp_path / "home/r.toml"


def export_without_graphs(exporter, network, target, history):
    target.mkdir(exist_ok=True)
    _write_weights(network, target)
    exporter.write_extras(target)
    config = {"format": 1, "network": network.config.to_dict(), "graphs": {}, "calibration": {}, "training": history}
    (target / CONFIG).write_text(json.dumps(config))


def test_a_pack_fits_and_trains_by_stages_away_from_its_sources_and_resumes(recipe, tmp_path, monkeypatch):
    packed = pack(recipe, tmp_path / "pack", 0.2)
    assert 0.12e6 < sum(file.stat().st_size for file in packed.parent.rglob("*") if file.is_file()) <= 0.2e6
    original = FontPool([recipe.with_name("fonts")]).latin[0]
    shutil.rmtree(recipe.parent)
    packed = packed.parent.rename(tmp_path / "moved") / packed.name

    data = read_recipe(packed).data
    photos, words = data.real
    assert [photo.words for photo in read_photos(photos.path)] == [WORDS_OF_A_PHOTO]
    assert words.repeat > 2 and words.repeat * len(list(read_labels(words.path))) == pytest.approx(60, abs=0.1)
    (font,) = FontPool(data.fonts).latin
    assert font.characters == original.characters and font.face.glyph("ж").ink.any()

    def stop_in_the_second_stage(progress, row):
        if run.stage("two").checkpoint.exists():
            raise KeyboardInterrupt

    monkeypatch.setattr("wildread.export.folder.Exporter.export", export_without_graphs)
    run = RunFolder(tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        train(packed, run.path, stop_in_the_second_stage)
    assert train(packed, run.path, export=False) is None
    assert ModelFolder(run.model).network.characters == DEFAULT_CHARACTERS
    first = (run.stage("one").model / WORDS).stat().st_mtime_ns
    model = ModelFolder(train(packed, run.path))
    assert (run.stage("one").model / WORDS).stat().st_mtime_ns == first
    assert model.network.characters == EUROPEAN_CLASSES
    assert model.training["samples"] == sum(run.stage(name).rows()[-1]["samples"] for name in read_stages(packed))
    with pytest.raises(RecipeError, match="holds a run in stages"):
        train(run.stage("two").recipe, run.path)


def test_a_pack_that_cannot_fit_is_refused_and_leaves_nothing(recipe, tmp_path):
    with pytest.raises(RecipeError, match="leaves no room for the fonts"):
        pack(recipe, tmp_path / "pack", 0.03)
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ('real = [{ path = "sets/val.csv" }, { path = "sets/val.csv", image_root = "blurred" }]', "in two ways"),
        ('texts = "lost"', r"lost has no \.txt file"),
    ],
)
def test_a_pack_names_what_it_cannot_hold(recipe, tmp_path, data, cause):
    recipe.write_text(STAGED.replace('real = [{ path = "sets/train" }]', data))
    with pytest.raises(RecipeError, match=cause):
        pack(recipe, tmp_path / "pack", 1)


def test_new_characters_start_behind_their_twins_and_spoil_no_reading():
    twins = likely_twins(EUROPEAN_CLASSES, DEFAULT_CHARACTERS)
    assert twins.keys() == set(EUROPEAN_CLASSES) - set(DEFAULT_CHARACTERS)
    assert "".join(map(twins.get, "łőйά²")) == "loua2"
    network = build(replace(ModelFolder("vst").network, characters=EUROPEAN_CLASSES))
    take_weights(network, ModelFolder("vst"))
    start_as_twins(network, twins)
    recogniser = TextRecogniser(RecognitionModel(TorchBackend(network.eval()), network.config))
    texts = ["Harbour", "£4.20", "Crème"]
    assert [each.text for each in recogniser.read([np.asarray(draw(text)) for text in texts])] == texts


def test_a_piece_of_a_long_line_shows_just_its_words(reader):
    text = "The quick brown fox jumps over the lazy dog by the old mill"
    line, rng = np.asarray(draw(text)), Rng(0)
    pieces = [piece_of(line, text, 8, rng) for _ in range(12)]
    assert all(reader.read_crop(image).text == words for image, words in pieces)
    assert len({words for _, words in pieces}) > 6
    assert piece_of(line, "Some other label altogether", 8, rng) is None


@pytest.mark.parametrize(
    ("label", "spaced", "blamed"), [("A1.5", True, True), ("A1.5", False, False), ("A15", False, True)]
)
def test_a_label_without_spaces_does_not_teach_dropping_them(label, spaced, blamed):
    alphabet = Alphabet()
    batch = collate([Sample(np.zeros((32, 80, 3), np.uint8), label, spaced=spaced)], COMPACT.buckets[1], COMPACT)
    read = torch.tensor([alphabet.encode("A 1.5") + [0] * 15])
    table = (torch.nn.functional.one_hot(read, alphabet.classes) * 20.0).log_softmax(2)
    assert (sum(losses(Outputs([table], table, None), batch, Omissions.of(alphabet.characters)).values()) > 1) == blamed


def test_unlabelled_crops_get_agreed_labels_once_and_never_latin_for_cyrillic(tmp_path, monkeypatch):
    write_parquet(tmp_path / "crops/shops.parquet", [(encode(draw(text)), "") for text in ("Москва", "ОБУВЬ", " ")])
    draw("Harbour").save(tmp_path / "crops/a.png")
    (tmp_path / "crops/broken.png").write_bytes(b"no picture")
    (tmp_path / "r.toml").write_text('start = "lines"\nbudget.samples = 1\ndata.unlabelled = ["crops"]')
    recipe = with_self_labels(read_recipe(tmp_path / "r.toml"), tmp_path / "cache")
    shops, loose = ({crop.text for crop in read_labels(source.path)} for source in recipe.data.real)
    assert loose == {"Harbour"} and shops and shops <= {"Москва", "ОБУВЬ"}
    assert all(source.model_labelled for source in recipe.data.real)
    monkeypatch.delattr(Teachers, "label")
    assert with_self_labels(read_recipe(tmp_path / "r.toml"), tmp_path / "cache") == recipe


def test_echoes_fill_in_only_while_no_new_batch_is_ready():
    batch, more = (
        collate([Sample(np.zeros((32, 80, 3), np.uint8), "x")], COMPACT.buckets[1], COMPACT),
        threading.Event(),
    )

    def stalling():
        yield batch
        more.wait(10)
        yield batch._replace(lengths=batch.lengths + 1)

    shown = echoed(stalling(), None, torch.device("cpu"), "")
    assert [int(each.lengths) for each in itertools.islice(shown, 3)] == [1, 1, 1]
    more.set()
    threading.Event().wait(0.2)
    assert int(next(shown).lengths) == 2
