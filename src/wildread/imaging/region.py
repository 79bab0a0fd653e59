"""A region of an image, slanted or curved, and the straight crop that is cut along it. All geometry goes through it."""

import bisect
import cmath
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from wildread.imaging.prepare import Pixels, sum_of_channels
from wildread.imaging.resample import shrunk, straightened

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""
Points = NDArray[np.float64]
"""Rows of (x, y), where a pixel's top left corner is a whole number."""

_LONGEST_CROP = 30_000
_MOST_PADDING = 64
"""A crop repeats the edge of the photo this far past it."""


def _unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1 + 0j


def _as_complex(points: Points) -> list[complex]:
    """On a few points, Python's own numbers are many times quicker than arrays."""
    return [complex(x, y) for x, y in points.tolist()]


def _as_points(points: Sequence[complex]) -> Points:
    return np.array(points, np.complex128).view(np.float64).reshape(-1, 2)


def _convex_hull(points: Points) -> Points:
    """Andrew's monotone chain."""
    ordered, hull = sorted(set(_as_complex(points)), key=lambda z: (z.real, z.imag)), []
    for half in (ordered, ordered[::-1]):
        chain: list[complex] = []
        for point in half:
            while len(chain) > 1 and ((chain[-1] - chain[-2]).conjugate() * (point - chain[-2])).imag <= 0:
                chain.pop()
            chain.append(point)
        hull += chain[:-1]
    return _as_points(hull or ordered)


def box_corners(left: float, top: float, right: float, bottom: float) -> Points:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)


def polygon_of(points: Points) -> list[tuple[float, float]]:
    """As results hold points: in plain numbers, to a tenth of a pixel."""
    return [((10 * x + 0.5) // 1 / 10, (10 * y + 0.5) // 1 / 10) for x, y in points.tolist()]


@dataclass(frozen=True)
class TextRegion:
    """Two edges of as many points, each from the start of the text to its end."""

    top: Points
    bottom: Points
    evenly: bool = field(default=False, kw_only=True)
    """Whether its crop gives each piece between two points the same width, and not one in line with its length."""

    @classmethod
    def of_corners(cls, corners: Points) -> TextRegion:
        """Clockwise from the text's top left."""
        return cls(corners[:2], corners[:1:-1])

    @classmethod
    def of(cls, polygon: ArrayLike) -> TextRegion:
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
    def around(cls, points: ArrayLike) -> TextRegion:
        """The least rectangle that holds some points, taken to run nearer to level than to upright."""
        hull = _convex_hull(np.asarray(points, np.float64).reshape(-1, 2))
        x, y = (np.roll(hull, 1, 0) - hull).T  # it lies along a side of the hull
        angles = (np.arctan2(y, x) + math.pi / 4) % (math.pi / 2) - math.pi / 4
        frames = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]]).transpose(2, 0, 1)
        turned = frames @ hull.T
        best = np.ptp(turned, axis=2).prod(1).argmin()
        return cls.of_corners(box_corners(*turned[best].min(1), *turned[best].max(1)) @ frames[best])

    @classmethod
    def joining(cls, regions: Sequence[TextRegion]) -> TextRegion:
        """Of neighbours along a line."""
        if len(regions) == 1:
            return regions[0]
        return cls.of_rungs([rung for region in regions for rung in region.rungs]).boxed_if_straight()

    @classmethod
    def of_rungs(cls, rungs: list[tuple[complex, complex]]) -> TextRegion:
        points = np.array(rungs, np.complex128).view(np.float64)
        region = cls(points[:, :2], points[:, 2:])
        vars(region)["rungs"] = rungs
        return region

    @cached_property
    def rungs(self) -> list[tuple[complex, complex]]:
        """Each point of the top edge, with the one below it."""
        return list(zip(_as_complex(self.top), _as_complex(self.bottom), strict=True))

    @cached_property
    def _distances(self) -> list[float]:
        steps = (abs(a + b - c - d) / 2 + 1e-6 for (a, b), (c, d) in itertools.pairwise(self.rungs))
        return [0, *itertools.accumulate(steps)]

    @property
    def _knots(self) -> Sequence[float]:
        """How far along its crop each rung lies, in any unit."""
        return range(len(self.rungs)) if self.evenly else self._distances

    @property
    def length(self) -> float:
        return self._distances[-1]

    @cached_property
    def height(self) -> float:
        return sum([abs(top - bottom) for top, bottom in self.rungs]) / len(self.rungs) + 1e-6

    @property
    def outline(self) -> Points:
        return np.concatenate([self.top, self.bottom[::-1]])

    @cached_property
    def bounds(self) -> Box:
        xs, ys = zip(*self.top.tolist(), *self.bottom.tolist(), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def heading(self) -> complex:
        """The unit vector from its start to its end."""
        return _unit(sum(self.rungs[-1]) - sum(self.rungs[0]))

    @property
    def way(self) -> Points:
        """`heading`, as a point."""
        return _as_points([self.heading])[0]

    @property
    def rotation(self) -> int:
        """The nearest number of quarter turns, counter-clockwise, from left-to-right."""
        return round(-cmath.phase(self.heading) / (math.pi / 2)) % 4

    def _heading_at(self, which: int) -> complex:
        return _unit(sum(self.rungs[2 * which + 1]) - sum(self.rungs[2 * which]))

    def end(self, which: int) -> tuple[Points, Points]:
        """The middle of its start (0) or its end (-1), and the way that it runs there."""
        middle, way = _as_points([sum(self.rungs[which]) / 2, self._heading_at(which)])
        return middle, way

    def boxed_if_straight(self) -> TextRegion:
        heading = self.heading
        xs, ys = zip(*((z.real, z.imag) for z in (p / heading for rung in self.rungs for p in rung)), strict=True)
        top, bottom = min(ys), max(ys)
        if bottom - top > 1.5 * max(abs(upper - lower) for upper, lower in self.rungs):
            return self
        return self.of_rungs([(complex(x, top) * heading, complex(x, bottom) * heading) for x in (min(xs), max(xs))])

    def _rungs_at(self, along: Iterable[float]) -> list[tuple[complex, complex]]:
        """At shares of the length. Past its ends, a region runs straight on."""
        rungs, found = self.rungs, []
        distances = range(2) if len(rungs) == 2 else self._knots
        for share in along:
            wanted = share * distances[-1]
            piece = bisect.bisect_left(distances, wanted, 1, len(rungs) - 1)
            (a, b), (c, d), start = rungs[piece - 1], rungs[piece], distances[piece - 1]
            part = (wanted - start) / (distances[piece] - start)
            found.append((a + (c - a) * part, b + (d - b) * part))
        return found

    def place(self, shares: ArrayLike) -> Points:
        """Where points of the crop lie in the photo, given as shares of the crop's width and height."""
        along, downs = np.asarray(shares, np.float64).reshape(-1, 2).T.tolist()
        return _as_points([a + (b - a) * down for (a, b), down in zip(self._rungs_at(along), downs, strict=True)])

    def part(self, left: float, top: float, right: float, bottom: float, pieces: int = 1) -> TextRegion:
        """A box of its crop, given in shares, in as many straight pieces as it needs to follow a curve."""
        rungs = self._rungs_at([left + (right - left) * n / pieces for n in range(pieces + 1)])
        return self.of_rungs([(a + (b - a) * top, a + (b - a) * bottom) for a, b in rungs])

    def contains(self, points: Points) -> NDArray[np.bool_]:
        """For each point, whether a ray from it to the right crosses the outline an odd number of times."""
        corners = self.outline.tolist()
        sides = [(*one, *other) for one, other in zip(corners, corners[1:] + corners[:1], strict=True)]
        crossings = (
            [x < x0 + (y - y0) * (x1 - x0) / (y1 - y0) for x0, y0, x1, y1 in sides if (y0 > y) != (y1 > y)]
            for x, y in points.tolist()
        )
        return np.array([sum(each) % 2 for each in crossings], bool)

    def grown(self, sides: float, ends: float) -> TextRegion:
        """With margins, in heights: above and below, and before and after."""
        rungs = [(a - (b - a) * sides, b + (b - a) * sides) for a, b in self.rungs]
        for end, outwards in ((0, -1), (-1, 1)):
            step = self._heading_at(end) * (outwards * ends * self.height)
            rungs[end] = rungs[end][0] + step, rungs[end][1] + step
        return self.of_rungs(rungs)

    def turned(self, rotation: int) -> TextRegion:
        """The region whose crop is this one's, turned counter-clockwise. A quarter turn keeps only the corners."""
        if rotation % 2 == 0:
            return TextRegion(self.bottom[::-1], self.top[::-1]) if rotation % 4 else self
        return self.of_corners(np.roll([self.top[0], self.top[-1], self.bottom[-1], self.bottom[0]], -rotation, 0))

    def moved(self, linear: Points, shift: Points | tuple[float, float] = (0, 0)) -> TextRegion:
        """With each point, as a row, multiplied by `linear` and then shifted."""
        return TextRegion(self.top @ linear + shift, self.bottom @ linear + shift)

    def sampled(self, photo: Pixels, rows: int, columns: int) -> Pixels:
        """A rough grey crop of one pixel for each cell, from 0 to 765. It is far quicker than `cut`."""
        knots = self._knots
        along = (np.arange(columns) + 0.5) * (knots[-1] / columns)
        top, bottom = (np.interp(along, knots, edge) for edge in zip(*self.rungs, strict=True))
        points = top + (bottom - top) * ((np.arange(rows)[:, None] + 0.5) / rows)
        y, x = (
            np.minimum(np.maximum(axis.astype(np.intp), 0), size - 1)
            for axis, size in zip((points.imag, points.real), photo.shape, strict=False)
        )
        return sum_of_channels(photo[y, x])

    def cut(self, photo: Pixels, short_side: int = 48, grey: bool = False) -> Pixels:
        """The straight crop, at the photo's own scale unless that would be over `short_side`."""
        scale = min(short_side / min(self.height, self.length), _LONGEST_CROP / max(self.height, self.length), 1)
        width, height = (max(round(side * scale), 1) for side in (self.length, self.height))
        (left, right), (top, bottom) = (
            (low := int(min(max(first - 2, 0), size - 1)), int(min(max(last + 3, low + 1), size)))
            for first, last, size in zip(self.bounds[:2], self.bounds[2:], photo.shape[1::-1], strict=True)
        )
        window = photo[top:bottom, left:right]
        if scale < 0.75:
            window = shrunk(window, math.ceil((right - left) * scale), math.ceil((bottom - top) * scale))
        knots = self._knots
        columns = sorted({round(knot / knots[-1] * width) for knot in knots})
        rungs = np.array(self._rungs_at([column / width for column in columns])) - complex(left, top)
        size = window.shape[1::-1]
        edges = rungs.view(np.float64).reshape(-1, 2, 2) * (size[0] / (right - left), size[1] / (bottom - top))
        if (past := max(-edges.min(), (edges - size).max())) > 0:
            padding = min(math.ceil(past), _MOST_PADDING)
            window = np.pad(window, [(padding, padding)] * 2 + [(0, 0)] * (window.ndim - 2), "edge")
            edges += padding
        image = Image.fromarray(window).convert("L") if grey else Image.fromarray(window)
        fill = image.getpixel((0, 0)) if past > 0 else None
        return straightened(image, edges[:, 0], edges[:, 1], columns, height, fill)
