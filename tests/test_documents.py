"""PDFs and TIFFs of several pages, and searchable PDFs."""

import io
import json
import math
import os
import re
import subprocess
import sys
import threading
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pikepdf
import psutil
import pypdfium2 as pdfium
import pytest
from fpdf import FPDF
from helpers import FONTS, ROOT, WILDREAD, draw, encode, rows_of
from pikepdf import Name
from PIL import Image

from wildread import Reader, Reading, Scene, WildreadError
from wildread.bulk.file_reader import FileReader
from wildread.errors import ImageError
from wildread.sources import document
from wildread.sources.budget import PixelBudget
from wildread.sources.document import open_document
from wildread.sources.pdf import PdfDocument
from wildread.sources.walk import walk
from wildread.writers.pdf import PdfWriter
from wildread.writers.row import Row

WORDS = ["HOTEL", "Garden", "Station"]


def page_of(text):
    page = Image.new("RGB", (320, 240), "white")
    page.paste(draw(text, size=48), (30, 60))
    return page


def scan(texts, form="PDF", dpi=150):
    first, *rest = map(page_of, texts)
    return encode(first, form, save_all=True, append_images=rest, dpi=(dpi, dpi))


def edited(data, change, **options):
    with pikepdf.open(io.BytesIO(data)) as pdf:
        change(pdf)
        pdf.save(file := io.BytesIO(), **options)
    return file.getvalue()


def typeset(text, picture=None):
    pdf = FPDF(unit="pt", format=(160, 120))
    pdf.add_page()
    if picture:
        pdf.image(picture, 0, 0, 160, 120)
    pdf.add_font("Sans", fname=FONTS / "DejaVuSans.ttf")
    pdf.set_font("Sans", size=14)
    pdf.text(20, 100, text)
    return bytes(pdf.output())


def texts_of(path):
    with closing(pdfium.PdfDocument(Path(path).read_bytes())) as pdf:
        return [page.get_textpage().get_text_range().split() for page in pdf]


def shown(source, page=1):
    with open_document(source) as opened:
        return opened.pixels(page)


def searchable(source, scenes, out):
    with closing(PdfWriter(out, False)) as writer:
        writer.start()
        for scene in scenes:
            writer.write(Row("in", scene, page=scene.page, source=source))
        writer.finish()


@pytest.mark.parametrize("form", ["PDF", "TIFF"])
def test_every_page_is_read(reader, tmp_path, form):
    (path := tmp_path / "no-suffix\udcff").write_bytes(scan(WORDS, form))
    with path.open("rb") as file:
        for source in (path, file):
            pages = [(page.page, page.text, page.size) for page in reader.read_pages(source)]
            assert pages == [(number, word, (320, 240)) for number, word in enumerate(WORDS, 1)]
    with pytest.raises(ImageError, match=r"3 pages.*read_pages"):
        reader.read(path)


def test_one_page_is_an_image_and_an_image_is_one_page(reader):
    assert (reader.read(scan(["HOTEL"])).text, reader.read_crop(encode(draw("HOTEL"), "PDF")).text) == ("HOTEL",) * 2
    assert [(page.page, page.text) for page in reader.read_pages(page_of("HOTEL"))] == [(1, "HOTEL")]


@pytest.mark.parametrize("dpi", [72, 97, 300, 1200])
@pytest.mark.parametrize("turns", [0, 1, 2])
def test_a_scan_keeps_its_own_pixels_and_its_pages_rotation(dpi, turns):
    picture = page_of("HOTEL").convert("1")
    data = edited(encode(picture, "PDF", dpi=(dpi, dpi)), lambda pdf: pdf.pages[0].rotate(90 * turns, relative=True))
    assert np.array_equal(shown(data), np.rot90(np.asarray(picture.convert("RGB")), -turns))


def test_type_is_not_rendered_as_coarsely_as_its_background():
    assert shown(typeset("Fine print", Image.new("L", (16, 12), 250))).shape == (333, 444, 3)


def test_a_filled_in_form_is_read(reader):
    def fill(pdf):
        field = pikepdf.Dictionary(Subtype=Name.Widget, FT=Name.Tx, T="name", V="Garden", Rect=[10, 20, 150, 60], F=4)
        field.DA, fields = "/Helv 24 Tf 0 g", [pdf.make_indirect(field)]
        pdf.pages[0].Annots, pdf.Root.AcroForm = fields, pikepdf.Dictionary(Fields=fields, NeedAppearances=True)

    assert reader.read(edited(typeset(" "), fill)).text == "Garden"


def break_picture(pdf, number=0):
    next(iter(pdf.pages[number].Resources.XObject.values())).write(b"junk", filter=Name.DCTDecode)


def enlarge(pdf):
    pdf.pages[0].MediaBox = [0, 0, 14400, 14400]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda data: edited(data, id, encryption=pikepdf.Encryption(user="a", owner="b")), "the PDF is locked"),
        (lambda data: data[:200], "the PDF is damaged or cut off"),
        (lambda data: edited(data, break_picture), "page 1: damaged"),
        (lambda data: edited(data, enlarge), "page 1: .* over the limit of 250 megapixels"),
        (lambda data: scan(WORDS), "3 pages are over the limit of 2"),
    ],
)
def test_a_pdf_that_cannot_be_read_says_why(reader, monkeypatch, make, message):
    monkeypatch.setattr(document, "MAX_PAGES", 2)
    with pytest.raises(ImageError, match=message):
        next(reader.read_pages(make(scan(["HOTEL"]))))


@pytest.mark.parametrize(("room", "ahead"), [(2, 2), (100, 6)])
def test_pages_are_rendered_by_the_caller_and_only_so_far_ahead(monkeypatch, room, ahead):
    """PDFium crashes if it renders on our thread while the caller uses it on theirs."""
    reader, threads, opened = Reader(threads=2), [], PdfDocument._page
    monkeypatch.setattr(PdfDocument, "_page", lambda *args: threads.append(threading.current_thread()) or opened(*args))
    reader.budget, reader.pipeline.read = PixelBudget(room * 320 * 240), lambda *_: Scene([], [], [], (320, 240))
    pages = reader.read_pages(edited(scan(WORDS * 3), lambda pdf: break_picture(pdf, 7)))
    assert next(pages).page == 1
    assert threads == [threading.current_thread()] * ahead
    assert [next(pages).page for _ in range(6)] == [2, 3, 4, 5, 6, 7]
    with pytest.raises(ImageError, match="page 8: damaged"):
        next(pages)


def test_the_command_gives_a_row_a_page_and_a_bad_page_costs_its_own(call):
    Path("in").mkdir()
    Path("in/a.pdf").write_bytes(edited(scan(WORDS), break_picture))
    Path("in/b.pdf").write_bytes(b"<html>")
    assert call("in --out r.csv --draw in") == 1
    assert [(row["page"], row["text"], bool(row["error"])) for row in rows_of("r.csv")] == [
        ("1", "", True), ("2", "Garden", False), ("3", "Station", False), ("", "", True),
    ]  # fmt: skip
    assert sorted(path.name for path in Path("in").glob("*.jpg")) == ["a.pdf.drawn.2.jpg", "a.pdf.drawn.3.jpg"]
    assert call("in/a.pdf --out r.txt") == 1
    assert Path("r.txt").read_text() == "\fGarden\n\fStation\n"
    assert call("in/a.pdf in/b.pdf --out r.pdf") == 1
    assert texts_of("r.pdf") == [[], ["Garden"], ["Station"]]


def test_a_folder_of_small_pdfs_does_not_use_up_the_open_files(reader, tmp_path):
    content, process = encode(Image.new("L", (8, 8)), "PDF"), psutil.Process()
    for number in range(400):
        (tmp_path / f"{number}.pdf").write_bytes(content)
    before, rows = len(process.open_files()), FileReader(reader, crop=True).rows
    opened = [len(process.open_files()) for _ in islice(rows(((f, None) for f in walk([tmp_path])), 16), 0, None, 20)]
    assert len(opened) == 20
    assert max(opened) - before < 200


def test_stdin_is_a_file():
    result = subprocess.run([*WILDREAD, "read", "-", "--format", "jsonl"], input=scan(WORDS[:2]), capture_output=True)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["path"], row["page"], row["text"]) for row in rows] == [("-", 1, "HOTEL"), ("-", 2, "Garden")]


def test_pages_in_any_order_are_the_same_pages():
    first, *rest = (Image.new("1", (8 + number, 8)) for number in range(20))
    for form in ("PDF", "TIFF"):
        with open_document(encode(first, form, save_all=True, append_images=rest)) as opened:
            for page in np.random.default_rng(0).permutation(20):
                assert opened.size(int(page) + 1) == opened.pixels(int(page) + 1).shape[1::-1] == (8 + page, 8)


def test_a_searchable_pdf_shows_the_same_and_is_not_doubled(call):
    def add_bookmark(pdf):
        with pdf.open_outline() as outline:
            outline.root.append(pikepdf.OutlineItem("Start", 0))

    Path("scan.pdf").write_bytes(data := edited(scan(WORDS[:2]), add_bookmark))
    assert call("scan.pdf --out once.pdf") == call("once.pdf --out twice.pdf") == 0
    assert texts_of("once.pdf") == texts_of("twice.pdf") == [["HOTEL"], ["Garden"]]
    assert np.array_equal(shown("twice.pdf", 2), shown(data, 2))
    with pikepdf.open("twice.pdf") as pdf:
        assert pdf.open_outline().root[0].title == "Start"
    for paths in ("scan.pdf", "."):
        with pytest.raises(WildreadError, match="one of the files to read"):
            call(f"{paths} --out scan.pdf --overwrite")
    assert Path("scan.pdf").read_bytes() == data


@pytest.mark.parametrize("turns", range(4))
def test_a_scan_with_a_stamp_gains_only_the_rest(call, turns):
    stamped = typeset("Copy", page_of("Big Hotel"))
    Path("a.pdf").write_bytes(edited(stamped, lambda pdf: pdf.pages[0].rotate(90 * turns, relative=True)))
    call("a.pdf --out r.pdf")
    assert sorted(texts_of("r.pdf")[0]) == ["Big", "Copy", "Hotel"]


def test_an_earlier_ocr_layer_is_not_doubled_even_if_it_is_out_of_place(call, tmp_path):
    word = Reading("HOTEL", 1.0, [(200, 200), (300, 200), (300, 220), (200, 220)])
    searchable(scan(["HOTEL"]), [Scene([word], [word], [0], (320, 240), page=1)], tmp_path / "a.pdf")
    call("a.pdf --out r.pdf")
    assert texts_of("r.pdf") == [["HOTEL"]]


def test_images_and_documents_join_in_one_pdf(call):
    page_of("HOTEL").save("a.png")
    Path("b.tif").write_bytes(scan(WORDS[1:], "TIFF"))
    Path("c.pdf").write_bytes(typeset("Typeset words"))
    assert call("a.png b.tif c.pdf --out r.pdf") == 0
    assert texts_of("r.pdf") == [["HOTEL"], ["Garden"], ["Station"], ["Typeset", "words"]]
    with pikepdf.open("r.pdf") as pdf:
        assert [float(side) for side in pdf.pages[1].MediaBox[2:]] == pytest.approx([153.6, 115.2])


@pytest.mark.parametrize(("mode", "form"), [("RGB", "PNG"), ("L", "PNG"), ("1", "TIFF"), ("CMYK", "JPEG")])
def test_a_picture_loses_nothing(tmp_path, mode, form):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (21, 35, 3), np.uint8))
    searchable(data := encode(noise.convert(mode), form), [Scene([], [], [], noise.size)], tmp_path / "r.pdf")
    assert np.array_equal(shown(tmp_path / "r.pdf"), shown(data))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_kept_upright_without_its_metadata(tmp_path, orientation):
    exif = Image.Exif()
    exif.update({274: orientation, 270: "where I live"})
    upright = shown(data := encode(page_of("HOTEL"), "JPEG", exif=exif))
    searchable(data, [Scene([], [], [], upright.shape[1::-1])], tmp_path / "r.pdf")
    assert np.abs(shown(tmp_path / "r.pdf").astype(int) - upright).max() <= 2
    assert data[data.index(b"\xff\xdb") :] in (written := (tmp_path / "r.pdf").read_bytes())
    assert b"where I live" not in written


@pytest.mark.parametrize("degrees", [0, 3, -20, 90, 180, 272])
@pytest.mark.parametrize("turns", [0, 1])
def test_a_search_finds_each_word_in_its_place(tmp_path, degrees, turns):
    def crop_and_turn(pdf):
        pdf.pages[0].CropBox = [40, 10, 300, 230]
        pdf.pages[0].rotate(90 * turns, relative=True)

    data = edited(scan([" "], dpi=72), crop_and_turn)
    size, words = shown(data).shape[1::-1], []
    for number, text in enumerate(["Łódź", "Ελλάδα", "Їжак", "₽5½"]):
        corners = np.array([0, 46, 46 + 14j, 14j]) + 44 * number - 90  # their outlines overlap
        points = corners * np.exp(-1j * math.radians(degrees)) + 110 + 110j
        words.append(Reading(text, 1.0, [(point.real, point.imag) for point in points]))
    searchable(data, [Scene(words[:1], words, [0] * 4, size, page=1)], tmp_path / "r.pdf")
    assert sorted(texts_of(tmp_path / "r.pdf")[0]) == sorted(word.text for word in words)
    with closing(pdfium.PdfDocument(tmp_path / "r.pdf")) as pdf:
        page = pdf[0]
        text, to_page = page.get_textpage(), page.render(1).get_posconv(page).to_page
        for word in words:
            text.count_rects(*text.search(word.text).get_next())
            left, bottom, right, top = text.get_rect(0)
            middle = to_page(*map(round, np.mean(word.polygon, 0)))
            assert math.dist(middle, ((left + right) / 2, (bottom + top) / 2)) < 5


def test_the_text_layer_holds_the_whole_alphabet(reader, tmp_path):
    letters = {*reader.alphabet, *map(chr, [*range(0xC0, 0x180), *range(0x3AC, 0x3CF), *range(0x400, 0x460)])}
    letters = sorted((letters | set("ȘțҐ¥₹₽₺₴¢§©®™±×÷²³½«»¿•→№‰\ufffd")) - {" "})
    words = [
        Reading(f"a{letter}a", 1.0, [(x + dx, y + dy) for dx, dy in ((0, 0), (12, 0), (12, 7), (0, 7))])
        for number, letter in enumerate(letters)
        for x, y in [(16 * (number % 20), 8 * (number // 20))]
    ]
    searchable(encode(page_of(" ")), [Scene(words, words, list(range(len(words))), (320, 240))], tmp_path / "r.pdf")
    assert texts_of(tmp_path / "r.pdf") == [[word.text for word in words]]


def test_ocrmypdf_reads_with_the_plugin_and_without_tesseract(tmp_path):
    page = Image.new("L", (900, 600), "white")
    page.paste(draw("The old hotel by the garden\nis open every day of the week", size=48), (60, 200))
    page.rotate(93, Image.Resampling.BICUBIC, True, fillcolor="white").save(tmp_path / "a.pdf", dpi=(150, 150))
    flags = "--plugin wildread.ocrmypdf -l eng+deu --rotate-pages --deskew --output-type pdf --sidecar r.txt"
    command = [sys.executable, "-m", "ocrmypdf", "--tesseract-timeout", "100", *flags.split(), "a.pdf", "r.pdf"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": str(tmp_path)}, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    words = (tmp_path / "r.txt").read_text().split()
    assert texts_of(tmp_path / "r.pdf") == [words]
    assert words[:3] == ["The", "old", "hotel"]
    rows = np.flatnonzero((shown(tmp_path / "r.pdf") < 128).any((1, 2)))
    assert len(rows) < 105  # two lines, upright and level


def test_the_recipe_for_a_searchable_archive_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans/2024").mkdir(parents=True)
    Path("scans/2024/letter.pdf").write_bytes(scan(WORDS[:2]))
    page_of("Station").save("scans/ticket.jpg")
    recipe = (ROOT / "docs/recipes.md").read_text("utf-8").partition("## A searchable archive")[2]
    for _ in range(2):
        exec(re.search(r"```python\n(.*?)```", recipe, re.DOTALL)[1], {})
    assert texts_of("archive/2024/letter.pdf.pdf") == [["HOTEL"], ["Garden"]]
    assert texts_of("archive/ticket.jpg.pdf") == [["Station"]]
