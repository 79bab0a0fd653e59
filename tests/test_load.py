import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from helpers import draw, encode
from PIL import Image

from wildread import ImageError
from wildread.imaging.load import load_image, load_picture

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
        *((form, "RGB") for form in ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP")),
        ("JPEG", "CMYK"), ("JPEG", "L"), ("TIFF", "CMYK"), ("TIFF", "LAB"), ("TIFF", "F"), ("TIFF", "I"),
        ("PNG", "P"), ("PNG", "LA"), ("PNG", "RGBA"),
    ],
)  # fmt: skip
def test_formats_and_modes(form, mode):
    assert_like_clean(load_image(encode(CLEAN.convert(mode), form)), tolerance=4)


def test_heic():
    assert_like_clean(load_image(heic(CLEAN)), tolerance=3)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "HEIC"])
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


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "HEIC"])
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


def test_later_pages_are_reported():
    data = encode(CLEAN, "TIFF", save_all=True, append_images=[draw("second"), draw("third")])
    assert load_picture(data).pages == 3
    with pytest.warns(UserWarning, match="first of its 3 pages"):
        assert_like_clean(load_image(data))
