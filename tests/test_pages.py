"""Synthetic pages, and the lines that training takes from them and from labelled words."""

import numpy as np
import pytest
from helpers import FONTS, draw

from wildread import Reader
from wildread.data.text_lines import lines_of
from wildread.detection.kernels import TextInstance
from wildread.imaging.region import TextRegion, box_corners
from wildread.modelzoo.folder import ModelFolder
from wildread.synth.generator import Generator
from wildread.synth.pages import PageGenerator
from wildread.text.alphabet import EUROPEAN_CLASSES, UNKNOWN, Alphabet
from wildread.text.scripts import script_of
from wildread.training.train import train

EUROPEAN = Alphabet(EUROPEAN_CLASSES)


@pytest.fixture(scope="module")
def pages(font_pool):
    generator = PageGenerator(font_pool, 0)
    return [generator.page(4, 30) for _ in range(80)]


def test_pages_are_seeded(font_pool, pages):
    assert np.array_equal(PageGenerator(font_pool, 0).page(4, 30).pixels, pages[0].pixels)


def test_words_lie_in_order_on_their_page_in_all_three_scripts(pages):
    for page in pages:
        for row in page.rows:
            boxes = np.array([word.box for word in row])
            assert boxes.min() >= 0 and (boxes[:, 2:] <= page.pixels.shape[::-1]).all()
            assert (np.diff(boxes[:, 2]) > 0).all()
    text = " ".join(word.text for page in pages for row in page.rows for word in row)
    assert {"LATIN", "GREEK", "CYRILLIC"} <= set(map(script_of, text)) and UNKNOWN in text
    assert not EUROPEAN.missing(EUROPEAN.spell(text))


def test_pages_say_what_the_texts_say(font_pool, tmp_path):
    (tmp_path / "en.txt").write_text("quokka wombat numbat dunnart\n")
    generator = PageGenerator(font_pool, 0, tmp_path)
    assert "wombat" in {word.text for _ in range(12) for row in generator.page(4, 30).rows for word in row}


def test_signs_keep_to_the_alphabet_that_is_asked_for(font_pool):
    western, european = (Generator(font_pool, 0, shares={"word": 1}, european=each) for each in (False, True))
    assert not Alphabet().missing("".join(next(western).text for _ in range(150)))
    assert {"GREEK", "CYRILLIC"} <= set(map(script_of, "".join(next(european).text for _ in range(150))))


def test_labelled_words_join_into_lines_and_a_doubtful_gap_is_ignored():
    spans = {"a": (0, 40), "b": (50, 90), "c": (116, 150), "d": (300, 340)}
    words = [
        TextInstance(TextRegion.of(box_corners(left, 0, right, 20)), text) for text, (left, right) in spans.items()
    ]
    lines = {(line.text, line.ignore, line.region.bounds[::2]) for line in lines_of(words)}
    assert lines == {("a b", False, (0, 90)), ("", True, (90, 116)), ("c", False, (116, 150)), ("d", False, (300, 340))}


def test_a_line_recogniser_trains_exports_and_reads_beside_vst(tmp_path):
    (tmp_path / "recipe.toml").write_text(f"""
        model = {{ preset = "lines", stages = [[8, 4, 4, 0], [8, 2, 1, 0], [8, 2, 1, 0]], width = 16, dilations = [1] }}
        budget.samples = 3
        data.fonts = ['{FONTS}']
        validation = {{ drawn = 6, times = 1 }}
        optimiser.batch = 1
    """)
    model = train(tmp_path / "recipe.toml", tmp_path / "run")
    assert ModelFolder(model).calibration.keys() >= {"hand_over", "line_choice", "crop_choice"}
    reader = Reader(model)
    assert "Ж" in reader.alphabet and reader.read_crop(draw("Bakery")).text == "Bakery"
