"""Drawings and hOCR, of made-up results."""

import random
from xml.etree import ElementTree

import numpy as np
import pytest
from fontTools.ttLib import TTFont

from wildread import Char, Reading, Scene
from wildread.bulk.drawing import COLOURS, draw, label_font
from wildread.writers import hocr


def box(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def scene_of(words, size):
    return Scene(words, words, list(range(len(words))), size)


def elements(page, kind):
    document = ElementTree.fromstring((hocr.HEAD + page + hocr.FOOT).encode())
    return document.findall(f".//*[@class='{kind}']")


def test_hocr_nests_words_in_lines_and_keeps_text_as_text():
    words = [Reading("<b>&", 0.914, box(-3, 10.2, 40.5, 30)), Reading("Café", 0.5, box(50, 10, 120, 30))]
    words.append(Reading("it's", 1.0, box(5, 40, 20, 70), 90))
    lines = [Reading("<b>& Café", 0.5, box(0, 10, 100, 30)), words[2]]
    page = hocr.page(Scene(lines, words, [0, 0, 1], (100, 80)), 'a"><i>\x1b\udcff.png', 2)
    assert elements(page, "ocr_page")[0].get("title") == r'image "a\"><i>\x1b\udcff.png"; bbox 0 0 100 80; ppageno 2'
    assert [(line.get("title"), [word.text for word in line]) for line in elements(page, "ocr_line")] == [
        ("bbox 0 10 100 30", ["<b>&", "Café"]),
        ("bbox 5 40 20 70; textangle 90", ["it's"]),
    ]
    assert elements(page, "ocrx_word")[0].get("title") == "bbox 0 10 41 30; x_wconf 91; poly 0 10 40 10 40 30 0 30"


def test_hocr_splits_a_crop_into_words():
    chars = [Char(char, 1.0, box(10 * at, 0, 10 * at + 10, 20)) for at, char in enumerate("NO GO")]
    page = hocr.page(Reading("NO GO", 0.8, box(0, 0, 50, 20), chars=chars), "a.png")
    found = [(word.text, word.get("title").partition(";")[0]) for word in elements(page, "ocrx_word")]
    assert found == [("NO", "bbox 0 0 20 20"), ("GO", "bbox 30 0 50 20")]
    assert elements(hocr.page(Reading("", 0.0, box(0, 0, 1, 1)), "' on='"), "ocr_page")[0].get("on") is None
    blank = hocr.page(Reading("", 0.0, box(0, 0, 50, 20)), "a.png")
    assert (len(elements(blank, "ocr_page")), elements(blank, "ocr_line")) == (1, [])


def test_a_label_sits_beside_its_word_and_hides_no_other():
    words = [Reading("sure", 0.99, box(100, 100, 300, 140)), Reading("unsure", 0.2, box(100, 144, 300, 184))]
    drawn = np.asarray(draw(np.full((400, 600), 255, np.uint8), scene_of(words, (600, 400))))
    green, red = ((drawn == COLOURS[at][1]).all(2) for at in (0, 2))
    assert green[120, 100] and red[160, 100]
    assert green[80:98].any() and red[187:205].any()
    assert (drawn[104:137, 104:296] == 255).all() and (drawn[148:181, 104:296] == 255).all()


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000), (90, 30), (66_000, 2)])
def test_any_shape_is_drawn(size):
    rng = random.Random(0)
    outlines = [[(rng.uniform(-5, size[0] + 5), rng.uniform(-5, size[1] + 5)) for _ in range(n)] for n in (4, 10)]
    words = [Reading("word", 1.0, outline) for outline in outlines]
    drawn = draw(np.zeros(size[::-1], np.uint8), scene_of(words, size))
    assert 480 <= max(drawn.size) <= 65_000
    assert COLOURS[0][1] in [colour for _, colour in drawn.getcolors(10**5)]


def test_labels_have_every_character_that_is_read(reader):
    assert set(reader.alphabet) <= set(map(chr, TTFont(label_font(12).path).getBestCmap()))
