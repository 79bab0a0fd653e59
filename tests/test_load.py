import gzip
import io
import itertools
import os
import random
import struct
import subprocess
import sys
import tempfile
import zlib
from contextlib import ExitStack

import numpy as np
import pillow_heif
import pytest
from helpers import draw, encode
from PIL import Image, ImageFile, PngImagePlugin, TiffImagePlugin

from wildread import ImageError
from wildread.errors import NotAnImageError
from wildread.imaging.load import load_image, load_picture
from wildread.sources.document import open_document

CLEAN = draw("Market 42")
UNDO_EXIF = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # orientation: the transpose that a camera stored


def assert_like_clean(pixels, tolerance=0):
    assert pixels.dtype == np.uint8
    assert pixels.shape == np.asarray(CLEAN).shape
    assert np.abs(pixels.astype(int) - np.asarray(CLEAN)).mean() <= tolerance


def heic(image, **options):
    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, quality=95, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("form", "mode"),
    [
        *((form, "RGB") for form in ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF")),
        ("JPEG", "CMYK"), ("JPEG", "L"), ("TIFF", "CMYK"), ("TIFF", "LAB"), ("TIFF", "F"), ("TIFF", "I"),
        ("TIFF", "P"), ("PNG", "P"), ("PNG", "LA"), ("PNG", "RGBA"),
    ],
)  # fmt: skip
def test_formats_and_modes(form, mode):
    assert_like_clean(load_image(encode(CLEAN.convert(mode), form)), tolerance=4)


def test_heic():
    assert_like_clean(load_image(heic(CLEAN)), tolerance=3)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
@pytest.mark.parametrize("orientation", UNDO_EXIF)
def test_exif_turns(form, orientation):
    exif, stored = Image.Exif(), CLEAN.transpose(UNDO_EXIF[orientation])
    exif[0x0112] = orientation
    data = heic(stored, exif=exif.tobytes()) if form == "HEIC" else encode(stored, form, exif=exif)
    assert_like_clean(load_image(data), tolerance=4)
    if form != "HEIC":
        assert_like_clean(load_image(Image.open(io.BytesIO(data))), tolerance=4)


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
@pytest.mark.parametrize("white", [255, 1023, 4095, 65535])
def test_deep_images(form, white):
    deep = (np.asarray(CLEAN.convert("L")) / 255 * white).round().astype(np.uint16)
    assert_like_clean(load_image(encode(Image.fromarray(deep), form)))


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("hidden", [0, 255])
def test_text_on_transparency_stands_out(ink, hidden):
    alpha = 255 - np.asarray(CLEAN.convert("L"))
    grey = np.where(alpha > 0, ink, hidden).astype(np.uint8)
    pixels = load_image(encode(Image.fromarray(np.dstack([grey, grey, grey, alpha]))))
    assert_like_clean(255 - pixels if ink else pixels, tolerance=0.1)


def test_arrays():
    rgb = np.asarray(CLEAN)
    for array in (
        rgb[..., 0],
        rgb[..., :1],
        rgb / 255,
        rgb.astype(float),
        rgb.astype(np.int64),
        np.asfortranarray(rgb),
    ):
        assert_like_clean(load_image(array))
    with pytest.raises(ImageError, match=r"shape \(3, 20, 50\)"):
        load_image(np.zeros((3, 20, 50), np.uint8))
    with pytest.raises(ImageError, match="no pixels"):
        load_image(rgb[:0])


def test_odd_paths(tmp_path):
    path = tmp_path / "straße 店.JPG"
    path.write_bytes(encode(CLEAN))
    assert_like_clean(load_image(path))
    assert_like_clean(load_image(str(path)))


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIC"])
@pytest.mark.filterwarnings("ignore")
def test_a_cut_off_file_is_a_one_line_error_that_names_it(tmp_path, form):
    data, path = heic(CLEAN) if form == "HEIC" else encode(CLEAN, form), tmp_path / "cut"
    for size in (0, 5, 40, len(data) // 2):
        path.write_bytes(data[:size])
        with pytest.raises(ImageError) as caught:
            load_image(path)
        assert str(caught.value).startswith(f"{path}: ")
        assert "\n" not in str(caught.value)


def test_the_size_limit_is_ours_and_pillows_is_left_alone(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert_like_clean(load_image(encode(CLEAN)))
    data = bytearray(encode(CLEAN))
    data[16:24] = struct.pack(">II", 20_000, 12_501)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(ImageError, match="20000×12501 is over the limit of 250 megapixels"):
        load_image(data)
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "BMP"])
def test_pillows_guard_stays_on_for_the_rest_of_the_program(monkeypatch, form):
    data, seen, real = encode(CLEAN, form), [], ImageFile.ImageFile.load
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda image: seen.append(Image.MAX_IMAGE_PIXELS) or real(image))
    assert_like_clean(load_image(data), tolerance=4)
    assert set(seen) == {100}
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(data))


def test_pillows_guard_stops_no_page_of_a_tiff(monkeypatch):
    data = encode(CLEAN, "TIFF", save_all=True, append_images=[CLEAN], compression="tiff_lzw")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with open_document(data) as document:
        assert_like_clean(document.pixels(2))


@pytest.mark.parametrize("installed", [None, "1.6.0"])
def test_heic_without_a_safe_decoder_says_how_to_install_one(monkeypatch, installed):
    data = heic(CLEAN)
    if installed:
        monkeypatch.setattr(pillow_heif, "__version__", installed)
    else:
        monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ImageError, match=r'a\.heic: a HEIC image needs .* pip install "\.\[heic\]"') as caught:
        load_image(data, "a.heic")
    assert not isinstance(caught.value, NotAnImageError)  # or a folder's run would skip it
    assert_like_clean(load_image(encode(CLEAN, "AVIF")), tolerance=4)
    with pytest.raises(NotAnImageError):
        load_image(b"\0\0\0\x18ftypmp42" + bytes(100))


def exif_block(*entries):
    """Of (tag, type, count, value) entries."""
    fields = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + fields + bytes(4)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
@pytest.mark.filterwarnings("ignore")
def test_odd_exif_never_hides_a_picture_or_its_turn(form):
    rng, stored = random.Random(0), CLEAN.transpose(UNDO_EXIF[6])
    assert_like_clean(load_image(encode(CLEAN, form, exif=b"Exif\0\0garbage!")), tolerance=4)
    for _ in range(150):
        tags = rng.sample([271, 282, 283, 296, 306, 700, 34665, 34853], 3)
        odd = [(tag, rng.randrange(1, 13), rng.randrange(3), rng.choice([b"\x08", rng.randbytes(4)])) for tag in tags]
        exif = exif_block((274, 3, 1, b"\x06"), *odd)
        assert_like_clean(load_image(encode(stored, form, exif=exif)), tolerance=4)


@pytest.mark.filterwarnings("ignore")
def test_a_tiffs_broken_exif_and_xmp_are_ignored():
    for compression in ("raw", "tiff_lzw"):
        data = encode(CLEAN, "TIFF", compression=compression, tiffinfo={65000: 70_000})
        for tag, kind in itertools.product([700, 34665, 34853, 40965], [2, 3, 4, 9, 11]):
            odd = data.replace(struct.pack("<HH", 65000, 4), struct.pack("<HH", tag, kind))
            assert odd != data
            assert_like_clean(load_image(odd))


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


LARGE = zlib.compress(bytes(2 * PngImagePlugin.MAX_TEXT_CHUNK))
ODD_CHUNKS = {
    "large XMP": png_chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + LARGE),
    "large text": png_chunk(b"zTXt", b"Comment\0\0" + LARGE),
    "large profile": png_chunk(b"iCCP", b"icc\0\0" + LARGE),
    "bad checksum": png_chunk(b"tEXt", b"Title\0shop")[:-1] + b"?",
    "short resolution": png_chunk(b"pHYs", b"\0"),
}


@pytest.mark.parametrize("chunk", ODD_CHUNKS)
@pytest.mark.parametrize("place", [33, -12], ids=["before the pixels", "after them"])
def test_a_pngs_metadata_never_hides_its_picture(chunk, place):
    data = encode(CLEAN.transpose(UNDO_EXIF[6]), exif=exif_block((274, 3, 1, b"\x06")))
    data = data[:place] + ODD_CHUNKS[chunk] + data[place:]
    assert_like_clean(load_image(data))
    with pytest.raises(ImageError, match="cut off"):
        load_image(data[: data.index(b"IDAT") + 500])


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
def test_a_jpeg_may_lack_its_end_marker_but_no_more(options):
    data = encode(draw("Market 42", size=16, margin=1), "JPEG", **options)
    whole = load_image(data)
    for size in (len(data) - 1, len(data) - 2):
        assert np.array_equal(load_image(data[:size]), whole)
    for size in range(len(data) - 4):
        with pytest.raises(ImageError):
            load_image(data[:size])


def test_running_out_of_memory_is_not_called_damage(monkeypatch):
    def fail(image):
        raise MemoryError

    data = encode(CLEAN)
    monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", fail)
    with pytest.raises(ImageError, match=r"^the image: there is not enough free memory"):
        load_image(data)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_sliver_loads_in_little_memory():
    code = """if True:
        import re, sys
        from wildread.imaging.load import load_image
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024
        before = peak()
        print(len(load_image(sys.stdin.buffer)), peak() - before)"""
    sliver = encode(Image.new("L", (1, 4_000_000), 255), compress_level=1)
    rows, megabytes = subprocess.run([sys.executable, "-c", code], input=sliver, capture_output=True).stdout.split()
    assert (int(rows), int(megabytes) < 70) == (4_000_000, True)


def fax(form="TIFF", dpi=(204, 98), orientation=1):
    squat = draw("Market 42", size=48).resize((272, 25), Image.Resampling.BOX).convert("1", dither=0)
    if orientation == 6:
        squat, dpi = squat.transpose(UNDO_EXIF[6]), dpi[::-1]
    return encode(squat, form, dpi=dpi, compression="group3", tiffinfo={274: orientation})


def test_a_faxs_pixels_are_made_square(reader):
    for image in (fax(), fax("PNG"), fax(orientation=6), Image.open(io.BytesIO(fax()))):
        assert load_image(image).shape == (52, 272, 3)
    assert load_image(fax(dpi=(204, 391))).shape == (25, 521, 3)
    scene = reader.read(fax())
    assert (scene.text, scene.size) == ("Market 42", (272, 52))
    assert max(y for _, y in scene.words[0].polygon) > 35


def test_nearly_square_junk_and_outdated_resolutions_change_nothing():
    resized = Image.open(io.BytesIO(fax())).resize((272, 25))
    for image in (fax(dpi=(204, 196)), fax(dpi=(300, 1)), fax(dpi=(0, 0)), fax("JPEG", (150, 72)), resized):
        assert load_image(image).shape == (25, 272, 3)


def test_open_files_are_images_and_stay_open(tmp_path, reader):
    data = encode(CLEAN, "TIFF", compression="tiff_lzw")
    (path := tmp_path / "a.tif").write_bytes(data)
    (packed := tmp_path / "a.tif.gz").write_bytes(gzip.compress(data))
    source, sink = os.pipe()
    os.write(sink, encode(CLEAN))
    os.close(sink)
    with ExitStack() as stack:
        written = [io.BytesIO(), stack.enter_context(tempfile.SpooledTemporaryFile())]
        for file in written:
            file.write(data)  # and not rewound
        opened = [stack.enter_context(path.open("rb")), stack.enter_context(gzip.open(packed))]
        opened.append(stack.enter_context(os.fdopen(source, "rb")))
        for file in written + opened:
            assert_like_clean(load_image(file))
            assert not file.closed
        assert reader.read(opened[0]).text == reader.read_crops([opened[0]])[0].text == "Market 42"
    path.write_bytes(data[:4])
    with path.open("rb") as file, pytest.raises(ImageError, match=r"a\.tif: "):
        load_image(file)
    with path.open() as file, pytest.raises(TypeError, match='"rb"'):
        load_image(file)


@pytest.mark.parametrize("form", ["TIFF", "PDF"])
def test_a_document_of_several_pages_names_read_pages(reader, form):
    data = encode(CLEAN, form, save_all=True, append_images=[draw("second"), draw("third")])
    for read in (reader.read, reader.read_crop):
        with pytest.raises(ImageError, match="read_pages"):
            read(data)


@pytest.mark.parametrize("thumbnail_first", [False, True])
def test_a_tiffs_thumbnail_is_no_page(thumbnail_first):
    frames, file = [(CLEAN, 0), (CLEAN.resize((20, 5)), 1)], io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for frame, kind in frames[::-1] if thumbnail_first else frames:
            frame.save(writer, "TIFF", tiffinfo={254: kind})
            writer.newFrame()
        data = file.getvalue()
    assert_like_clean(load_image(data))


@pytest.mark.parametrize("form", ["GIF", "PNG", "WEBP", "MPO"])
def test_an_animations_or_a_phone_photos_first_frame_is_the_picture(form):
    data = encode(CLEAN, form, save_all=True, append_images=[CLEAN.rotate(180)])
    picture = load_picture(data)
    assert_like_clean(picture.pixels, tolerance=4)
    assert (picture.pages, picture.note) == (1, None if form == "MPO" else "only the first of its 2 frames was read")


def test_an_avif_over_pillows_limit_is_not_called_damaged(monkeypatch):
    avif, pixels = encode(CLEAN, "AVIF"), CLEAN.width * CLEAN.height
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2 * pixels)
    assert load_image(avif).shape[:2] == CLEAN.size[::-1]
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2 * pixels - 2)
    with pytest.raises(ImageError, match="over Pillow's limit"):
        load_image(avif)
