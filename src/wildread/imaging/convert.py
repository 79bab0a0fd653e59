"""From a PIL image or an array of any kind to the 8-bit RGB pixels that a viewer would show."""

from contextlib import suppress
from numbers import Real

import numpy as np
from PIL import Image, TiffImagePlugin, TiffTags

from wildread.errors import ImageError
from wildread.imaging.prepare import Pixels

MAX_PIXELS = 250_000_000

_ORIENTATION, _WIDTH, _HEIGHT, _X_RESOLUTION, _Y_RESOLUTION = 274, 256, 257, 282, 283  # TIFF and EXIF tags
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_FAX_DPI = {(204, 98), (200, 100), (204, 391), (204, 392), (200, 400)}


def to_pixels(image: Image.Image) -> Pixels:
    """The current frame, turned upright and with square pixels."""
    size = shown_size(image)
    _check_size(*size[::-1])
    if isinstance(image, TiffImagePlugin.TiffImageFile) and image.tile:
        _prepare_tiff(image)
    stretched = size != image.size
    image.load()
    turn = _turn(image)
    if image.mode.startswith(("I", "F")):
        image = _deep_to_8_bits(image)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    if stretched:
        image = image.resize(size, Image.Resampling.BICUBIC)
    return from_array(np.asarray(image if turn is None else image.transpose(turn)))


def shown_size(image: Image.Image) -> tuple[int, int]:
    """The width and height once the pixels are square, from the header alone. A fax's are twice as high as wide."""
    width, height = image.size
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        across, down = (image.tag_v2.get(tag) for tag in (_X_RESOLUTION, _Y_RESOLUTION))
        if width != image.tag_v2[_WIDTH]:  # Pillow turns a TIFF itself
            across, down = down, across
    else:
        # Other formats' resolutions are often junk, and a resized copy (which has no format) keeps the old one.
        across, down = image.info.get("dpi", (1, 1)) if image.format else (1, 1)
        if not any(abs(across - x) < 1 and abs(down - y) < 1 for x, y in _FAX_DPI):
            return width, height
    if not (isinstance(across, Real) and isinstance(down, Real) and float(across) > 0 and float(down) > 0):
        return width, height
    aspect = float(across) / float(down)
    if 1.2 < aspect < 3.1:
        return width, round(height * aspect)
    return (round(width / aspect), height) if 1.2 < 1 / aspect < 3.1 else (width, height)


def _prepare_tiff(image: TiffImagePlugin.TiffImageFile) -> None:
    # Pillow applies its own, lower size guard to a TIFF only if it has to allocate the frame.
    image.im = Image.new(image.mode, (image.tag_v2[_WIDTH], image.tag_v2[_HEIGHT]), None).im
    # It also parses the metadata as it decodes, and fails on any that is oddly typed.
    for directory in TiffTags.TAGS_V2_GROUPS:
        with suppress(KeyError):
            del image.getexif()[directory]


def _turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return _UPRIGHT.get(image.getexif().get(_ORIENTATION, 1))
    except Exception:  # junk EXIF fails in many ways, and viewers ignore it
        return None


def _deep_to_8_bits(image: Image.Image) -> Image.Image:
    grey, transparent = np.asarray(image), image.info.get("transparency")
    channels = [_to_8_bits(grey)] + ([] if transparent is None else [(grey != transparent) * np.uint8(255)])
    return Image.merge("L" if transparent is None else "LA", [Image.fromarray(channel) for channel in channels])


def from_array(array: Pixels) -> Pixels:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or array.dtype.kind not in "buif":
        raise ImageError(f"an array of {array.dtype} with shape {array.shape} is not height × width (× 1, 3 or 4)")
    _check_size(*array.shape[:2])
    if array.dtype != np.uint8:
        colours = _to_8_bits(array[..., :3])
        array = np.dstack([colours, _to_8_bits(array[..., 3])]) if array.shape[2] == 4 else colours
    if array.shape[2] == 4:
        return _flatten(array)
    return np.ascontiguousarray(array.repeat(3, 2) if array.shape[2] == 1 else array)


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ImageError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if not height * width:
        raise ImageError("it has no pixels")


def _to_8_bits(array: Pixels) -> Pixels:
    """Deep images don't say what white is, so take the least of the usual ranges that holds them."""
    values = np.nan_to_num(array.astype(np.float32), copy=False, posinf=0, neginf=0)
    values -= min(float(values.min()), 0)
    highest = float(values.max())
    white = next((white for white in (1, 255, 1023, 4095, 65535) if highest <= white), highest)
    if array.dtype.kind == "f" and 1 < highest < 16:  # 0 to 1, overshot by a filter
        white = highest
    return (values * (255 / white) + 0.5).astype(np.uint8)


def _flatten(rgba: Pixels) -> Pixels:
    """Lay a transparent image on black or white, whichever its visible part stands out against."""
    if rgba[..., 3].min() == 255:
        return np.ascontiguousarray(rgba[..., :3])
    image = Image.fromarray(rgba)
    alpha = image.getchannel("A")
    shades = np.array(image.convert("L").histogram(alpha))
    light = shades @ np.arange(256) > 150 * shades.sum()
    background = Image.new("RGB", image.size, "black" if light else "white")
    background.paste(image, mask=alpha)
    return np.asarray(background)
