"""The shipped recognisers, as users call them."""

import copy
import dataclasses
import gc
import itertools
import json
import multiprocessing
import pickle
import random
import shutil
import string
import subprocess
import sys
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import draw, encode, font
from PIL import Image, ImageFilter

from wildread import ImageError, ModelError, Reader, WildreadError
from wildread.imaging.crop import Crop
from wildread.modelzoo.folder import SHIPPED, locate
from wildread.results.reading import Char, Reading, revised
from wildread.synth.generator import Generator

DIGITS = "0123456789"
PLAIN = [
    "1000000", "11111", "-17.05", "0,99", "7", "12 345 678", "Café 24/7 €5", "NO PARKING AT ANY TIME", "KWIK", "Flickr",
    "B4KERY",
]  # fmt: skip
LINE = (
    "The night train to the coast leaves from platform 12 at 22:45, and passengers with bicycles must board "
    "at the rear, where the guard will take the fare of £17.50"
)


@pytest.fixture(scope="module", params=["vst", "strtrans"])
def model(request):
    return request.param


@pytest.fixture(scope="module")
def reader(model):
    return Reader(model)


@pytest.fixture(scope="module")
def crops(font_pool):
    return [sample.image for sample in itertools.islice(Generator(font_pool, 7), 60)]


@pytest.mark.parametrize("name", ["DejaVuSans", "DejaVuSerif-Bold"])
@pytest.mark.parametrize("text", PLAIN)
def test_plain_text_is_read_exactly(reader, text, name):
    reading = reader.read_crop(draw(text, name))
    assert (reading.text, reading.angle) == (text, 0)
    assert "".join(char.text for char in reading.chars) == text


def test_a_wide_margin_does_not_matter(reader):
    assert reader.read_crop(draw("-17.05", margin=300, ink="white", paper="navy")).text == "-17.05"


def test_a_line_of_160_characters(reader):
    assert len(LINE) == 160
    assert reader.read_crop(draw(LINE)).text == LINE


def test_a_wide_gap_is_a_space(reader):
    assert reader.read_crop(draw("TOTAL" + " " * 60 + "23.40")).text == "TOTAL 23.40"


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_turned_text_and_its_boxes(reader, angle):
    upright = draw("Library")
    reading = reader.read_crop(upright.rotate(angle, expand=True))
    assert (reading.text, reading.angle) == ("Library", angle)
    width, height = upright.size
    top_left = {0: (0, 0), 90: (0, width), 180: (width, height), 270: (height, 0)}[angle]
    assert reading.polygon[0] == top_left
    for position, char in enumerate(reading.chars):
        left, right = (6 - font().getbbox("L")[0] + font().getlength("Library"[:n]) for n in (position, position + 1))
        along = np.abs(np.mean(char.polygon, 0) - top_left)[angle // 90 % 2]
        assert left - 3 < along < right + 3


@pytest.mark.parametrize("text", ["9086", "NO", "SOS", "6", "pod"])
def test_upright_text_that_would_read_upside_down_stays(reader, text):
    reading = reader.read_crop(draw(text))
    assert (reading.text, reading.angle) == (text, 0)


def test_rotate_false_never_turns():
    assert Reader(rotate=False).read_crop(draw("Library").rotate(180)).angle == 0


@pytest.mark.parametrize("rotate", [True, False])
def test_stacked_letters(model, rotate):
    reading = Reader(model, rotate=rotate).read_crop(draw("\n".join("HOTEL"), "DejaVuSans-Bold"))
    assert (reading.text, reading.angle) == ("HOTEL", 0)
    heights = [np.mean(char.polygon, 0)[1] for char in reading.chars]
    assert heights == sorted(heights)


def test_two_rows_top_first(reader):
    image = draw("FRESH\nBREAD", "DejaVuSans-Bold")
    reading = reader.read_crop(image)
    assert reading.text == "FRESH BREAD"
    assert np.mean(reading.chars[0].polygon, 0)[1] < image.height / 2 < np.mean(reading.chars[-1].polygon, 0)[1]


def test_no_text_is_empty_with_no_confidence(reader):
    noise = np.random.default_rng(0).integers(0, 256, (40, 140, 3), np.uint8)
    ramp = np.tile(np.linspace(0, 255, 120).astype(np.uint8), (40, 1))
    blanks = [Image.new("RGB", size, "grey") for size in ((1, 1), (3000, 2), (100, 32))]
    blanks.append(Image.new("L", (2000, 60), 255))
    blanks[-1].paste(0, (10, 50, 1990, 51))
    for reading in reader.read_crops([noise, noise[:2].repeat(20, 1), ramp, *blanks]):
        assert (reading.text, reading.confidence, reading.chars) == ("", 0, [])


def test_a_line_past_the_limit_is_refused(reader):
    with pytest.raises(ImageError, match="image 1: a line may be at most 400 times"):
        reader.read_crops([draw("fine"), np.random.default_rng(0).integers(0, 256, (8, 4000), np.uint8)])


def test_confidence_falls_with_legibility(reader):
    sharp, blurred = reader.read_crops([draw("Harbour"), draw("X7Q4ZK").filter(ImageFilter.GaussianBlur(5))])
    assert sharp.confidence > 0.9 > 0.5 > blurred.confidence


def test_alternatives_are_ranked_and_leave_room_for_each_other(reader, crops):
    readings = reader.read_crops(crops)
    assert any(reading.alternatives for reading in readings)
    for reading in readings:
        chances = [reading.confidence, *(other.confidence for other in reading.alternatives)]
        assert chances == sorted(chances, reverse=True)
        assert sum(chances) <= 1.001
        assert reading.text.lower() not in [other.text.lower() for other in reading.alternatives]


def test_allow_and_pattern(reader):
    assert reader.read_crop(draw("EXIT"), allow=DIGITS).confidence < 0.1
    assert reader.read_crop(draw("17.05"), allow=DIGITS).confidence < 0.1
    assert reader.read_crop(draw("-1705"), allow=DIGITS).confidence < 0.1
    assert reader.read_crop(draw("2O24"), allow=DIGITS).text == "2024"
    free, fitted = (reader.read_crop(draw("AB-1234"), pattern=pattern) for pattern in (None, r"[A-Z]{2}\d{4}"))
    assert (fitted.text, fitted.confidence) == ("AB1234", free.confidence)
    assert [char.text for char in fitted.chars] == list("AB1234")


def test_a_constraint_holds_and_never_raises_confidence(reader, crops):
    allowed = string.ascii_uppercase + DIGITS
    for free, fitted in zip(reader.read_crops(crops), reader.read_crops(crops, allow=allowed), strict=True):
        assert set(fitted.text + "".join(other.text for other in fitted.alternatives)) <= set(allowed)
        assert fitted.confidence <= free.confidence


def test_a_match_keeps_its_confidence_and_takes_the_case_asked_for(reader):
    free, listed = (reader.read_crop(draw("NO PARKING"), lexicon=lexicon) for lexicon in (None, ["No parking"]))
    assert (listed.text, listed.confidence) == ("No parking", free.confidence)
    assert reader.read_crop(draw("garden"), allow=string.ascii_uppercase).text == "GARDEN"


def test_an_iterator_may_refill_one_buffer():
    words, buffer = ["OPEN", "HOTEL", "BANK", "PARK"], np.zeros((40, 130, 3), np.uint8)

    def frames():
        for word in words:
            buffer[:] = draw(word).resize((130, 40))
            yield buffer

    assert [reading.text for reading in Reader(threads=2).read_crops(frames())] == words


def test_a_large_lexicon_gives_the_users_spelling(reader):
    rng = random.Random(0)
    lexicon = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 12))) for _ in range(100_000)]
    readings = reader.read_crops([draw("MCDONALDS"), draw("NEW YORK")], lexicon=[*lexicon, "McDonalds", "New York"])
    assert [reading.text for reading in readings] == ["McDonalds", "New York"]
    nothing = reader.read_crop(draw("Pharmacy"), lexicon=["WOOLWORTHS"])
    assert (nothing.text, nothing.confidence) == ("", 0)


def test_a_photo(reader):
    assert reader.read(draw("FRESH BREAD\nOpen daily", margin=150)).text == "FRESH BREAD\nOpen daily"


def test_a_draft_never_changes_what_strtrans_decodes(crops):
    model, rng = Reader("strtrans").recogniser.model, random.Random(0)
    for crop in crops[:20]:
        memory = model.run([Crop.whole(crop)])[0].memory
        plain = model._decode_greedily(memory, [])
        right = plain.argmax(1).tolist()[:-1]
        for draft in (right, right[1:], right * 9, [rng.choice([number, 5]) for number in right]):
            assert model._decode_greedily(memory, draft) == pytest.approx(plain, abs=1e-4)


def test_a_result_depends_on_its_image_alone(model, reader, crops):
    alone = [Reader(model, threads=1).read_crop(crops[0]), *map(reader.read_crop, crops[1:])]
    assert Reader(model, threads=5).read_crops(crops[::-1])[::-1] == alone
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(Reader(model).read_crop, crops)) == alone


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_reader_travels_to_a_process_pool(crops, method):
    reader = Reader(prior=False)
    here = reader.read_crops(crops[:12])
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(reader.read_crops, crops[:12]).result(120) == here


def test_every_kind_of_image_reads_alike(reader, tmp_path):
    image = draw("Garden")
    image.save(tmp_path / "a.png")
    kinds = [image, np.asarray(image), np.asarray(image.convert("L")), encode(image), tmp_path / "a.png"]
    first, *others = reader.read_crops(kinds)
    assert others == [first] * 4
    assert json.loads(json.dumps(first.to_dict())) == first.to_dict()
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.text = "other"
    with pytest.raises(TypeError, match="use read_crop"):
        reader.read_crops(np.asarray(image))


def test_reading_loads_no_training_library_and_prints_nothing(tmp_path):
    draw("Garden").save(tmp_path / "a.png")
    code = "import sys, wildread.cli.app, wildread.explain, wildread.evaluation.run; reader = wildread.Reader();"
    code += "reader.read_crop('a.png', pattern='.+'); reader.read('a.png');"
    code += "assert not {'torch', 'cv2'} & set(sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_a_reader_outlives_its_folder(tmp_path):
    reader = Reader(shutil.copytree(SHIPPED / "vst", tmp_path / "model"))
    shutil.rmtree(tmp_path / "model")
    assert reader.read_crop(draw("Garden")).text == "Garden"


def test_telemetry_is_off_before_onnx_runtime_loads(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    code = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
import wildread
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"


@pytest.mark.parametrize("device", ["cpu:0", "cuda"])
def test_the_torch_back_end(model, device):
    if device == "cuda" and not torch.cuda.is_available():
        with pytest.raises(ModelError, match="'cuda' isn't available"):
            Reader(device=device)
    else:
        assert Reader(model, device=device).read_crop(draw("Garden 42")).text == "Garden 42"


def test_a_folder_that_has_a_shipped_models_name_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("strtrans", "vst"):
        shutil.copytree(SHIPPED / "vst", tmp_path / name / "model")
    with pytest.raises(ModelError, match=r"write \./strtrans"):
        Reader("strtrans")
    assert (locate("./strtrans"), locate("vst")) == (tmp_path / "strtrans" / "model", SHIPPED / "vst")


def test_the_default_models_need_no_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert Reader().read(draw("Garden", margin=150)).text == "Garden"


def test_broken_model_folders_are_named(tmp_path):
    with pytest.raises(ModelError, match=r"neither a shipped model \(detector, lines, strtrans, vst\)"):
        Reader("nothing")
    folder = shutil.copytree(locate("vst"), tmp_path / "model")
    (folder / "encoder.onnx").write_bytes(b"cut")
    with pytest.raises(ModelError, match=r"encoder\.onnx: damaged"):
        Reader(folder).read_crop(draw("Garden"))
    (folder / "config.json").write_text('{"format": 2}')
    with pytest.raises(ModelError, match="needs a newer wildread"):
        Reader(folder)


def test_a_list_of_languages_is_not_taken_for_a_model():
    with pytest.raises(WildreadError, match=r"Reader\(languages=\['en'\]\)"):
        Reader(["en"])


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, replace, lambda r: pickle.loads(pickle.dumps(r)), lambda r: Reading(**vars(r))]
)
def test_characters_are_made_once_and_only_when_read(copied):
    chars, calls = [Char("a", 1, [(0, 0)] * 4)], []
    reading = revised(revised(Reading("a", 1, []), lambda: calls.append(1) or chars), confidence=0.5)
    assert (reading.text, calls) == ("a", [])
    assert copied(reading) == Reading("a", 0.5, [], 0, chars) == reading
    assert asdict(reading)["chars"] == [asdict(chars[0])]
    assert calls == [1]


@pytest.mark.parametrize("method", ["read", "read_crop"])
def test_a_result_keeps_no_hold_on_its_image(method):
    pixels = np.array(Image.open(Path(__file__).parents[1] / "examples/crops/cafe.png").convert("RGB"))
    alive, result = weakref.ref(pixels), getattr(Reader(threads=1), method)(pixels)
    del pixels
    gc.collect()
    assert result.text
    assert alive() is None
