"""Each kind of print that a reader of lone words gets wrong, through the shipped models."""

import pickle
import shutil

import numpy as np
import pytest
from helpers import draw, font
from PIL import Image, ImageDraw, ImageFilter

from wildread import Reader, WildreadError
from wildread.imaging.neighbours import Neighbours
from wildread.imaging.region import TextRegion, box_corners
from wildread.modelzoo.folder import SHIPPED
from wildread.spotting.ink import cells_of, with_marks


def page(*rows, name="DejaVuSans", size=22):
    """A row is a text, or its cells."""
    image = Image.new("RGB", (900, 120 + 40 * len(rows)), "white")
    for number, row in enumerate(rows):
        for column, cell in enumerate([row] if isinstance(row, str) else row):
            ImageDraw.Draw(image).text((60 + 260 * column, 60 + 40 * number), cell, "black", font(name, size))
    return image


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("DejaVuSerif", ["I said I would call", "so we went home and so did they"]),
        ("DejaVuSansMono", ["first = True", "if (total >= 10) {", "max_line_count = [1, 2]", "}"]),
        ("DejaVuSansMono", ["$ cat notes | grep milk > list.txt"]),
        ("DejaVuSans", ["Amount RM96.20", "Bus fare ₹250", "Add 2½ cups", "Take .75 of it", "Room for 30 m³"]),
        ("DejaVuSerif", ['"Come in," she said - and left.']),
        ("DejaVuSans", ["Pociąg do Wrocławia", "Příští zastávka"]),
        ("DejaVuSans", ["Поезд в Москву отходит утром", "а я еду с вами"]),
        ("DejaVuSans", ["Το τρένο φεύγει το πρωί"]),
        ("DejaVuSans", ["Total ПОЕЗД due"]),
    ],
)
def test_lines_are_read_whole(reader, name, rows):
    assert reader.read(page(*rows, name=name)).text.split("\n") == rows


@pytest.mark.parametrize("text", ["₹380", "Wrocław", "Москва", "3½ miles", "the last stop before the bridge is closed"])
def test_a_crop_gets_the_same_alphabet(reader, text):
    reading = reader.read_crop(draw(text))
    assert reading.text == text == "".join(char.text for char in reading.chars)
    assert (np.diff([char.polygon[0][0] for char in reading.chars]) >= 0).all()


@pytest.mark.parametrize("name", ["DejaVuSans", "DejaVuSerif", "DejaVuSansMono"])
@pytest.mark.parametrize("size", [28, 40, 48])
def test_stacked_letters_keep_the_last_one(reader, name, size, request):
    if (name, size) == ("DejaVuSansMono", 48):
        request.applymarker(pytest.mark.xfail(reason="the H is also detected by itself, beside the column's outline"))
    image = Image.new("RGB", (640, 360), "white")
    for row, letter in enumerate("HOTEL"):
        ImageDraw.Draw(image).text((320, 50 + 1.1 * size * row), letter, "black", font(name, size), "mt")
    assert reader.read(image).text == "HOTEL"


def test_a_price_keeps_its_sign_and_its_item(reader):
    scene = reader.read(page(["Shirt", "25.00"], ["Refund", "- 5.00"], ["Due", "20.00"], name="DejaVuSansMono"))
    assert [row.split() for row in scene.layout_text().split("\n")] == [
        ["Shirt", "25.00"], ["Refund", "-", "5.00"], ["Due", "20.00"],
    ]  # fmt: skip


def test_a_table_keeps_its_lone_digits(reader):
    rows = [["Fruit", "Bags", "Left"], ["Pears", "7", "1"], ["Plums", "1", "0"], ["Limes", "4", "2"]]
    assert reader.read(page(*rows)).text.split() == [cell for row in rows for cell in row]


def test_dot_leaders_and_underlines_are_not_text(reader):
    image = page("Cleaning the filter " + "." * 30 + " 18", "Read the terms first")
    ImageDraw.Draw(image).line((60, 124, 290, 124), "black", 2)
    assert reader.read(image).text.replace(".", "").split() == "Cleaning the filter 18 Read the terms first".split()  # noqa: SIM905


def test_a_sideways_note_comes_after_the_text(reader):
    image = page("", "The gate is shut until May.", "Use the door by the car park.", "Staff can show you the way.")
    image.paste(draw("Filed on Monday", size=20).rotate(90, expand=True), (10, 60))
    scene = reader.read(image)
    assert [line.angle for line in scene.lines] == [0, 0, 0, 90]
    assert scene.lines[-1].text == "Filed on Monday"


def test_a_smudged_word_is_marked_and_its_line_is_unsure(reader):
    image, face = page("Do not open this valve"), font(size=22)
    box = (58 + round(face.getlength("Do ")), 55, 62 + round(face.getlength("Do not")), 90)
    image.paste(image.crop(box).filter(ImageFilter.GaussianBlur(5)), box)
    scene = reader.read(image)
    assert scene.text == "Do � open this valve" and scene.lines[0].confidence < 0.01


def test_a_glyph_outside_the_alphabet_is_never_a_sure_letter(reader):
    scene = reader.read(page("The fare is ₩900 each"))
    assert all("�" in line.text or line.confidence < 0.5 for line in scene.lines) and len(scene.lines) == 1


def test_a_word_under_min_confidence_is_unread_and_still_counts_against_its_line(reader):
    image = page("Please close the gate")
    words = reader.read(image).words
    least = min(word.confidence for word in words)
    scene = reader.read(image, min_confidence=least + 1e-5)
    assert scene.unread == [word.polygon for word in words if word.confidence == least]
    assert all(line.confidence <= least for line in scene.lines)


def test_word_boxes_are_tight(reader):
    face, text = font(size=22), "Large jugs were on sale"
    for word in reader.read(page(text)).words:
        left, top, right, bottom = face.getbbox(word.text)
        x = 60 + face.getlength(text[: text.index(word.text)])
        assert word.box == pytest.approx((x + left, 60 + top, x + right, 60 + bottom), abs=3.5)


def test_a_long_line_reads_turned_and_under_a_constraint(reader):
    text = "Order 48213 was sent on 12 March by the night train"
    for angle in (0, 90, 180, 270):
        reading = reader.read_crop(draw(text).rotate(angle, expand=True))
        assert (reading.text, reading.angle) == (text, angle)
    assert reader.read_crop(draw(text), pattern=r"[A-Z0-9 ]+").text in ("", text.upper())
    assert reader.read_crop(draw(text), lexicon=[text.upper(), "Other"]).text == text.upper()


def test_languages_narrow_the_letters_and_choose_the_script():
    russian, english = Reader(languages=["ru"]), pickle.loads(pickle.dumps(Reader(languages="en")))
    assert russian.read_crop(draw("КАССА")).text == "КАССА" and russian.recogniser.decoder.prior is None
    assert english.read_crop(draw("КАССА")).text == "KACCA"
    assert english.read_crop(draw("Wrocław")).text.isascii()
    with pytest.raises(WildreadError, match="'zh' is not a language"):
        Reader(languages=["zh"])


def test_only_a_folder_with_its_own_line_recogniser_uses_one(tmp_path):
    shutil.copytree(SHIPPED / "strtrans", tmp_path / "mine")
    assert "Ж" not in Reader(tmp_path / "mine").alphabet + Reader("strtrans", decoding="paper").alphabet
    shutil.copytree(SHIPPED / "lines", tmp_path / "mine" / "lines")
    assert Reader(tmp_path / "mine").read_crop(draw("Жук")).text == "Жук"


@pytest.mark.parametrize(
    ("marks", "left"),
    [
        ([(80, 59, 88, 61)], 80),
        ([(85, 0, 87, 120)], 100),
        ([(x, 59, x + 3, 62) for x in range(0, 96, 8)], 100),
        ([], 100),
    ],
    ids=["minus", "rule", "leader", "nothing"],
)
def test_a_line_takes_in_a_lone_mark_only(marks, left):
    photo = np.full((120, 300, 3), 240, np.uint8)
    for x0, y0, x1, y1 in [*marks, *((x, 52, x + 3, 68) for x in range(104, 196, 9))]:
        photo[y0:y1, x0:x1] = 20
    regions = [TextRegion.of(box_corners(100, 50, 200, 70))]
    assert with_marks(photo, regions, 0, Neighbours(regions)).bounds == pytest.approx((left, 50, 200, 70), abs=1)


def test_a_column_parts_into_level_cells_but_not_at_its_rules():
    photo = np.full((200, 100, 3), 240, np.uint8)
    for top in (20, 60, 100):
        photo[top : top + 20, 47:53], photo[top + 29 : top + 31] = 20, 20
    cells = cells_of(photo, TextRegion.of(box_corners(40, 18, 60, 122)).turned(1))
    assert [cell.rotation for cell in cells] == [0, 0, 0]
    assert [cell.outline.mean(0)[1] for cell in cells] == pytest.approx([30, 70, 110], abs=1)


@pytest.mark.parametrize("text", ["Москва", "ОБУВЬ"])
def test_a_clear_crop_stays_sure_though_the_word_recogniser_cannot_spell_it(reader, text):
    reading = reader.read_crop(draw(text))
    assert (reading.text, reading.confidence >= 0.9) == (text, True)
