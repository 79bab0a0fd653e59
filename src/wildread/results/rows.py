"""A page's lines as they would lie if it were level, and the rows and paragraphs that they form."""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wildread.imaging.region import Points, TextRegion
from wildread.imaging.tilt import page_tilt
from wildread.results.reading import Reading

_SAME_WAY = math.cos(math.radians(40))
_SAME_ROW, _SURELY_SAME_ROW = 0.55, 0.2
"""Between the middles of a row's lines, in heights."""
_NEAR_HEIGHTS, _PULL, _CLEARLY = 8, 10, 1.15
"""A page's bend at a row is that of the words so near, each weighed by its squared length against the pull."""
_PARAGRAPH_STEP, _WIDEST_STEP = 1.3, 2.7
"""A step between lines starts a paragraph if it is so many times the usual one, or so many heights."""


class LevelWord(NamedTuple):
    text: str
    left: float
    right: float


class LevelLine(NamedTuple):
    number: int
    """Its index in the scene's lines."""
    words: list[LevelWord]
    middle: float
    height: float

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right


def levelled(lines: Sequence[Reading], words: Sequence[Sequence[Reading]]) -> Iterator[list[LevelLine]]:
    """The lines that run the page's way, in reading order; then those of each other way, such as a margin's notes."""
    regions = {n: TextRegion.of(line.polygon) for n, line in enumerate(lines) if words[n]}
    while regions:
        pieces = {n: _pieces(region, words[n]) for n, region in regions.items()}
        tilt = page_tilt([piece for line in pieces.values() for piece in line])
        level = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])
        along = {n: region.way @ level[:, 0] for n, region in regions.items()}
        least = min(_SAME_WAY, max(along.values()))
        taken = {n: regions.pop(n).moved(level) for n in along if along[n] >= least}
        outlines = {n: [TextRegion.of(word.polygon).moved(level) for word in words[n]] for n in taken}
        middles = _middles(list(taken.values()), [word for n in taken for word in outlines[n]])
        yield [
            LevelLine(n, list(map(_level_word, words[n], outlines[n], strict=True)), middle, max(region.height, 1))
            for (n, region), middle in zip(taken.items(), middles, strict=True)
        ]


def _pieces(line: TextRegion, words: Sequence[Reading]) -> list[TextRegion]:
    """A line in as many parts as it has words. A word's own polygon follows its ink, not its row."""
    shares = np.linspace(0, 1, len(words) + 1)
    top, bottom = (line.place(np.stack([shares, np.full_like(shares, down)], 1)) for down in (0, 1))
    return [TextRegion(top[n : n + 2], bottom[n : n + 2]) for n in range(len(words))]


def _level_word(word: Reading, region: TextRegion) -> LevelWord:
    xs = region.outline[:, 0]
    return LevelWord(word.text, float(xs.min()), float(xs.max()))


def _middles(lines: Sequence[TextRegion], words: Sequence[TextRegion]) -> list[float]:
    """How far down the page each line's row is. The page is taken for flat only if its rows are then clearly truer."""
    height = statistics.median(line.height for line in lines)
    points = np.array([line.place([[0.25, 0.5], [0.75, 0.5]]) for line in lines]) / height
    flat = points[..., 1].mean(1)
    bent = flat - _bend([word.moved(np.eye(2) / height) for word in words], points).mean(1)

    def in_rows(middles: Points) -> float:
        return float(np.exp(-((np.diff(np.sort(middles)) / _SURELY_SAME_ROW) ** 2)).sum())

    return list((height * (flat if in_rows(flat) > _CLEARLY * in_rows(bent) else bent)).tolist())


def _bend(words: Sequence[TextRegion], points: Points) -> Points:
    """How far a curled or slanting page's rows have dropped at some points. All is in heights.

    The slope is fitted as `a + b * x` to the words at each depth, with a pull towards level, and summed along the row.
    """
    x, y = np.array([word.outline.mean(0) for word in words]).T
    slopes = np.array([math.atan2(word.way[1], word.way[0]) for word in words])
    weights = np.array([min(word.length, 8) ** 2 for word in words]) * (abs(slopes) < 0.35)
    middle, reach = (x.min() + x.max()) / 2, np.ptp(x) / 2 + 1
    u, bands = (x - middle) / reach, (y - y.min()).astype(int)
    window = np.bartlett(2 * _NEAR_HEIGHTS + 1)
    w, wu, wuu, ws, wsu = (
        np.convolve(np.bincount(bands, weights * each), window)[_NEAR_HEIGHTS:-_NEAR_HEIGHTS]
        for each in (1, u, u * u, slopes, slopes * u)
    )
    w, wuu = w + _PULL, wuu + _PULL
    a, b = (each / (w * wuu - wu * wu) for each in (ws * wuu - wsu * wu, wsu * w - ws * wu))
    across, depths = (points[..., 0] - middle) / reach, points[..., 1] - y.min() - 0.5
    a, b = (np.interp(depths, np.arange(len(each)), each) for each in (a, b))
    return np.asarray(reach * (a * across + b * across**2 / 2))


def rows_of(lines: Sequence[LevelLine]) -> list[list[LevelLine]]:
    """From the top, each from the left. The lines that are most nearly level with each other are joined first."""
    lines = sorted(lines, key=lambda line: line.middle)
    middles, heights = ([0, *itertools.accumulate(each)] for each in zip(*(line[2:] for line in lines), strict=True))
    start_of, stop_of = list(range(-1, len(lines))), list(range(1, len(lines) + 1))
    edges = set(range(len(lines) + 1))
    for edge in sorted(range(1, len(lines)), key=lambda n: lines[n].middle - lines[n - 1].middle):
        start, stop = start_of[edge], stop_of[edge]
        upper, lower, upper_height, lower_height = (
            (sums[b] - sums[a]) / (b - a) for sums in (middles, heights) for a, b in ((start, edge), (edge, stop))
        )
        apart = 2 * (lower - upper) / (upper_height + lower_height)
        if apart < _SURELY_SAME_ROW or (apart < _SAME_ROW and not _overlap(lines[start:edge], lines[edge:stop])):
            start_of[stop], stop_of[start] = start, stop
            edges.remove(edge)
    return [sorted(lines[a:b], key=lambda line: line.left) for a, b in itertools.pairwise(sorted(edges))]


def _overlap(upper: list[LevelLine], lower: list[LevelLine]) -> bool:
    neighbours = itertools.pairwise(sorted(upper + lower, key=lambda line: line.left))
    return any(left.right - right.left > 0.5 * min(left.height, right.height) for left, right in neighbours)


class Spacing:
    """Tells the step from one line to the next within a paragraph from that between paragraphs."""

    def __init__(self, lines: Sequence[LevelLine]) -> None:
        self._height = statistics.median(line.height for line in lines)
        steps = sorted(step for pair in itertools.pairwise(lines) if (step := self.step(*pair)) > _SAME_ROW)
        self._widest = min(_PARAGRAPH_STEP * steps[len(steps) // 3], _WIDEST_STEP) if steps else _WIDEST_STEP

    def step(self, upper: LevelLine, lower: LevelLine) -> float:
        """In heights. A line's own varies with its letters, so it counts only if both are far from the page's."""
        low, high = sorted((upper.height, lower.height))
        height = low if low > 1.3 * self._height else high if high < self._height / 1.3 else self._height
        return (lower.middle - upper.middle) / height

    def parts(self, upper: LevelLine, lower: LevelLine) -> bool:
        return self.step(upper, lower) > self._widest


def paragraphs_of(lines: Sequence[LevelLine]) -> list[list[LevelLine]]:
    """In reading order. A table or a block of code is one paragraph, up to a blank line."""
    spacing, paragraphs = Spacing(lines), [[lines[0]]]
    for before, line, after in zip(lines, lines[1:], [*lines[2:], None], strict=False):
        next_column = spacing.step(before, line) < -2 * _SAME_ROW
        if next_column or spacing.parts(before, line) or (after and _is_indented(before, line, after)):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _is_indented(before: LevelLine, line: LevelLine, after: LevelLine) -> bool:
    """As books start a paragraph: a full line that is set in from both its neighbours, after a sentence's end."""
    set_in = all(0.6 < (line.left - other.left) / line.height < 5 for other in (before, after))
    full = len(line.words) >= 4 and line.right > max(before.right, after.right) - 2 * line.height
    return set_in and full and before.words[-1].text.rstrip("\"')»").endswith((".", "!", "?"))
