"""hOCR 1.2, nested as Tesseract nests it: page, area, paragraph, line, word."""

import itertools
import math

from wildread.escaping import markup
from wildread.imaging.region import TextRegion
from wildread.layout.scene import scene_of
from wildread.layout.words import PlacedWord, split_words
from wildread.results import Polygon, Reading, Scene
from wildread.writers.row import Row
from wildread.writers.stream import StreamWriter

HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title></title>
<meta http-equiv="Content-Type" content="text/html;charset=utf-8"/>
<meta name="ocr-system" content="wildread"/>
<meta name="ocr-capabilities" content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_wconf ocrp_poly"/>
</head>
<body>
"""
FOOT = "</body>\n</html>\n"


class HocrWriter(StreamWriter):
    foot, _pages = FOOT, 0

    def head(self) -> str:
        return HEAD

    def render(self, row: Row) -> str:
        if row.result is None:
            return ""
        self._pages += 1
        return page(row.result, row.path, self._pages - 1, row.page)


def page(result: Scene | Reading, name: str, number: int = 0, source_page: int | None = None) -> str:
    """One image's part of a document, which goes between HEAD and FOOT. `number` counts from 0."""
    scene = result if isinstance(result, Scene) else as_scene(result)
    ids = itertools.count(1)

    def opening(tag: str, kind: str, *properties: str) -> str:
        unique = f"{kind.partition('_')[2]}_{number + 1}_{next(ids)}"
        title = markup("; ".join(properties)).replace("&quot;", '"')  # Tesseract's quotes, which some parsers expect
        return f"<{tag} class='{kind}' id='{unique}' title='{title}'>"

    quoted = name.replace("\\", "\\\\").replace('"', '\\"')
    width, height = scene.size
    place = [f"ppageno {number}", *([f'lpageno "{source_page}"'] if source_page else [])]
    parts = [opening("div", "ocr_page", f'image "{quoted}"', f"bbox 0 0 {width} {height}", *place)]
    # Text in a photo has no paragraphs, so each line is an area of its own.
    for line, words in zip(scene.lines, words_by_line(scene), strict=True):
        box = _bbox([*line.polygon, *(point for word in words for point in word.polygon)], scene.size)
        parts.append(" " + opening("div", "ocr_carea", box) + opening("p", "ocr_par", box))
        parts.append("  " + opening("span", "ocr_line", box, *([f"textangle {line.angle}"] if line.angle else [])))
        for word in words:
            confidence = f"x_wconf {round(100 * word.confidence)}"
            outline = "poly " + " ".join(f"{x} {y}" for x, y in _within(word.polygon, scene.size))
            start = opening("span", "ocrx_word", _bbox(word.polygon, scene.size), confidence, outline)
            parts.append(f"   {start}{markup(word.text)}</span>")
        parts += ["  </span>", " </p></div>"]
    return "\n".join([*parts, "</div>\n"])


def as_scene(crop: Reading) -> Scene:
    lines = [split_words(PlacedWord(TextRegion.of(crop.polygon), crop))] if crop.text else []
    return scene_of(lines, _bounds(crop.polygon)[2:])


def words_by_line(scene: Scene) -> list[list[Reading]]:
    words: list[list[Reading]] = [[] for _ in scene.lines]
    for word, line_number in zip(scene.words, scene.line_numbers, strict=True):
        words[line_number].append(word)
    return words


def _bounds(polygon: Polygon) -> tuple[int, int, int, int]:
    xs, ys = zip(*polygon, strict=True)
    return math.floor(min(xs)), math.floor(min(ys)), math.ceil(max(xs)), math.ceil(max(ys))


def _within(polygon: Polygon, size: tuple[int, int]) -> list[tuple[int, int]]:
    return [(min(max(round(x), 0), size[0]), min(max(round(y), 0), size[1])) for x, y in polygon]


def _bbox(polygon: Polygon, size: tuple[int, int]) -> str:
    left, top, right, bottom = _bounds(polygon)
    return "bbox " + " ".join(f"{x} {y}" for x, y in _within([(left, top), (right, bottom)], size))
