import itertools
import string

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from helpers import FONTS, run

from wildread import WildreadError
from wildread.data.augment import augment, disguise
from wildread.data.labels import read_labels
from wildread.data.rng import Rng
from wildread.imaging.prepare import Orientation
from wildread.synth import font_survey
from wildread.synth.font_survey import survey
from wildread.synth.fonts import FontPool
from wildread.synth.generator import SHARES, Generator
from wildread.text.alphabet import Alphabet


def take(generator, count):
    return list(itertools.islice(generator, count))


def remapped_font(folder, change):
    font = TTFont(FONTS / "DejaVuSans-Bold.ttf")
    for table in font["cmap"].tables:
        change(table.cmap)
    font.save(folder / "changed.ttf")
    return FontPool([folder])


def test_the_seed_decides_everything(font_pool):
    first, again, other = (take(Generator(font_pool, seed), 40) for seed in (1, 1, 2))
    assert all(np.array_equal(a.image, b.image) and a.text == b.text for a, b in zip(first, again, strict=True))
    assert [s.text for s in first] != [s.text for s in other]


@pytest.mark.parametrize("kind", SHARES)
def test_every_kind_gives_well_formed_samples(font_pool, kind):
    orientations = {
        "turned": {Orientation.UPSIDE_DOWN, Orientation.SIDEWAYS},
        "stacked": {Orientation.STACKED}, "two_rows": {Orientation.TWO_ROWS},
        "texture": {None}, "foreign": {None},
    }  # fmt: skip
    samples = take(Generator(font_pool, 0, shares={kind: 1}), 50)
    assert {sample.orientation for sample in samples} == orientations.get(kind, {Orientation.UPRIGHT})
    for image, text, *_ in samples:
        assert (image.dtype, image.ndim, image.shape[2]) == (np.uint8, 3, 3)
        assert bool(text) == (kind not in ("texture", "foreign"))
        assert text == " ".join(text.split())
        assert not Alphabet().missing(text)


def test_the_labels_are_what_the_images_show(font_pool, reader):
    samples = take(Generator(font_pool, 3, shares={"word": 1}), 80)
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
    font_pool = remapped_font(
        tmp_path, lambda cmap: cmap.update({ord(a): cmap.get(ord(b), "a") for a, b in places.items()})
    )
    (font,) = font_pool.latin
    assert (font.ornate, "b" in font.characters, not font.capitals_only) == (usable,) * 3


def test_a_capitals_only_font_is_labelled_in_capitals(tmp_path):
    font_pool = remapped_font(tmp_path, lambda cmap: cmap.update({c + 32: cmap[c] for c in range(65, 91) if c in cmap}))
    texts = [sample.text for sample in take(Generator(font_pool, 0), 60)]
    assert any(text.isupper() for text in texts)
    assert all(text == text.upper() for text in texts)


def test_no_sample_has_a_glyph_that_its_font_lacks(tmp_path):
    font_pool = remapped_font(tmp_path, lambda cmap: [cmap.pop(ord(c), None) for c in "aé1"])
    assert set("".join(s.text for s in take(Generator(font_pool, 0, shares={"word": 1}), 100))).isdisjoint("aé1")


@pytest.mark.parametrize("seed", range(30))
def test_augmenting_takes_a_crop_of_any_size(seed):
    rng = Rng(seed)
    shape = round(rng.log_uniform(1, 300)), round(rng.log_uniform(1, 1500)), 3
    image = disguise(np.random.default_rng(seed).integers(0, 256, shape, np.uint8), rng)
    assert image.shape == shape
    image = augment(image, rng.randint(0, 30), rng)
    assert image.dtype == np.uint8
    assert min(image.shape) > 1


def test_the_command_writes_a_set_that_reads_back(tmp_path, font_pool):
    arguments = "synth", "--out", tmp_path / "set", "--count", 300, "--seed", 5, "--fonts", FONTS
    assert run(*arguments).returncode == 0
    for crop, sample in zip(
        read_labels(tmp_path / "set" / "labels.tsv"), take(Generator(font_pool, 5), 300), strict=True
    ):
        assert crop.text == sample.text
        assert np.array_equal(crop.load(), sample.image)
    assert "has files in it" in run(*arguments).stderr
