"""Drawings, hOCR and notebooks."""

import base64
import copy
import dataclasses
import io
import json
import math
import pickle
import random
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from helpers import ROOT
from PIL import Image
from typeset import scene_from

from wildread import Char, Reading, Scene
from wildread.bulk.drawing import draw, label_font
from wildread.results.notebook import COLOURS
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
    words.append(Reading("it's", 1.0, [(5, 70), (5, 40), (20, 40), (20, 70)], 90))
    lines = [Reading("<b>& Café", 0.5, box(0, 10, 100, 30)), words[2]]
    page = hocr.page(Scene(lines, words, [0, 0, 1], (100, 80)), 'a"><i>\x1b\udcff.png', 2)
    assert elements(page, "ocr_page")[0].get("title") == r'image "a\"><i>\x1b\udcff.png"; bbox 0 0 100 80; ppageno 2'
    assert [(line.get("title"), [word.text for word in line]) for line in elements(page, "ocr_line")] == [
        ("bbox 0 10 100 30; baseline 0 0", ["<b>&", "Café"]),
        ("bbox 5 40 20 70; baseline 0 0; textangle 90", ["it's"]),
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
    assert green[120, 95:100].any() and red[160, 95:100].any()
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
    assert set(reader.alphabet + "ЖїΩώ₽₹→⁶\ufffd") <= set(map(chr, TTFont(label_font(12).path).getBestCmap()))


def test_unread_text_is_drawn_in_red():
    scene = Scene([], [], [], (600, 400), unread=[box(100, 100, 300, 140)])
    assert (np.asarray(draw(np.full((400, 600), 255, np.uint8), scene))[120, 95:100] == COLOURS[2][1]).all(1).any()


BOOK = """\
The first lines of a page run on to its
edge and then they stop.
   A second paragraph starts with a gap
and goes on for a line or two as well.

Tea                                 4.50
Cake                                2.00"""


@pytest.mark.parametrize("turn", [0, 0.1, math.pi / 2, math.pi])
def test_hocr_has_paragraphs(turn):
    paragraphs = elements(hocr.page(scene_from(BOOK, turn, tight=True), "a.png"), "ocr_par")
    starts = [[line[0].text for line in paragraph] for paragraph in paragraphs]
    assert starts == [["The", "edge"], ["A", "and"], ["Tea", "4.50", "Cake", "2.00"]]


@pytest.mark.parametrize("text", ["one page - of a book .", "gypsy jay"])
@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("tilt", [0, 0.05, -0.1])
def test_the_hocr_baseline_runs_under_the_letters(text, quarters, tilt):
    scene = scene_from(text, tilt - quarters * math.pi / 2, tight=True)
    scene.lines[0] = dataclasses.replace(scene.lines[0], angle=90 * quarters)
    (line,) = elements(hocr.page(scene, "a.png"), "ocr_line")
    slope, offset = map(float, re.search(r"baseline (\S+) (-?\d+)", line.get("title")).groups())
    assert slope == pytest.approx(math.tan(tilt), abs=0.002)
    assert offset == pytest.approx(-4 - max(10 * len(text) * math.sin(tilt), 0), abs=1.6)


def test_results_print_briefly_and_an_empty_scene_is_false():
    scene, empty = scene_from(BOOK * 20), Scene([], [], [], (9, 9))
    assert (str(scene), str(scene.words[0])) == (scene.text, "The")
    assert len(repr(scene)) < 160 and "The first lines" in repr(scene)
    assert repr(scene.words[0]) == "<Reading 'The', confidence=0.9, box=(3000, 3000, 3030, 3020)>"
    assert scene and not empty
    assert Reading("", 0, box(0.5, 1.2, 7.1, 9)).box == (0, 1, 8, 9)


def picture_in(result):
    found = re.search('base64,(.*?)"', result._repr_html_() or "")
    return found and Image.open(io.BytesIO(base64.b64decode(found[1])))


def test_a_notebook_shows_the_picture_which_is_no_part_of_the_result(reader):
    scene, crop = reader.read(ROOT / "examples/street.png"), reader.read_crop(ROOT / "examples/crops/bakery.png")
    assert (picture_in(scene).size, picture_in(crop).size) == (scene.size, crop.box[2:])
    assert scene._repr_html_().count("<polygon") == len(scene.words) + len(scene.unread)
    for result in (scene, crop):
        assert json.dumps(dataclasses.asdict(result))
        for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
            assert twin == result and picture_in(twin) is None


@pytest.mark.parametrize("size", [(1, 1), (4000, 3000), (70_000, 2)])
def test_the_kept_picture_is_small_and_text_stays_text(size):
    words = [Reading("<script>&", 0.5, box(0, 0, 1, 1))]
    scene = scene_of(words, size)._with_picture(np.zeros((*size[::-1], 3), np.uint8))
    assert math.prod(picture_in(scene).size) <= 1.7e6
    assert ElementTree.fromstring(scene._repr_html_()).find("pre").text == "<script>&"
