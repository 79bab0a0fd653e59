import math
import random
import re

import pytest
from helpers import draw, run
from PIL import Image
from typeset import scene_from

from wildread import Reading, Scene

RECEIPT = """\
         CORNER SHOP

2 Fresh bread                     4.50
1 Tea                            12.00 A
  Coupon                        - 5.00
1 Washing powder, large       1,204.99

TOTAL                         1,216.49"""
CODE = """\
def total(rows, start = 0):
    for row in rows:
        if row . paid:
            start += row.sum
        else:
            pass

    return start"""
TABLE = """\
Name             City                Seats
William Wommack  Birmingham              7
Jill             Lille                 120
Mary             York                   45
Tim Little                           3,100"""
PROSE = """\
Some years ago the town had a single shop
and no other place to buy a newspaper in.

The shop is gone now and so is the paper
that it sold every day of the week."""


@pytest.mark.parametrize("text", [RECEIPT, CODE, TABLE, PROSE], ids=["receipt", "code", "table", "prose"])
@pytest.mark.parametrize("tight", [False, True])
@pytest.mark.parametrize("turn", [0, 0.05, -0.4, math.pi / 2, math.pi + 0.1, -math.pi / 2])
def test_a_grid_of_characters_comes_back_as_it_was(text, tight, turn):
    assert scene_from(text, turn, tight=tight, rng=random.Random(0)).layout_text() == text


@pytest.mark.parametrize("seed", range(10))
def test_columns_line_up_in_proportional_type(seed):
    rng = random.Random(seed)
    rows = scene_from(TABLE, rng.uniform(-0.3, 0.3), tight=True, proportional=True, rng=rng).layout_text().split("\n")
    assert [re.split("  +", row) for row in rows] == [re.split("  +", row) for row in TABLE.split("\n")]
    assert len({len(row) for row in rows[1:]}) == 1
    assert len({row.index(city) for row, city in zip(rows, ["City", "Birm", "Lille", "York"], strict=False)}) == 1


@pytest.mark.parametrize("bend", [-4e-4, 4e-4])
def test_a_price_stays_beside_its_item_on_curled_paper(bend):
    text = "\n".join(f"Large brown loaf number{n:<24}{n}00.50" for n in range(1, 9))
    assert scene_from(text, 0.1, bend).layout_text().split() == text.split()


def test_a_sideways_note_comes_after_the_page():
    page = scene_from(PROSE)
    note = Reading("Draft", 1, [(2950, 3100), (2950, 3020), (2970, 3020), (2970, 3100)], 90)
    scene = Scene([note, *page.lines], [note, *page.words], [0, *(n + 1 for n in page.line_numbers)], page.size)
    assert scene.layout_text() == PROSE + "\n\nDraft"


@pytest.mark.parametrize("seed", range(30))
def test_every_word_is_kept_whatever_its_shape(seed):
    rng = random.Random(seed)
    reach = rng.choice([0, 1, 500])
    outlines = [
        [(rng.uniform(0, reach), rng.uniform(0, reach)) for _ in range(rng.choice([4, 8]))] for _ in range(seed)
    ]
    words = [Reading(f"Ж\ufffd{n}.50A", 1, outline) for n, outline in enumerate(outlines)]
    text = Scene(words, words, list(range(seed)), (500, 500)).layout_text()
    assert sorted(text.split()) == sorted(word.text for word in words)


def test_the_command_keeps_the_layout_of_a_tilted_photo(tmp_path):
    rows = [("Fresh bread", "4.50"), ("Green tea", "12.00"), ("Washing powder", "204.99")]
    image = Image.new("RGB", (700, 260), "white")
    for number, (item, price) in enumerate(rows):
        image.paste(draw(f"{item:24}{price:>6}", "DejaVuSansMono", 28, 0), (60, 60 + 42 * number))
    image.rotate(8, Image.Resampling.BICUBIC, True, fillcolor="white").save(tmp_path / "bill.png")
    lines = run("read", tmp_path / "bill.png", "--format", "layout").stdout.splitlines()
    assert [tuple(re.split("  +", line)) for line in lines] == rows
    assert len({len(line) for line in lines}) == 1
