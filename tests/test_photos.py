import json
import pickle

import numpy as np
import pytest
from helpers import FONTS, draw, encode
from PIL import Image

from wildread import ModelError, Reader, WildreadError
from wildread.modelzoo.folder import ModelFolder
from wildread.training.train import train

TEXT = "OPEN DAILY\nFresh bread\nAB12 CDE\n17.05"


@pytest.fixture(scope="module")
def photo():
    image = Image.new("RGB", (900, 600), "beige")
    for text, size, top in zip(TEXT.splitlines(), (90, 40, 40, 24), (50, 220, 330, 460), strict=True):
        image.paste(draw(text, size=size, paper="beige", margin=0), (100, top))
    return image


def middle(reading):
    return np.mean(reading.polygon, 0)


def test_a_photo_is_read_into_lines_and_words(reader, photo):
    scene = reader.read(photo)
    assert scene.text == TEXT
    assert [word.text for word in scene.words] == TEXT.split()
    assert scene.confidence == min(word.confidence for word in scene.words) > 0.5
    assert scene.words[-1].polygon[0] == pytest.approx((100, 460), abs=7)
    for reading in scene.words + scene.lines:
        assert "".join(char.text for char in reading.chars) == reading.text
        assert np.mean([middle(char) for char in reading.chars], 0) == pytest.approx(middle(reading), abs=25)
    assert json.loads(json.dumps(scene.to_dict()))["words"][2]["line"] == 1


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_photo_on_its_side_is_read(reader, photo, angle):
    scene = reader.read(photo.rotate(angle, expand=True))
    assert scene.text == TEXT
    assert {word.angle for word in scene.words} == {angle}
    x, y = middle(reader.read(photo).words[0])
    wanted = {90: (y, 900 - x), 180: (900 - x, 600 - y), 270: (600 - y, x)}[angle]
    assert middle(scene.words[0]) == pytest.approx(wanted, abs=3)


def test_a_tilted_sign_keeps_its_order(reader, photo):
    assert reader.read(photo.rotate(20, Image.Resampling.BICUBIC, expand=True, fillcolor="beige")).text == TEXT


def test_polygons_fit_the_photo_as_a_viewer_shows_it(reader, photo):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert reader.read(encode(photo.rotate(90, expand=True), exif=exif)) == reader.read(photo)


def test_threads_and_pickling_change_nothing(photo):
    assert Reader(threads=1).read(photo) == pickle.loads(pickle.dumps(Reader(threads=3))).read(photo)


@pytest.mark.parametrize("text", ["7", "Bakery", "NO PARKING AT ANY TIME"])
@pytest.mark.parametrize(("size", "margin"), [(24, 2), (300, 10), (40, 200)])
def test_a_crop_is_read_without_being_called_one(reader, text, size, margin):
    assert reader.read(draw(text, size=size, margin=margin)).text == text


@pytest.mark.parametrize(("size", "margin"), [(150, 5), (300, 60)])
def test_every_digit_that_fills_an_image_is_read(reader, size, margin):
    assert "".join(reader.read(draw(digit, size=size, margin=margin)).text for digit in "0123456789") == "0123456789"


@pytest.mark.parametrize("size", [(1, 1), (2, 3000), (20, 9000), (480, 640)])
def test_no_text_is_an_empty_scene(reader, size):
    noise = np.random.default_rng(0).integers(100, 130, size, np.uint8)
    scene = reader.read(noise)
    assert (scene.text, scene.confidence, scene.words, scene.lines) == ("", 0, [], [])


def test_small_text_is_read_in_a_long_screenshot(reader):
    image = Image.new("RGB", (600, 4000), "white")
    tops = range(50, 4000, 326)  # some lie on a seam between tiles
    for top in tops:
        image.paste(draw(f"Order {top}", size=15, margin=0), (40, top))
    assert reader.read(image).text.splitlines() == [f"Order {top}" for top in tops]


@pytest.mark.parametrize("size", [13, 16, 24])
def test_a_screenshot_of_a_table_keeps_its_rows_and_lone_digits(reader, size):
    rows = [["Name", "City", "Seats"], ["Mary", "York", "7"], ["Peggy", "Derby", "2"], ["Adam", "Bath", "4"]]
    image = Image.new("RGB", (1280, 600), "white")
    for row, column in np.ndindex(4, 3):
        image.paste(draw(rows[row][column], size=size, margin=0), (40 + 500 * column, 50 + 2 * size * row))
    assert reader.read(image).text.split() == [cell for row in rows for cell in row]


@pytest.mark.parametrize(
    ("constraint", "texts"),
    [
        ({"pattern": r"[A-Z]{2}\d{2} [A-Z]{3}"}, ["AB12 CDE"]),
        ({"pattern": r"[A-Z]{2}\d{2}[A-Z]{3}"}, ["AB12CDE"]),
        ({"allow": "0123456789."}, ["17.05"]),
        ({"lexicon": ["open", "fresh", "Fresh Bread", "closed"]}, ["open", "Fresh Bread"]),
    ],
)
def test_constraints_pick_out_words_and_runs(reader, photo, constraint, texts):
    words = reader.read(photo, **constraint).words
    assert [word.text for word in words] == ["".join(char.text for char in word.chars) for word in words] == texts


@pytest.mark.parametrize(
    ("text", "pattern", "texts"),
    [
        ("25 48", r"\d+", ["25", "48"]),
        ("25 4.50", r"\d+\.\d\d", ["4.50"]),
        ("482 937", r"\d{6}", ["482937"]),
        ("482 937 56", r"\d{6}", []),
        ("482 937 56,00", r"\d{6}", []),
        ("56 482 937", r"\d{6}", []),
        ("AB12 CDE", r"[A-Z0-9]{4,8}", ["AB12CDE"]),
        ("Total: £17.05", r"\d+\.\d\d", ["17.05"]),
        ("Total: £17.05", r"£\d+\.\d\d", ["£17.05"]),
        ("Paid 4.50, thanks", r"\d+\.\d\d", ["4.50"]),
        ("Paid 450, thanks", r"\d+", ["450"]),
        ("Total RM96.20", r"\d+\.\d\d", ["96.20"]),
        ("Total: 17", "TOTAL", ["TOTAL"]),
        ("Owed -4.50", r"\d+\.\d\d", []),
        ("Plate (AB12 CDE)", r"[A-Z]{2}\d{2} [A-Z]{3}", ["AB12 CDE"]),
        ("AB12\nCDE", r"[A-Z]{2}\d{2} ?[A-Z]{3}", ["AB12 CDE"]),
    ],
)
def test_which_neighbours_are_joined(reader, text, pattern, texts):
    assert [word.text for word in reader.read(draw(text, margin=150), pattern=pattern).words] == texts


def test_a_large_word_neither_hides_a_small_one_nor_takes_the_whole_image(reader):
    image = Image.new("RGB", (700, 240), "white")
    image.paste(draw("RESTAURANT", size=90, margin=0), (40, 50))
    image.paste(draw("24", size=24, margin=0), (600, 190))
    large, small = reader.read(image).words
    assert (large.text, small.text) == ("RESTAURANT", "24")
    assert large.polygon[0] == pytest.approx((45, 45), abs=20)


def test_min_confidence_drops_words(reader, photo):
    scene = reader.read(photo)
    kept = reader.read(photo, min_confidence=min(scene.confidence + 1e-6, 1)).words
    assert kept == [word for word in scene.words if word.confidence > scene.confidence]
    with pytest.raises(WildreadError, match="from 0 to 1"):
        reader.read(photo, min_confidence=50)


def test_a_detector_and_a_recogniser_are_not_taken_for_each_other(photo):
    with pytest.raises(ModelError, match="is a detector"):
        Reader("detector")
    with pytest.raises(ModelError, match="is a recogniser"):
        Reader(detector="vst").read(photo)


def test_the_detector_trains_on_and_exports(tmp_path, photo):
    settings = f"[budget]\nsamples = 4\n[data]\nfonts = ['{FONTS}']\n[validation]\ndrawn = 3\ntimes = 1\n"
    (tmp_path / "r.toml").write_text(f'start = "detector"\n{settings}[optimiser]\nbatch = 2\nrate = 1e-4\n')
    model = train(tmp_path / "r.toml", tmp_path / "run")
    assert ModelFolder(model).training["samples"] == ModelFolder("detector").training["samples"] + 4
    assert "bread" in Reader(detector=model).read(photo).text
