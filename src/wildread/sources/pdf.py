"""A PDF's pages as a viewer shows them, rendered by PDFium at a resolution that suits each."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from wildread.errors import ImageError, needing_extra
from wildread.imaging.load import MAX_PIXELS, Picture, image_errors
from wildread.imaging.prepare import Pixels
from wildread.sources.document import Document

with needing_extra("pdf", "a PDF"):
    import pypdfium2 as pdfium
    import pypdfium2.raw as raw

_PDFIUM = threading.RLock()
"""PDFium serves one thread at a time, even on different documents."""
_PAGES_PER_OPENING = 8
"""It keeps all that it has parsed until the document is closed, pictures too."""
_TYPESET_DPI, _SCAN_DPI, _LEAST_TYPESET_DPI = 200.0, 300.0, 150.0
_INSET = 0.05
_AMPLE_PIXELS = 36e6
"""An A4 page at 600 dpi. Past this, a scan is rendered at no more than `_SCAN_DPI`."""


class PdfDocument(Document):
    paged = True

    def __init__(self, source: Any, name: str) -> None:
        super().__init__(source, name)
        self._visited: set[int] = set()
        with _PDFIUM:
            self._pdf = self._open()
            self.count = len(self._pdf)

    def load(self, page: int = 1) -> Picture:
        with image_errors(self.name_of(page)), self._page(page) as opened:
            dpi, (width, height) = _dpi_and_size(opened)
            if width * height > MAX_PIXELS:
                limit = f"the limit of {MAX_PIXELS // 10**6} megapixels"
                raise ImageError(f"at {dpi:.0f} dpi it is {width}×{height}, which is over {limit}")
            pixels = _render(opened, width, height)
            if pixels.min() == pixels.max():  # PDFium leaves out a picture that it can't decode
                for image in opened.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
                    try:
                        image.get_bitmap().close()
                    except pdfium.PdfiumError:
                        raise ImageError("damaged, as its picture can't be decoded") from None
            return Picture(pixels)

    def text_mask(self, page: int, points: np.ndarray) -> np.ndarray:
        """Whether the page has text of its own at each (x, y), given as shares of its width and height as shown.

        An earlier OCR layer counts for the whole page, as its words may lie far from their ink.
        """
        with image_errors(self.name_of(page)), self._page(page) as opened, closing(opened.get_textpage()) as text:
            if text.count_chars() and any(map(_is_invisible, opened.get_objects([raw.FPDF_PAGEOBJ_TEXT]))):
                return np.ones(len(points), bool)
            boxes = np.array([text.get_rect(number) for number in range(text.count_rects())]).reshape(-1, 4)
            (left, bottom, right, top), turns = opened.get_bbox(), opened.get_rotation() // 90
        across, down = points.T
        for _ in range(turns):
            across, down = down, 1 - across
        spots = np.stack([left + across * (right - left), top - down * (top - bottom)], 1)
        margin = (boxes[:, 2:] - boxes[:, :2]).min(1, keepdims=True) / 2 + 1
        low, high = boxes[:, :2] - margin, boxes[:, 2:] + margin
        return np.array([((low <= spot) & (spot <= high)).all(1).any() for spot in spots], bool)

    def close(self) -> None:
        with _PDFIUM:
            self._pdf.close()

    def _size(self, page: int) -> tuple[int, int]:
        with self._page(page) as opened:
            return _dpi_and_size(opened)[1]

    @contextmanager
    def _page(self, page: int) -> Iterator[pdfium.PdfPage]:
        with _PDFIUM:
            self._visited.add(page)
            if len(self._visited) > _PAGES_PER_OPENING:
                fresh = self._open()
                self._pdf.close()
                self._pdf, self._visited = fresh, {page}
            with closing(self._pdf[page - 1]) as opened:
                yield opened

    def _open(self) -> pdfium.PdfDocument:
        try:
            pdf = pdfium.PdfDocument(Path(self.source) if isinstance(self.source, str | os.PathLike) else self.source)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise ImageError("the PDF is locked; save a copy without its password") from None
            raise ImageError("the PDF is damaged or cut off, or has no pages") from None
        if pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:  # else what was filled in is not drawn
            pdf.init_forms()
            raw.FPDF_RemoveFormFieldHighlight(pdf.formenv)
        return pdf


def _dpi_and_size(page: pdfium.PdfPage) -> tuple[float, tuple[int, int]]:
    """A scan keeps its own pixels, so that it reads as it would from an image file."""
    width, height = page.get_size()
    images, typeset = [], raw.FPDFPage_GetAnnotCount(page) > 0
    for part in page.get_objects():
        if part.type == raw.FPDF_PAGEOBJ_IMAGE:
            images.append(_area_and_dpi(part))
        elif part.type == raw.FPDF_PAGEOBJ_TEXT:
            typeset = typeset or not _is_invisible(part)
        elif part.type == raw.FPDF_PAGEOBJ_PATH:  # which may be the outline of a letter, unless it is a rectangle
            typeset = typeset or raw.FPDFPath_CountSegments(part) > 5
    # A scan may be in strips, or in layers of which the text's is the sharpest. A small stamp doesn't count.
    largest = max((area for area, _ in images), default=0)
    own = max((dpi for area, dpi in images if area >= largest / 4), default=0)
    if typeset or not own:
        wanted, least = min(max(own, _TYPESET_DPI), _SCAN_DPI), _LEAST_TYPESET_DPI
    else:
        wanted, least = own, min(own, _SCAN_DPI)
    dpi = max(least, min(wanted, 72 * math.sqrt(_AMPLE_PIXELS / (width * height))))
    return dpi, (max(round(width * dpi / 72), 1), max(round(height * dpi / 72), 1))


def _render(page: pdfium.PdfPage, width: int, height: int) -> Pixels:
    """`page.render` blurs many scans, as a rounding error makes PDFium stretch them by a pixel. An inset stops that."""
    across, down = (width - 2 * _INSET) / page.get_width(), (height - 2 * _INSET) / page.get_height()
    matrix, clip = raw.FS_MATRIX(across, 0, 0, down, _INSET, _INSET), raw.FS_RECTF(0, 0, width, height)
    with closing(pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        raw.FPDF_RenderPageBitmapWithMatrix(bitmap, page, matrix, clip, raw.FPDF_ANNOT)
        if page.formenv:
            raw.FPDF_FFLDraw(page.formenv, bitmap, page, 0, 0, width, height, 0, raw.FPDF_ANNOT)
        return bitmap.to_numpy()[..., ::-1].copy()


def _is_invisible(text: pdfium.PdfObject) -> bool:
    return raw.FPDFTextObj_GetTextRenderMode(text) == raw.FPDF_TEXTRENDERMODE_INVISIBLE


def _area_and_dpi(image: pdfium.PdfImage) -> tuple[float, float]:
    matrix, holder = image.get_matrix(), image.container
    while holder is not None:
        matrix, holder = matrix.multiply(holder.get_matrix()), holder.container
    across, down = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
    columns, rows = image.get_px_size()
    if min(columns, rows) <= 1 or not across * down:  # a fill or a rule
        return 0, 0
    return across * down, 72 * max(columns / across, rows / down)
