"""Whether whole lines are right, and how well their confidence says so."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from wildread.data.photos import LabelledWord
from wildread.evaluation.details import SURE
from wildread.evaluation.outlines import LEAST_OVERLAP, shapely, shapes_of, shared_areas
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scores import calibration_error
from wildread.imaging.region import TextRegion
from wildread.results import Polygon, Reading
from wildread.text.normalise import plain_punctuation


def judge_lines(
    words: Sequence[LabelledWord], lines: Sequence[tuple[Polygon, str]], protocol: Protocol = Protocol.EXACT
) -> list[bool | None]:
    """Whether each line's text is that of the labelled words along it, in order. None where one of them is illegible.

    A word belongs to the line that covers most of it. One that no line covers belongs to any line that ends within
    a text height of it, so an omission there makes that line wrong. Quotes and dashes are compared in ASCII.
    For labels that leave out spaces, use protocol 94.
    """
    if not (words and lines):
        return [False] * len(lines)
    line_shapes, word_shapes = shapes_of(polygon for polygon, _ in lines), shapes_of(word.polygon for word in words)
    middles = shapely.points([np.mean(word.polygon, 0) for word in words])
    shared = shared_areas(line_shapes, word_shapes)  # (line, word)
    smaller = np.minimum(shapely.area(line_shapes)[:, None], shapely.area(word_shapes))
    covers = (shared > LEAST_OVERLAP * smaller) | shapely.covers(line_shapes[:, None], middles)
    owners = np.where(covers.any(0), np.where(covers, shared, -1).argmax(0), -1)
    illegible = np.array([word.ignore or not word.text for word in words])
    missed = [word for word, owner in zip(words, owners, strict=True) if owner < 0 and not word.ignore]
    missed_ends = _ends([TextRegion.of(word.polygon) for word in missed])

    def plain(text: str) -> str:
        return protocol.normalise(" ".join(plain_punctuation(text).split()))

    def judge(number: int, polygon: Polygon, text: str) -> bool | None:
        if (covers[number] & illegible).any():
            return None
        region, own = TextRegion.of(polygon), np.flatnonzero(owners == number)
        centre_line = shapely.LineString(region.place([(share / 16, 0.5) for share in range(17)]))
        in_order = own[shapely.line_locate_point(centre_line, middles[own]).argsort()]
        omitted = [missed[n] for n in np.flatnonzero(_beside_an_end(region, missed_ends))]
        written = " ".join(words[n].text for n in in_order)
        return bool(own.size) and plain(text) == plain(written) and not any(plain(word.text) for word in omitted)

    return [judge(number, *line) for number, line in enumerate(lines)]


def _ends(regions: Sequence[TextRegion]) -> NDArray[np.float64]:
    """For each region's start and end: its middle's x and y, and the region's height. The shape is (region, 2, 3)."""
    rows = [[(*point, region.height) for point in region.place([(0, 0.5), (1, 0.5)])] for region in regions]
    return np.reshape(rows, (-1, 2, 3))


def _beside_an_end(line: TextRegion, word_ends: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which words have an end in the line's own row, and within a text height of one of its ends."""
    height = np.maximum(word_ends[..., 2], line.height)
    beside = np.zeros(len(word_ends), bool)
    for end, inside in line.place([(0, 0.5), (0.01, 0.5), (1, 0.5), (0.99, 0.5)]).reshape(2, 2, 2):
        x, y = (end - inside) / (np.hypot(*(end - inside)) + 1e-12)
        offsets = word_ends[..., :2] - end
        beside |= ((abs(offsets @ (x, y)) <= height) & (abs(offsets @ (-y, x)) < height / 2)).any(1)
    return beside


@dataclass
class LineScore:
    """Of the lines that can be judged. A figure is in percent, or None without a line to take it from."""

    protocol: Protocol = Protocol.EXACT
    confidences: list[float] = field(default_factory=list)
    right: list[bool] = field(default_factory=list)

    def add(self, words: Sequence[LabelledWord], lines: Sequence[Reading]) -> None:
        judged = judge_lines(words, [(line.polygon, line.text) for line in lines], self.protocol)
        for line, right in zip(lines, judged, strict=True):
            if right is not None:
                self.confidences.append(line.confidence)
                self.right.append(right)

    def to_dict(self) -> dict[str, float | None]:
        sure = [confidence >= SURE for confidence in self.confidences]
        return {
            "count": len(self.right),
            "right": _percent(self.right),
            "sure": _percent(sure),
            "sure_right": _percent([right for right, is_sure in zip(self.right, sure, strict=True) if is_sure]),
            "calibration_error": calibration_error(self.confidences, self.right) if self.right else None,
        }


def _percent(flags: list[bool]) -> float | None:
    return 100 * sum(flags) / len(flags) if flags else None
