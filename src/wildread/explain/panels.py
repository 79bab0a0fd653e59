"""An explanation as titled groups of small pictures. The figure and the web page each lay them out."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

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
    return cv2.resize(table.astype(np.float32), picture.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def heated(picture: Pixels, attention: Table) -> Pixels:
    """The picture in grey, under a map that runs from dark at no attention to yellow at its own peak."""
    heat = _stretched(attention, picture)
    colours = cv2.applyColorMap((255 * heat / (heat.max() + 1e-12)).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    grey = picture.mean(2, keepdims=True)
    grey = (grey - grey.min()) / max(np.ptp(grey), 1)  # or faint text would vanish
    return (0.6 * colours + 0.4 * 255 * grey).astype(np.uint8)


def warped(picture: Pixels, grid: Table) -> Pixels:
    """TPS++ warps features. This puts the picture through the same warp."""
    places = _centres(picture) + _stretched(grid - _centres(grid), picture)
    across, down = cv2.split(((places + 1) / 2 * picture.shape[1::-1] - 0.5).astype(np.float32))
    return cv2.remap(picture, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _centres(table: Table) -> Table:
    return np.dstack(np.meshgrid(*((2 * np.arange(size) + 1) / size - 1 for size in table.shape[1::-1])))


def with_points(picture: Pixels, points: Table) -> Pixels:
    """Control points joined along their rows, with a white margin for any that lie outside."""
    size = np.array(picture.shape[1::-1])
    places = ((points.clip(-1.3, 1.3) + 1) / 2 * size).astype(np.int32)
    left, top = (5 - places.min((0, 1))).clip(0)
    right, bottom = (places.max((0, 1)) + 6 - size).clip(0)
    canvas = np.pad(picture, ((top, bottom), (left, right), (0, 0)), constant_values=255)
    places += np.array([left, top], np.int32)
    cv2.polylines(canvas, list(places), False, _MESH, 1, cv2.LINE_AA)
    for place in places.reshape(-1, 2).tolist():
        cv2.circle(canvas, place, 5, (255, 255, 255), -1, cv2.LINE_AA)
        cv2.circle(canvas, place, 3, _POINT, -1, cv2.LINE_AA)
    return canvas
