"""Lay an explanation out on one sheet."""

from collections.abc import Iterator
from dataclasses import replace

from PIL import Image, ImageDraw

from wildread.bulk.drawing import label_font
from wildread.explain.explainer import Explanation
from wildread.explain.panels import Panel, Tile, crop_picture, panels

_TYPE_SIZE = 20
_WIDTH, _MARGIN, _GAP, _LINE = 1280, 24, 10, 28
_INK, _FAINT = "#16181d", "#555c68"

_Piece = tuple[int, int, str | Image.Image, str]
"""Left, top, a text or a picture, and the text's colour."""


def draw_figure(explanation: Explanation, attacked: Explanation | None = None) -> Image.Image:
    groups = _groups(explanation)
    if attacked:
        from wildread.evaluation.attack import magnified

        change = replace(attacked, pixels=magnified(explanation.pixels, attacked.pixels))
        groups += _groups(attacked, "Under attack: ", Tile("the change, magnified", crop_picture(change)))

    pieces = list(_laid_out(groups))
    right = max(left + _width(content) for left, _, content, _ in pieces)
    sheet = Image.new("RGB", (right + _MARGIN, pieces[-1][1] + _LINE + _MARGIN), "white")
    pen = ImageDraw.Draw(sheet)
    for left, top, content, colour in pieces:
        if isinstance(content, str):
            pen.text((left, top), content, colour, label_font(_TYPE_SIZE))
        else:
            sheet.paste(content, (left, top))
    return sheet


def _groups(explanation: Explanation, heading: str = "", *beside: Tile) -> list[Panel]:
    reading = explanation.reading
    title = f'"{reading.text}", confidence {reading.confidence:.2f}' if reading.text else "No text"
    title += f", turned by {reading.angle}°" if reading.angle else ""
    groups = [Panel(heading + title, [Tile("the crop", crop_picture(explanation)), *beside]), *panels(explanation)]
    return [*groups, Panel(f"Note: {explanation.note}.", [])] if explanation.note else groups


def _laid_out(groups: list[Panel]) -> Iterator[_Piece]:
    """Tiles run left to right, each over its label, and wrap like words."""
    top = _MARGIN
    for title, tiles in groups:
        for line in _wrapped(_drawable(title)):
            yield _MARGIN, top, line, _INK
            top += _LINE
        left, height = _MARGIN, max((len(tile.pixels) for tile in tiles), default=0)
        for tile in tiles:
            picture, label = Image.fromarray(tile.pixels), _drawable(tile.label)
            width = max(picture.width, _width(label))
            if left > _MARGIN and left + width > _WIDTH - _MARGIN:
                left, top = _MARGIN, top + height + _LINE + _GAP
            yield left, top, picture, ""
            yield left, top + height + 2, label, _INK if len(tile.label) == 1 else _FAINT
            left += width + _GAP
        top += height + _LINE + 2 * _GAP


def _width(content: str | Image.Image) -> int:
    return round(label_font(_TYPE_SIZE).getlength(content)) if isinstance(content, str) else content.width


def _wrapped(text: str) -> Iterator[str]:
    line = ""
    for character in text:
        if _width(line + character) > _WIDTH - 2 * _MARGIN:
            yield line
            line = ""
        line += character
    yield line


def _drawable(text: str) -> str:
    """A character that the font lacks is given by its code point, not as an empty box."""
    box = bytes(label_font(_TYPE_SIZE).getmask("\uffff"))
    return "".join(
        f"<U+{ord(c):04X}>" if c != " " and bytes(label_font(_TYPE_SIZE).getmask(c)) == box else c for c in text
    )
