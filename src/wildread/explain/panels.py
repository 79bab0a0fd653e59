"""An explanation as titled groups of small pictures. The figure and the web page each lay them out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from wildread.explain.explainer import Explanation, Pass
from wildread.imaging.prepare import Pixels, resized
from wildread.text.ctc import Table

_TITLES = {
    "A1": "A1, the first aligner",
    "A2": "A2, the second aligner",
    "decoder": "The decoder's attention",
}
_TILE, _LARGE = (14_000, 400), (56_000, 900)
"""A picture's area in pixels, and its longest side."""
_HEAT = np.array([(0, 0, 4), (87, 16, 110), (188, 55, 84), (249, 142, 9), (252, 255, 164)])
"""Five stops of the Inferno colour map."""
_MESH, _POINT = (0, 150, 255), (255, 40, 90)


class Tile(NamedTuple):
    label: str
    pixels: Pixels


class Panel(NamedTuple):
    title: str
    tiles: list[Tile]


def crop_picture(explanation: Explanation) -> Pixels:
    return _fitted(explanation.pixels, *_LARGE)


def panels(explanation: Explanation) -> Iterator[Panel]:
    for number, each in enumerate(explanation.passes, 1):
        part = f"Pass {number}: " if len(explanation.passes) > 1 else ""
        for title, tiles in _panels_of(each):
            yield Panel(part + title, tiles)


def _panels_of(each: Pass) -> Iterator[Panel]:
    ground = _fitted(each.pixels, *_LARGE)
    if each.control_points is not None and each.sampling_grid is not None:
        marked, ground = with_points(ground, each.control_points), warped(ground, each.sampling_grid)
        yield Panel("TPS++", [Tile("control points", marked), Tile("under the warp", ground)])
    ground = _fitted(ground, *_TILE)
    labels = [*("space" if character == " " else character for character in each.text), "end"]
    for name, maps in each.attention.items():
        # A text that fills every slot has no end mark.
        yield Panel(_TITLES[name], [Tile(label, heated(ground, m)) for label, m in zip(labels, maps, strict=False)])


def _fitted(pixels: Pixels, area: int, longest: int) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min((area / (height * width)) ** 0.5, longest / max(height, width))
    return resized(pixels, max(round(width * scale), 1), max(round(height * scale), 1))


def _stretched(table: Table, picture: Pixels) -> Table:
    return _sampled(table, _centres(picture))


def _sampled(table: Table, places: Table) -> Table:
    """Bilinear, at places from -1 to 1 between its outer edges. Past them, the edge goes on."""
    last = np.array(table.shape[1::-1]) - 1
    cells = ((places + 1) / 2 * (last + 1) - 0.5).clip(0, last)
    (left, top), (right, bottom) = (np.moveaxis(edge(cells).astype(int), -1, 0) for edge in (np.floor, np.ceil))
    table, across, down = np.atleast_3d(table), cells[..., :1] % 1, cells[..., 1:] % 1
    upper, lower = (table[row, left] * (1 - across) + table[row, right] * across for row in (top, bottom))
    return upper * (1 - down) + lower * down


def heated(picture: Pixels, attention: Table) -> Pixels:
    """The picture in grey, under a map that runs from dark at no attention to yellow at its own peak."""
    heat = _stretched(attention, picture)
    colours = np.dstack([np.interp(heat, np.linspace(0, heat.max() + 1e-12, len(_HEAT)), stops) for stops in _HEAT.T])
    grey = picture.mean(2, keepdims=True)
    grey = (grey - grey.min()) / max(np.ptp(grey), 1)  # or faint text would vanish
    return (0.6 * colours + 0.4 * 255 * grey).astype(np.uint8)


def warped(picture: Pixels, grid: Table) -> Pixels:
    """TPS++ warps features. This puts the picture through the same warp."""
    places = _centres(picture) + _stretched(grid - _centres(grid), picture)
    return _sampled(picture, places).round().astype(np.uint8)


def _centres(table: Table) -> Table:
    return np.dstack(np.meshgrid(*((2 * np.arange(size) + 1) / size - 1 for size in table.shape[1::-1])))


def with_points(picture: Pixels, points: Table) -> Pixels:
    """Control points joined along their rows, with a white margin for any that lie outside."""
    size = np.array(picture.shape[1::-1])
    places = ((points.clip(-1.3, 1.3) + 1) / 2 * size).astype(np.int32)
    left, top = (5 - places.min((0, 1))).clip(0)
    right, bottom = (places.max((0, 1)) + 6 - size).clip(0)
    canvas = Image.fromarray(np.pad(picture, ((top, bottom), (left, right), (0, 0)), constant_values=255))
    pen, places = ImageDraw.Draw(canvas), places + np.array([left, top])
    for row in places:
        pen.line(row.ravel().tolist(), _MESH)
    for place in places.reshape(-1, 2).tolist():
        pen.circle(place, 5, _POINT, "white", 2)
    return np.asarray(canvas)
