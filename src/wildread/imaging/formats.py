"""Tell a file's format, open it with Pillow, and get past flaws that leave its picture whole."""

import importlib
import io
import re
import struct
from collections.abc import Callable
from contextlib import nullcontext
from typing import BinaryIO

from PIL import Image, ImageFile, TiffImagePlugin

from wildread.errors import ImageError, NotAnImageError, needing_extra
from wildread.imaging.size_guard import unguarded

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM",
    "WEBP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\0|MM\0[*+]|II\0\*|MM\*\0",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1(....){1,8}avi[fs])",
    "HEIC": rb"....ftyp(he[iv][cxms]|m[is]f1)",
    "PDF": rb".{0,1019}%PDF-\d",
}
_VIDEO_SIGNATURES = {
    "mov": rb"....ftyp(?!M4[ABP] |crx )|\0...(moov|mdat|wide|free|skip|styp)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....AVI ",
    "mpegts": rb"(?=.*\0)((G.{187}){5}|(....G.{187}){5})",
    "mpeg": rb"\0\0\x01\xba",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "flv": rb"FLV\x01",
    "ogg": rb"OggS.{24,200}\x80theora",
    "h264": rb"\0\0\0?\x01[\x09\x27\x47\x67]",
    "hevc": rb"\0\0\0?\x01[\x40\x46]\x01",
}
"""By FFmpeg's names for their demuxers. None is a playlist, or any other format that names further files."""
_PLUGINS = {"JPEG": "Jpeg", "PNG": "Png", "GIF": "Gif", "BMP": "Bmp", "WEBP": "WebP", "AVIF": "Avif"}
_NOT_AN_IMAGE = "not a JPEG, PNG, WebP, TIFF, GIF, BMP, AVIF or HEIC image, or damaged at its start"
_OLDEST_SAFE_HEIF = (1, 7)

_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101
_PNG_PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"eXIf")
_JPEG_START = b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\1\0H\0H\0\0"
"""It states a resolution. Without one, Pillow looks in the EXIF, and fails on any that is oddly typed."""
_JPEG_END, _JPEG_FILLER = b"\xff\xd9", b"\x5a\xa7\x3c\xd1" * 16


class _Tiff(TiffImagePlugin.TiffImageFile):
    def seek(self, frame: int) -> None:
        with unguarded():
            super().seek(frame)

    def getexif(self) -> Image.Exif:
        """Pillow calls this for each page, and fails on XMP that is oddly typed."""
        if not isinstance(self.info.get("xmp", b""), bytes):
            self.info["xmp"] = b""
        return super().getexif()


def file_format(file: BinaryIO) -> str | None:
    """By the file's first bytes: "JPEG", "TIFF", "PDF" and so on, or None."""
    return _by_signature(file, _SIGNATURES)


def video_format(file: BinaryIO) -> str | None:
    """As `file_format`, for a video. HEIC and AVIF pictures are none, though they share MP4's container."""
    return None if file_format(file) else _by_signature(file, _VIDEO_SIGNATURES)


def _by_signature(file: BinaryIO, signatures: dict[str, bytes]) -> str | None:
    file.seek(0)
    start = file.read(1025)
    file.seek(0)
    return next((name for name, signature in signatures.items() if re.match(signature, start, re.DOTALL)), None)


def open_image(file: BinaryIO) -> ImageFile.ImageFile:
    """Read the header, and no pixels yet. `to_pixels` checks the size."""
    match name := file_format(file):
        case None if video_format(file):
            raise NotAnImageError("it is a video; read it with `Reader.read_video` or `wildread read`")
        case None:
            raise NotAnImageError(_NOT_AN_IMAGE if file.read(1) else "the file is empty")
        case "PDF":
            raise ImageError("it is a PDF; read its pages with `Reader.read_pages`")
        case "HEIC":
            opener: Callable[[BinaryIO, str], ImageFile.ImageFile] = _heif_opener()
        case "TIFF":
            opener = _Tiff
        case _:
            importlib.import_module(f"PIL.{_PLUGINS[name]}ImagePlugin")
            opener = Image.OPEN[name][0]
    try:
        with nullcontext() if name in ("GIF", "WEBP") else unguarded():  # these two may allocate a frame at once
            return opener(file, "")
    except (SyntaxError, ValueError) as error:
        if name == "PNG" and (bare := _png_without_metadata(file)):
            return open_image(bare)
        if name == "JPEG" and not file.seek(0) and not (data := file.read()).startswith(_JPEG_START):
            return open_image(io.BytesIO(_JPEG_START + data[2:]))
        raise NotAnImageError(_NOT_AN_IMAGE) from error


def _heif_opener() -> Callable[[BinaryIO, str], ImageFile.ImageFile]:
    with needing_extra("heic", "a HEIC image"):
        import pillow_heif

        if tuple(map(int, pillow_heif.__version__.split(".")[:2])) < _OLDEST_SAFE_HEIF:
            raise ModuleNotFoundError(name="a newer pillow-heif, as this one has a security hole")
    return pillow_heif.HeifImageFile


def page_frames(image: Image.Image) -> list[int]:
    """The frames that are a document's pages. Only a TIFF has several, and its thumbnails and masks are none."""
    if image.format != "TIFF":
        return [image.tell()]
    current, pages = image.tell(), []
    with unguarded():
        count = getattr(image, "n_frames", 1)
    for frame in range(count):
        image.seek(frame)
        if not getattr(image, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK:
            pages.append(frame)
    image.seek(current)
    return pages or [0]


def salvage(file: BinaryIO) -> Image.Image | None:
    """The picture in a file that Pillow failed to decode, if all of it is there."""
    match file_format(file):
        case "PNG" if bare := _png_without_metadata(file):
            return open_image(bare)
        case "JPEG":
            return _jpeg_without_end_marker(file.read().removesuffix(_JPEG_END[:1]))
    return None


def _png_without_metadata(file: BinaryIO) -> BinaryIO | None:
    """Pillow refuses a PNG for one large or corrupt text or profile. None if there is nothing to leave out."""
    file.seek(0)
    data, start = file.read(), 8
    kept = [data[:start]]
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind in _PNG_PICTURE_CHUNKS:
            kept.append(data[start : start + length + 12])
        start += length + 12
    return io.BytesIO(bare) if (bare := b"".join(kept)) != data else None


def _jpeg_without_end_marker(data: bytes) -> Image.Image | None:
    """The picture is whole if it doesn't depend on what follows the data. A cut one would go on into the filler."""
    ended = open_image(io.BytesIO(data + _JPEG_END))
    progressive = bool(ended.info.get("progressive"))  # these give no pixels before the end marker
    if progressive and _finished_coefficients(data) < 64 * len(ended.getbands()):
        return None
    filled = open_image(io.BytesIO(data + _JPEG_FILLER + _JPEG_END * progressive))
    return ended if filled.tobytes() == ended.tobytes() else None


def _finished_coefficients(data: bytes) -> int:
    """How many DCT coefficients, over all channels, a progressive JPEG's scans take to their last bit."""
    count, frame = 0, data[data.rfind(b"\xff\xc2") :]  # past any thumbnail
    for scan in frame.split(b"\xff\xda")[1:]:
        channels = scan[2]
        first, last, bits = scan[3 + 2 * channels : 6 + 2 * channels]
        count += 0 if bits & 15 else channels * (last - first + 1)
    return count
