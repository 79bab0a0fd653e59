import itertools
import string

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from helpers import FONTS, run

from wildread import WildreadError
from wildread.data.augment import augment, disguise
from wildread.data.dice import Dice
from wildread.data.labels import read_labels
from wildread.imaging.prepare import Layout
from wildread.synth import font_survey
from wildread.synth.font_survey import survey
from wildread.synth.fonts import FontShelf
from wildread.synth.generator import SHARES, Generator
from wildread.text.alphabet import Alphabet


def take(generator, count):
    return list(itertools.islice(generator, count))


def remapped_font(folder, change):
    font = TTFont(FONTS / "DejaVuSans-Bold.ttf")
    for table in font["cmap"].tables:
        change(table.cmap)
    font.save(folder / "changed.ttf")
    return FontShelf([folder])


def test_the_seed_decides_everything(shelf):
    first, again, other = (take(Generator(shelf, seed), 40) for seed in (1, 1, 2))
    assert all(np.array_equal(a.image, b.image) and a.text == b.text for a, b in zip(first, again, strict=True))
    assert [s.text for s in first] != [s.text for s in other]


@pytest.mark.parametrize("kind", SHARES)
def test_every_kind_gives_well_formed_samples(shelf, kind):
    layouts = {
        "turned": {Layout.UPSIDE_DOWN, Layout.SIDEWAYS}, "stacked": {Layout.STACKED}, "two_rows": {Layout.TWO_ROWS},
        "texture": {None}, "foreign": {None},
    }  # fmt: skip
    samples = take(Generator(shelf, 0, shares={kind: 1}), 50)
    assert {sample.layout for sample in samples} == layouts.get(kind, {Layout.UPRIGHT})
    for image, text, *_ in samples:
        assert (image.dtype, image.ndim, image.shape[2]) == (np.uint8, 3, 3)
        assert bool(text) == (kind not in ("texture", "foreign"))
        assert text == " ".join(text.split())
        assert not Alphabet().missing(text)


def test_the_labels_are_what_the_images_show(shelf, reader):
    samples = take(Generator(shelf, 3, shares={"word": 1}), 80)
    readings = reader.read_crops([sample.image for sample in samples])
    assert sum(r.text.lower() == s.text.lower() for r, s in zip(readings, samples, strict=True)) > 48


@pytest.mark.parametrize("name", ["cmex10", "STIXSizOneSymReg", "STIXNonUni", "DejaVuSansDisplay"])
def test_symbol_fonts_are_rejected(name):
    font = survey(FONTS / f"{name}.ttf")
    assert not (font and font.characters)


def test_a_font_with_symbols_at_the_letters_places_is_rejected(tmp_path):
    def to_symbols(cmap):
        cmap.update({ord(c): cmap[0x2600 + n] for n, c in enumerate(string.ascii_letters) if 0x2600 + n in cmap})

    with pytest.raises(WildreadError, match="no font with Latin letters"):
        remapped_font(tmp_path, to_symbols)


@pytest.mark.parametrize(
    ("small_letters", "usable"), [(string.ascii_lowercase, True), ("αβχδεφγηιϕκλμνοπθρστυϖωξψζ", False)]
)
def test_small_letters_unlike_print_are_a_cursive_if_they_rise_and_fall_as_latin_ones(
    tmp_path, monkeypatch, small_letters, usable
):
    monkeypatch.setattr(font_survey, "_misfit", lambda inks, letters: 0.3 if letters.islower() else 0.1)
    places = dict(zip(string.ascii_lowercase, small_letters, strict=True))
    shelf = remapped_font(
        tmp_path, lambda cmap: cmap.update({ord(a): cmap.get(ord(b), "a") for a, b in places.items()})
    )
    (font,) = shelf.latin
    assert (font.ornate, "b" in font.characters, not font.capitals_only) == (usable,) * 3


def test_a_capitals_only_font_is_labelled_in_capitals(tmp_path):
    shelf = remapped_font(tmp_path, lambda cmap: cmap.update({c + 32: cmap[c] for c in range(65, 91) if c in cmap}))
    texts = [sample.text for sample in take(Generator(shelf, 0), 60)]
    assert any(text.isupper() for text in texts)
    assert all(text == text.upper() for text in texts)


def test_no_sample_has_a_glyph_that_its_font_lacks(tmp_path):
    shelf = remapped_font(tmp_path, lambda cmap: [cmap.pop(ord(c), None) for c in "aé1"])
    assert set("".join(s.text for s in take(Generator(shelf, 0, shares={"word": 1}), 100))).isdisjoint("aé1")


@pytest.mark.parametrize("seed", range(30))
def test_augmenting_takes_a_crop_of_any_size(seed):
    dice = Dice(seed)
    shape = round(dice.log_uniform(1, 300)), round(dice.log_uniform(1, 1500)), 3
    image = disguise(np.random.default_rng(seed).integers(0, 256, shape, np.uint8), dice)
    assert image.shape == shape
    image = augment(image, dice.randint(0, 30), dice)
    assert image.dtype == np.uint8
    assert min(image.shape) > 1


def test_the_command_writes_a_set_that_reads_back(tmp_path, shelf):
    arguments = "synth", "--out", tmp_path / "set", "--count", 300, "--seed", 5, "--fonts", FONTS
    assert run(*arguments).returncode == 0
    for crop, sample in zip(read_labels(tmp_path / "set" / "labels.tsv"), take(Generator(shelf, 5), 300), strict=True):
        assert crop.text == sample.text
        assert np.array_equal(crop.load(), sample.image)
    assert "has files in it" in run(*arguments).stderr
