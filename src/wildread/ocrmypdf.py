"""An OCR engine for OCRmyPDF: `ocrmypdf --plugin wildread.ocrmypdf in.pdf out.pdf`."""

from argparse import ArgumentParser
from collections import Counter
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from ocrmypdf import OcrElement, OcrEngine, OrientationConfidence, hookimpl
from ocrmypdf.builtin_plugins import tesseract_ocr
from ocrmypdf.exceptions import BadArgsError
from ocrmypdf.font import BuiltinFontProvider, MultiFontManager
from ocrmypdf.fpdf_renderer import Fpdf2PdfRenderer

from wildread.errors import WildreadError
from wildread.reader import Reader
from wildread.results import Scene
from wildread.sources.document import open_document
from wildread.writers import hocr
from wildread.writers.text_layer import text_layer

_LANGUAGES = (
    "afr bel bos bul cat ces cym dan deu ell eng epo est eus fao fin fra gle glg hrv hun ind isl ita lat lav lit ltz "
    "mkd mlt msa nld nor pol por ron rus slk slv spa sqi srp srp_latn swa swe tur ukr Cyrillic Greek Latin"
)
"""Tesseract's names for the languages whose letters the shipped models know."""
_CERTAIN = 30
"""OCRmyPDF turns a page from a confidence of 14."""


class WildreadEngine(OcrEngine):
    def __str__(self) -> str:
        return f"wildread {self.version()}"

    @staticmethod
    def version() -> str:
        return version("wildread")

    @staticmethod
    def creator_tag(options: Any) -> str:
        return str(WildreadEngine())

    @staticmethod
    def languages(options: Any) -> set[str]:
        return set(_LANGUAGES.split())

    @staticmethod
    def get_orientation(input_file: Path, options: Any) -> OrientationConfidence:
        votes = Counter(word.angle for word in _read(input_file, options).words if word.confidence > 0.5)
        angle, count = votes.most_common(1)[0] if votes else (0, 0)
        # OCRmyPDF takes how far the page is turned clockwise.
        return OrientationConfidence(-angle % 360, _CERTAIN * max(2 * count - votes.total(), 0) / (votes.total() + 2))

    @staticmethod
    def get_deskew(input_file: Path, options: Any) -> float:
        """The lines' median slope, by length."""
        polygons = [line.polygon for line in _read(input_file, options).lines]
        tops = np.array([complex(*points[len(points) // 2 - 1]) - complex(*points[0]) for points in polygons])
        slopes = np.repeat((np.angle(tops, deg=True) + 45) % 90 - 45, np.ceil(abs(tops)).astype(int))
        return float(np.median(slopes)) if len(slopes) else 0.0

    @staticmethod
    def supports_generate_ocr() -> bool:
        return True

    @staticmethod
    def generate_ocr(input_file: Path, options: Any, page_number: int = 0) -> tuple[OcrElement, str]:
        scene = _read(input_file, options)
        with open_document(input_file) as document:
            layer = text_layer(scene, document.dpi() or 72)
        layer.page_number = page_number
        return layer, scene.text + "\n"

    @staticmethod
    def generate_hocr(input_file: Path, output_hocr: Path, output_text: Path, options: Any) -> None:
        scene = _read(input_file, options)
        output_hocr.write_text(hocr.HEAD + hocr.page(scene, input_file.name) + hocr.FOOT, "utf-8")
        output_text.write_text(scene.text + "\n", "utf-8")

    @staticmethod
    def generate_pdf(input_file: Path, output_pdf: Path, output_text: Path, options: Any) -> None:
        layer, text = WildreadEngine.generate_ocr(input_file, options)
        fonts = MultiFontManager(font_provider=BuiltinFontProvider())
        Fpdf2PdfRenderer(layer, layer.dpi or 72, fonts).render(output_pdf)
        output_text.write_text(text, "utf-8")


@hookimpl
def initialize(plugin_manager: Any) -> None:
    """Tesseract need not be installed. Its options stay, as OCRmyPDF and paperless-ngx set some."""
    if plugin_manager.is_registered(tesseract_ocr):
        plugin_manager.unregister(tesseract_ocr)
        only_options = ModuleType("tesseract_options")
        vars(only_options).update(
            add_options=tesseract_ocr.add_options, register_options=tesseract_ocr.register_options
        )
        plugin_manager.register(only_options)


@hookimpl
def add_options(parser: ArgumentParser) -> None:
    parser.add_argument_group("wildread").add_argument("--wildread-model", help="A shipped model's name, or a folder.")


@hookimpl
def check_options(options: Any) -> None:
    try:
        _reader(_model(options))
    except WildreadError as error:
        raise BadArgsError(str(error)) from None


@hookimpl
def get_ocr_engine(options: Any) -> OcrEngine | None:
    return None if getattr(options, "ocr_engine", None) == "none" else WildreadEngine()


def _read(image: Path, options: Any) -> Scene:
    return _reader(_model(options)).read(image)


def _model(options: Any) -> str:
    return getattr(options, "wildread_model", None) or "vst"


@cache
def _reader(model: str) -> Reader:
    return Reader(model, threads=1)  # OCRmyPDF reads several pages at once
