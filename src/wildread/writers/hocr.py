"""hOCR 1.2, nested as Tesseract nests it: page, area, paragraph, line, word."""

import itertools
import re
import statistics

from wildread.escaping import markup
from wildread.imaging.region import Points, TextRegion
from wildread.results import Polygon, Reading, Scene
from wildread.results.find import chars_of, outline_of
from wildread.results.rows import levelled, paragraphs_of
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
_DESCENDERS, _DESCENT = frozenset("gjpqyQ,;()[]{}|/@_$ąęçşţșțýÿğµβγζημξρςφχψдруфцщђјџўДЦЩ"), 0.22
"""What reaches under the baseline, and by what share of its word's height."""

Box = tuple[int, int, int, int]


class HocrWriter(StreamWriter):
    foot, _pages = FOOT, 0

    def head(self) -> str:
        return HEAD

    def render(self, row: Row) -> str:
        if not isinstance(row.result, Scene | Reading):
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
    words = words_by_line(scene)
    outlines = [[*line.polygon, *(p for word in words[n] for p in word.polygon)] for n, line in enumerate(scene.lines)]
    for paragraph in (each for level in levelled(scene.lines, words) for each in paragraphs_of(level)):
        numbers = [line.number for line in paragraph]
        box = _bbox(_box([point for n in numbers for point in outlines[n]], scene.size))
        parts.append(" " + opening("div", "ocr_carea", box) + opening("p", "ocr_par", box))
        for n in numbers:
            line, bounds = scene.lines[n], _box(outlines[n], scene.size)
            angle = [f"textangle {line.angle}"] if line.angle else []
            parts.append("  " + opening("span", "ocr_line", _bbox(bounds), _baseline(line, words[n], bounds), *angle))
            for word in words[n]:
                confidence = f"x_wconf {round(100 * word.confidence)}"
                outline = "poly " + " ".join(f"{x} {y}" for x, y in _within(word.polygon, scene.size))
                start = opening("span", "ocrx_word", _bbox(_box(word.polygon, scene.size)), confidence, outline)
                parts.append(f"   {start}{markup(word.text)}</span>")
            parts.append("  </span>")
        parts.append(" </p></div>")
    return "\n".join([*parts, "</div>\n"])


def as_scene(crop: Reading) -> Scene:
    words = [crop] if crop.text else []
    return Scene(words, words, [0] * len(words), crop.box[2:])


def words_by_line(scene: Scene) -> list[list[Reading]]:
    """With no spaces in them, which a crop's text or a constraint's match may have."""
    return [[part for word in line for part in _split(word)] for line in scene.words_by_line()]


def _split(word: Reading) -> list[Reading]:
    if " " not in word.text:
        return [word]
    chars = chars_of(word)
    return [
        Reading(part[0], word.confidence, outline_of(chars[slice(*part.span())]), word.angle)
        for part in re.finditer("[^ ]+", word.text)
    ]


def _baseline(line: Reading, words: list[Reading], box: Box) -> str:
    """Its slope, and how far below the box's bottom left it starts, with the line turned upright."""
    turn = 1j ** (line.angle // 90)
    way = complex(*TextRegion.of(line.polygon).way) * turn
    slope = way.imag / way.real if way.real > abs(way.imag) / 2 else 0  # stacked letters have none
    corners = [complex(*box[:2]) * turn, complex(*box[2:]) * turn]
    origin = complex(min(z.real for z in corners), max(z.imag for z in corners))
    lettered = [word for word in words if any(map(str.isalnum, word.text))] or [line]
    level = [word for word in lettered if _DESCENDERS.isdisjoint(word.text)] or lettered
    feet = [complex(*_foot(word)) * turn - origin for word in level]
    return f"baseline {round(slope, 3) + 0:g} {round(statistics.median(z.imag - slope * z.real for z in feet))}"


def _foot(word: Reading) -> Points:
    """The point of the baseline under its middle."""
    return TextRegion.of(word.polygon).place([0.5, 1 if _DESCENDERS.isdisjoint(word.text) else 1 - _DESCENT]).ravel()


def _within(polygon: Polygon, size: tuple[int, int]) -> list[tuple[int, int]]:
    return [(min(max(round(x), 0), size[0]), min(max(round(y), 0), size[1])) for x, y in polygon]


def _box(polygon: Polygon, size: tuple[int, int]) -> Box:
    box = Reading("", 0, polygon).box
    top_left, bottom_right = _within([box[:2], box[2:]], size)
    return *top_left, *bottom_right


def _bbox(box: Box) -> str:
    return "bbox " + " ".join(map(str, box))
