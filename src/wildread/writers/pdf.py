"""A searchable PDF: the pages as they were, with invisible text over them."""

import io
import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from wildread.errors import WildreadError, needing_extra
from wildread.files import replacing
from wildread.imaging.load import open_file
from wildread.results import Reading, Scene
from wildread.sources.document import Document, open_document
from wildread.sources.pdf import PdfDocument
from wildread.writers.base import Writer
from wildread.writers.hocr import as_scene
from wildread.writers.row import Row

with needing_extra("pdf", "a searchable PDF"):
    import ocrmypdf
    import pikepdf
    from ocrmypdf.font import BuiltinFontProvider, MultiFontManager
    from ocrmypdf.fpdf_renderer import Fpdf2MultiPageRenderer

    from wildread.writers.picture_page import add_picture_page
    from wildread.writers.text_layer import text_layer

log = logging.getLogger(__name__)

_PAGES_PER_FONT = 50
"""Text layers are rendered so many at a time, and share one subset of the font."""


class PdfWriter(Writer):
    """Each PDF, and each picture, becomes a part in the temporary folder. The parts are joined at the end."""

    def __init__(self, path: Path, crop: bool, named: bool = True) -> None:
        if path.exists() and not path.is_file():
            raise WildreadError(f"{path}: a PDF needs the name of a file")
        super().__init__(path, crop, named)
        self._path, self._whole_run, self._this_file = path, ExitStack(), ExitStack()
        self._document: Document | None = None
        self._pdf: pikepdf.Pdf | None = None
        self._layers: list[tuple[pikepdf.Page, ocrmypdf.OcrElement]] = []
        self._parts: list[Path] = []
        # Only the fonts that come with OCRmyPDF: Noto Sans, and one without glyphs for any other character.
        self._fonts = MultiFontManager(font_provider=BuiltinFontProvider())

    def start(self, keep: Sequence[int] = ()) -> None:
        self._folder = Path(self._whole_run.enter_context(tempfile.TemporaryDirectory()))

    def write(self, row: Row) -> None:
        if row.result is None and not row.page:
            return
        with _naming(row.path):
            if (row.page or 1) == 1 or self._document is None:
                self._end_file()
                self._document = self._this_file.enter_context(open_document(row.source, row.path))
            result = as_scene(row.result) if isinstance(row.result, Reading) else row.result
            scene = result if isinstance(result, Scene) else None
            if isinstance(self._document, PdfDocument):
                self._add_to_page(self._document, row.page or 1, scene)
            elif scene is not None:
                self._pdf = pikepdf.new()
                self._add_layer(add_picture_page(self._pdf, self._document, row.page or 1, scene.size), scene)
                self._save_part()

    def finish(self) -> None:
        with _naming(str(self._path)):
            self._end_file()
            if not self._parts:
                return
            with replacing(self._path) as draft:
                joined = self._parts[0] if len(self._parts) == 1 else self._folder / "joined.pdf"
                if len(self._parts) > 1:  # a job copies each picture straight from its part
                    pages = [str(part) for part in self._parts]
                    pikepdf.Job(["qpdf", "--no-warn", "--empty", "--pages", *pages, "--", str(joined)]).run()
                shutil.move(joined, draft)

    def abort(self) -> None:
        """Half a document would pass for the whole."""

    def close(self) -> None:
        self._this_file.close()
        self._whole_run.close()

    def _add_to_page(self, document: PdfDocument, page: int, scene: Scene | None) -> None:
        """The PDF is changed in place, so it keeps its bookmarks, links and forms."""
        if self._pdf is None:
            self._pdf = pikepdf.open(self._this_file.enter_context(open_file(document.source)))
            self._pages = list(self._pdf.pages)
            if len(self._pages) != document.count:
                raise WildreadError(f"{document.name}: the PDF's list of pages is damaged")
            if self._pdf.Root.get("/AcroForm", {}).get("/SigFlags", 0) & 1:  # type: ignore[operator, call-overload]
                log.warning("%s: its digital signature doesn't hold for the searchable copy", document.name)
        if scene is not None and scene.words:
            self._add_layer(self._pages[page - 1], _without_known_words(scene, document, page))

    def _add_layer(self, page: pikepdf.Page, scene: Scene) -> None:
        if scene.words:
            # The layer is stretched to fit its page, so any resolution will do.
            self._layers.append((page, text_layer(scene, max(scene.size) / 11)))
        if len(self._layers) >= _PAGES_PER_FONT:
            self._render_layers()

    def _render_layers(self) -> None:
        if not self._layers or self._pdf is None:
            return
        rendered = self._folder / "text.pdf"
        layers = [(number, layer, layer.dpi or 0) for number, (_, layer) in enumerate(self._layers)]
        Fpdf2MultiPageRenderer(layers, self._fonts).render(rendered)
        with pikepdf.open(io.BytesIO(rendered.read_bytes())) as text:
            for (page, _), layer in zip(self._layers, text.pages, strict=True):
                crop, media = pikepdf.Rectangle(page.cropbox), pikepdf.Rectangle(page.mediabox)
                page.add_overlay(self._pdf.copy_foreign(layer.as_form_xobject()), crop & media)
        self._layers.clear()

    def _save_part(self) -> None:
        if self._pdf is not None:
            self._render_layers()
            self._parts.append(self._folder / f"{len(self._parts)}.pdf")
            self._pdf.save(self._parts[-1], encryption=self._pdf.is_encrypted)
            self._pdf.close()
            self._pdf = None

    def _end_file(self) -> None:
        self._save_part()
        self._this_file.close()


def _without_known_words(scene: Scene, document: PdfDocument, page: int) -> Scene:
    """A page that has most of its text is left alone. A scan with only a stamp or a page number gains the rest."""
    known = document.text_mask(page, np.array([np.mean(word.polygon, 0) for word in scene.words]) / scene.size)
    new = np.flatnonzero(~known & (known.mean() < 0.5))
    return replace(scene, words=[scene.words[at] for at in new], line_numbers=[scene.line_numbers[at] for at in new])


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except pikepdf.PdfError as error:
        raise WildreadError(f"{name}: the searchable PDF can't be written ({error})") from None
