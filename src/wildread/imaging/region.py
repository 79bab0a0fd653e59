"""A region of an image, slanted or curved, and the straight crop that is cut along it. All geometry goes through it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from wildread.imaging.prepare import Pixels
from wildread.imaging.resample import shrunk, straightened

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""
Points = NDArray[np.float64]
"""Rows of (x, y), where a pixel's top left corner is a whole number."""

_LONGEST_CROP = 30_000
_MOST_PADDING = 64
"""A crop repeats the edge of the photo this far past it."""


def _unit(vector: Points) -> Points:
    return vector / length if (length := math.hypot(*vector)) else np.array([1.0, 0])


def _convex_hull(points: Points) -> Points:
    """Andrew's monotone chain."""
    ordered, hull = sorted({complex(x, y) for x, y in points.tolist()}, key=lambda z: (z.real, z.imag)), []
    for half in (ordered, ordered[::-1]):
        chain: list[complex] = []
        for point in half:
            while len(chain) > 1 and ((chain[-1] - chain[-2]).conjugate() * (point - chain[-2])).imag <= 0:
                chain.pop()
            chain.append(point)
        hull += chain[:-1]
    return np.array([(z.real, z.imag) for z in hull or ordered])


def box_corners(left: float, top: float, right: float, bottom: float) -> Points:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)


def polygon_of(points: Points) -> list[tuple[float, float]]:
    """As results hold points: in plain numbers, to a tenth of a pixel."""
    return [(x, y) for x, y in ((10 * points + 0.5) // 1 / 10).tolist()]


@dataclass(frozen=True)
class TextRegion:
    """Two edges of as many points, each from the start of the text to its end."""

    top: Points
    bottom: Points
    evenly: bool = field(default=False, kw_only=True)
    """Whether its crop gives each piece between two points the same width, and not one in line with its length."""

    @classmethod
    def of_corners(cls, corners: Points) -> "TextRegion":
        """Clockwise from the text's top left."""
        return cls(corners[:2], corners[:1:-1])

    @classmethod
    def of(cls, polygon: ArrayLike) -> "TextRegion":
        """From a label's outline: along the top, and back along the bottom. Any other gets a turned rectangle."""
        points = np.asarray(polygon, np.float64).reshape(-1, 2)
        half = len(points) // 2
        if len(points) % 2 == 0 and half > 1:
            region = cls(points[:half], points[: half - 1 : -1])
            along = np.diff(region.top + region.bottom, axis=0)
            down = region.bottom[1:] + region.bottom[:-1] - region.top[1:] - region.top[:-1]
            if (along[:, 0] * down[:, 1] > along[:, 1] * down[:, 0]).all():
                return region
        return cls.around(points)

    @classmethod
    def around(cls, points: ArrayLike) -> "TextRegion":
        """The least rectangle that holds some points, taken to run nearer to level than to upright."""
        hull = _convex_hull(np.asarray(points, np.float64).reshape(-1, 2))
        x, y = (np.roll(hull, 1, 0) - hull).T  # it lies along a side of the hull
        angles = (np.arctan2(y, x) + math.pi / 4) % (math.pi / 2) - math.pi / 4
        frames = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]]).transpose(2, 0, 1)
        turned = frames @ hull.T
        best = np.ptp(turned, axis=2).prod(1).argmin()
        return cls.of_corners(box_corners(*turned[best].min(1), *turned[best].max(1)) @ frames[best])

    @classmethod
    def joining(cls, regions: Sequence["TextRegion"]) -> "TextRegion":
        """Of neighbours along a line."""
        if len(regions) == 1:
            return regions[0]
        return cls(np.vstack([r.top for r in regions]), np.vstack([r.bottom for r in regions])).boxed_if_straight()

    @cached_property
    def _distances(self) -> Points:
        steps = itertools.starmap(math.dist, itertools.pairwise((self.top + self.bottom).tolist()))
        return np.array([0, *itertools.accumulate(step / 2 + 1e-6 for step in steps)])

    @property
    def length(self) -> float:
        return float(self._distances[-1])

    @cached_property
    def height(self) -> float:
        return sum(map(math.dist, self.top.tolist(), self.bottom.tolist())) / len(self.top) + 1e-6

    @property
    def outline(self) -> Points:
        return np.concatenate([self.top, self.bottom[::-1]])

    @cached_property
    def bounds(self) -> Box:
        xs, ys = self.outline.T.tolist()
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def way(self) -> Points:
        """The unit vector from its start to its end."""
        return _unit(self.top[-1] + self.bottom[-1] - self.top[0] - self.bottom[0])

    @property
    def rotation(self) -> int:
        """The nearest number of quarter turns, counter-clockwise, from left-to-right."""
        return round(math.atan2(-self.way[1], self.way[0]) / (math.pi / 2)) % 4

    def end(self, which: int) -> tuple[Points, Points]:
        """The middle of its start (0) or its end (-1), and the way that it runs there."""
        middle = (self.top + self.bottom) / 2
        return middle[which], _unit(middle[2 * which + 1] - middle[2 * which])

    def boxed_if_straight(self) -> "TextRegion":
        frame = np.array([self.way, self.way[::-1] * [-1, 1]])
        points = self.outline @ frame.T
        (left, top), (right, bottom) = points.min(0), points.max(0)
        if bottom - top > 1.5 * np.hypot(*(self.bottom - self.top).T).max():
            return self
        return self.of_corners(box_corners(left, top, right, bottom) @ frame)

    def _edges(self, along: ArrayLike) -> tuple[Points, Points]:
        """Each edge's points at shares of the length. Past its ends, a region runs straight on."""
        if len(self.top) == 2:
            share = np.asarray(along, np.float64)[:, None]
            return self.top[0] + (self.top[1] - self.top[0]) * share, self.bottom[0] + (
                self.bottom[1] - self.bottom[0]
            ) * share
        distances = np.arange(len(self.top), dtype=np.float64) if self.evenly else self._distances
        wanted = np.asarray(along, np.float64) * distances[-1]
        piece = (distances.searchsorted(wanted) - 1).clip(0, len(distances) - 2)
        share = ((wanted - distances[piece]) / np.diff(distances)[piece])[:, None]
        top, bottom = (edge[piece] * (1 - share) + edge[piece + 1] * share for edge in (self.top, self.bottom))
        return top, bottom

    def place(self, shares: ArrayLike) -> Points:
        """Where points of the crop lie in the photo, given as shares of the crop's width and height."""
        along, down = np.asarray(shares, np.float64).reshape(-1, 2).T
        top, bottom = self._edges(along)
        return top + (bottom - top) * down[:, None]

    def part(self, left: float, top: float, right: float, bottom: float, pieces: int = 1) -> "TextRegion":
        """A box of its crop, given in shares, in as many straight pieces as it needs to follow a curve."""
        upper, lower = self._edges([left + (right - left) * n / pieces for n in range(pieces + 1)])
        down = lower - upper
        return TextRegion(upper + down * top, upper + down * bottom)

    def contains(self, points: Points) -> NDArray[np.bool_]:
        """For each point, whether a ray from it to the right crosses the outline an odd number of times."""
        (x, y), (x0, y0), (x1, y1) = points.T[..., None], self.outline.T, np.roll(self.outline, 1, 0).T
        crosses = ((y0 > y) != (y1 > y)) & (((x - x0) * (y1 - y0) < (y - y0) * (x1 - x0)) == (y1 > y0))
        return np.asarray(crosses.sum(1) % 2 == 1)

    def grown(self, sides: float, ends: float) -> "TextRegion":
        """With margins, in heights: above and below, and before and after."""
        margin = (self.bottom - self.top) * sides
        top, bottom = self.top - margin, self.bottom + margin
        for end, inner in ((0, 1), (-1, -2)):
            way = _unit(self.top[end] + self.bottom[end] - self.top[inner] - self.bottom[inner]) * (ends * self.height)
            top[end] += way
            bottom[end] += way
        return TextRegion(top, bottom)

    def turned(self, rotation: int) -> "TextRegion":
        """The region whose crop is this one's, turned counter-clockwise. A quarter turn keeps only the corners."""
        if rotation % 2 == 0:
            return TextRegion(self.bottom[::-1], self.top[::-1]) if rotation % 4 else self
        return self.of_corners(np.roll([self.top[0], self.top[-1], self.bottom[-1], self.bottom[0]], -rotation, 0))

    def moved(self, linear: Points, shift: Points | tuple[float, float] = (0, 0)) -> "TextRegion":
        """With each point, as a row, multiplied by `linear` and then shifted."""
        return TextRegion(self.top @ linear + shift, self.bottom @ linear + shift)

    def cut(self, photo: Pixels, short_side: int = 48) -> Pixels:
        """The straight crop, at the photo's own scale unless that would be over `short_side`."""
        scale = min(short_side / min(self.height, self.length), _LONGEST_CROP / max(self.height, self.length), 1)
        width, height = (max(round(side * scale), 1) for side in (self.length, self.height))
        size, outline = np.array(photo.shape[1::-1]), self.outline
        low = (outline.min(0) - 2).clip(0, size - 1).astype(int)
        high = (outline.max(0) + 3).clip(low + 1, size).astype(int)
        window = photo[low[1] : high[1], low[0] : high[0]]
        if scale < 0.75:
            window = shrunk(window, *np.ceil((high - low) * scale).astype(int).tolist())
        knots = np.linspace(0, 1, len(self.top)) if self.evenly else self._distances / self.length
        columns = sorted({round(knot * width) for knot in knots.tolist()})
        edges = (np.array(self._edges(np.divide(columns, width))) - low) * (window.shape[1::-1] / (high - low))
        fill = None
        if (past := max(-edges.min(), (edges - window.shape[1::-1]).max())) > 0:
            padding = min(math.ceil(past), _MOST_PADDING)
            window = np.pad(window, [(padding, padding)] * 2 + [(0, 0)] * (window.ndim - 2), "edge")
            edges += padding
            fill = tuple(np.ravel(window[0, 0]).tolist())
        return straightened(Image.fromarray(window), edges[0], edges[1], columns, height, fill)
