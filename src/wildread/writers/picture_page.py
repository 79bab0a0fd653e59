"""A picture as a PDF's page, with no loss: a JPEG is kept as it is, and anything else is deflated."""

import io
import zlib
from contextlib import suppress

import numpy as np
import pikepdf
from pikepdf import Name
from PIL import ExifTags, Image

from wildread.imaging.load import file_format, open_file, open_image, shown_size
from wildread.sources.document import Document

_MATRICES = {
    1: (1, 0, 0, 1, 0, 0), 2: (-1, 0, 0, 1, 1, 0), 3: (-1, 0, 0, -1, 1, 1), 4: (1, 0, 0, -1, 0, 1),
    5: (0, -1, -1, 0, 1, 1), 6: (0, -1, 1, 0, 0, 1), 7: (0, 1, 1, 0, 0, 0), 8: (0, 1, -1, 0, 1, 0),
}  # fmt: skip
"""What each EXIF orientation does to the unit square."""
_SPACES = {1: Name.DeviceGray, 3: Name.DeviceRGB}
_SCREEN_DPI, _A4_INCHES, _MOST_INCHES = 96, 11.7, 200


def add_picture_page(pdf: pikepdf.Pdf, document: Document, page: int, size: tuple[int, int]) -> pikepdf.Page:
    """`size` is the picture's as it is shown."""
    dpi = document.dpi(page)
    if dpi <= _SCREEN_DPI:  # a camera's or a screenshot's, which means nothing
        dpi = max(_SCREEN_DPI, max(size) / _A4_INCHES)
    width, height = (max(3, 72 * side / max(dpi, max(size) / _MOST_INCHES)) for side in size)  # within PDF's limits
    stream, orientation = _jpeg(pdf, document) or (_deflated(pdf, document, page), 1)
    stream.Type, stream.Subtype = Name.XObject, Name.Image
    added = pdf.add_blank_page(page_size=(width, height))
    name = added.add_resource(stream, Name.XObject, Name.Im0)
    steps = [([width, 0, 0, height, 0, 0], "cm"), (_MATRICES[orientation], "cm"), ([name], "Do")]
    added.Contents = pdf.make_stream(pikepdf.unparse_content_stream(steps))  # type: ignore[arg-type]
    return added


def _jpeg(pdf: pikepdf.Pdf, document: Document) -> tuple[pikepdf.Stream, int] | None:
    with open_file(document.source) as file:
        if file_format(file) != "JPEG":
            return None
        data = file.read()
    image, orientation = open_image(io.BytesIO(data)), 1
    if image.mode not in ("L", "RGB") or shown_size(image) != image.size:
        return None
    with suppress(Exception):  # junk EXIF is ignored, as when the picture was read
        orientation = {number: number for number in _MATRICES}[image.getexif()[ExifTags.Base.Orientation]]
    channels = len(image.mode)
    space: pikepdf.Object = _SPACES[channels]
    if profile := image.info.get("icc_profile"):
        space = pikepdf.Array([Name.ICCBased, pdf.make_stream(profile, N=channels, Alternate=space)])
    shape = {"Width": image.width, "Height": image.height, "BitsPerComponent": 8}
    return pdf.make_stream(_without_metadata(data), Filter=Name.DCTDecode, ColorSpace=space, **shape), orientation


def _without_metadata(jpeg: bytes) -> bytes:
    """EXIF, XMP and IPTC can say where a photo was taken, and no one would think to look for that in a PDF."""
    kept, at = [jpeg[:2]], 2
    while jpeg[at] == 0xFF and (marker := jpeg[at + 1]) not in (0xDA, 0xFF):  # up to the pixels
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4])
        kept += [] if marker in (0xE1, 0xED) else [jpeg[at:end]]
        at = end
    end = jpeg.find(b"\xff\xd9", at)  # a phone appends previews and clips
    return b"".join([*kept, jpeg[at:end] if end > 0 else jpeg[at:], b"\xff\xd9"])


def _deflated(pdf: pikepdf.Pdf, document: Document, page: int) -> pikepdf.Stream:
    pixels = document.load(page).pixels
    if all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in (1, 2)):
        pixels = pixels[..., :1]
    height, width, channels = pixels.shape
    shape = {"Width": width, "Height": height, "ColorSpace": _SPACES[channels], "Filter": Name.FlateDecode}
    if channels == 1 and not any(Image.fromarray(pixels[..., 0]).histogram()[1:-1]):
        return pdf.make_stream(zlib.compress(np.packbits(pixels[..., 0], 1).tobytes()), BitsPerComponent=1, **shape)
    differences = np.diff(pixels, axis=1, prepend=np.uint8(0))  # they deflate better
    predictor = pikepdf.Dictionary(Predictor=2, Colors=channels, Columns=width)
    return pdf.make_stream(zlib.compress(differences.tobytes()), BitsPerComponent=8, DecodeParms=predictor, **shape)
