"""The words, runs of words and parts of words that a constraint takes. `Scene.find` and `Reader.read` share this."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wildread.errors import ConstraintError
from wildread.imaging.region import TextRegion, box_corners, polygon_of
from wildread.results.reading import Alternative, Char, Polygon, Reading
from wildread.text.alphabet import Alphabet
from wildread.text.constraints import Constraint, constrain
from wildread.text.spans import LONGEST_RUN, WIDE_GAP, SpanFinder

_MOST_ALTERNATIVES = 4
_LEAST_CONFIDENCE = 0.1
"""A runner-up under this is some other text forced to fit."""
_WIDEST_SPACE = 1.7
"""In characters' widths."""
_BLOCKS = (0x20, 0x24F), (0x370, 0x3FF), (0x400, 0x482), (0x48A, 0x4FF), (0x2030, 0x2030), (0x2070, 0x20BF)
_COMMON = "".join(c for first, last in _BLOCKS for c in map(chr, range(first, last + 1)) if c.isprintable()) + "•→№™"


class _Match(NamedTuple):
    text: str
    words: Sequence[Reading]
    numbers: range
    """Of the words, in their line."""
    start: int
    """In the first word, as `stop` is in the last."""
    stop: int

    @property
    def confidence(self) -> float:
        return math.prod(word.confidence for word in self.words)


def constraint_for(
    text: str, allow: str | None, pattern: str | re.Pattern[str] | None, lexicon: Iterable[str] | None
) -> Constraint:
    """A text needs no model's alphabet. Most get the same one here, so that a constraint is compiled once."""
    lexicon = lexicon if lexicon is None or isinstance(lexicon, str) else list(lexicon)
    used = {*text, *(allow or ""), *str(getattr(pattern, "pattern", pattern)), *"".join(map(str, lexicon or ()))}
    rare = "".join(sorted(c for c in used.difference(_COMMON, "\ufffd") if c.isprintable()))
    if constraint := constrain(Alphabet(_COMMON + rare), allow, pattern, lexicon):
        return constraint
    raise ConstraintError("find needs a pattern, allow or a lexicon")


def find(lines: Sequence[Sequence[Reading]], constraint: Constraint) -> list[list[Reading]]:
    """The matches of each line, which is given as its words."""
    found = [[_reading(match, constraint) for match in _matches(line, constraint)] for line in lines]
    taken = -1
    for number, (upper, lower) in enumerate(itertools.pairwise(lines)):
        if number == taken or found[number] or found[number + 1] or not _two_rows(upper, lower):
            continue
        for match in _matches([*upper, *lower], constraint, spaced=True):
            if len(match.words) == len(upper) + len(lower):
                around = TextRegion.around([point for word in match.words for point in word.polygon])
                polygon = polygon_of(around.turned(-upper[0].angle // 90).outline)
                found[number], taken = [replace(_reading(match, constraint), polygon=polygon)], number + 1
    return found


def _two_rows(upper: Sequence[Reading], lower: Sequence[Reading]) -> bool:
    """Short, and one close above the other, as on a square number plate."""
    if not (0 < len(upper) <= 2 and 0 < len(lower) <= 2):
        return False
    one, other = (_along([TextRegion.of(word.polygon) for word in row]) for row in (upper, lower))
    return math.dist(one.place([0.5, 1])[0], other.place([0.5, 0])[0]) < 1.5 * max(one.height, other.height)


def _matches(line: Sequence[Reading], constraint: Constraint, spaced: bool = False) -> list[_Match]:
    """A word that is in no match may be changed for a runner-up."""
    gaps = [" " if spaced or _is_space(*pair) else WIDE_GAP for pair in itertools.pairwise(line)] + [""]
    found = list(_as_read(line, gaps, constraint))
    used = {number for match in found for number in match.numbers}
    changes = [(n, other) for n, word in enumerate(line) for other in word.alternatives if _is_likely(other, word)]
    for number, other in sorted(changes, key=lambda change: -change[1].confidence):
        if number in used:
            continue
        first, last = max(number - LONGEST_RUN, 0), number + LONGEST_RUN + 1
        words = [*line[first:number], _changed(line[number], other), *line[number + 1 : last]]
        for match in _as_read(words, gaps[first:last], constraint, first):
            if number in match.numbers and used.isdisjoint(match.numbers) and match.confidence >= _LEAST_CONFIDENCE:
                found.append(match)
                used.update(match.numbers)
    return sorted(found, key=lambda match: (match.numbers.start, match.start))


def _as_read(words: Sequence[Reading], gaps: Sequence[str], constraint: Constraint, first: int = 0) -> Iterator[_Match]:
    places = [(number, at) for number, word in enumerate(words) for at in range(len(word.text) + 1)]
    line = "".join(word.text + gap for word, gap in zip(words, gaps, strict=False))
    for span in SpanFinder(line, constraint).spans():
        (one, start), (other, stop) = places[span.start], places[span.stop]
        yield _Match(span.text, words[one : other + 1], range(first + one, first + other + 1), start, stop)


def _is_space(left: Reading, right: Reading) -> bool:
    """Whether the gap could be the one in `1 234,50`. It matters only after a digit."""
    if not left.text[-1:].isdigit():
        return True
    one, other = TextRegion.of(left.polygon), TextRegion.of(right.polygon)
    width = max(one.length / len(left.text), other.length / len(right.text))
    return math.dist(one.end(-1)[0], other.end(0)[0]) < _WIDEST_SPACE * width


def _is_likely(other: Alternative, word: Reading) -> bool:
    keeps_minus = all(test(other.text, "-") >= test(word.text, "-") for test in (str.startswith, str.endswith))
    keeps_minus &= not re.search(r"-\D{0,3}\d+[.,]\d", word.text) or "-" in other.text
    return bool(other.text) and other.confidence >= _LEAST_CONFIDENCE and keeps_minus


def _changed(word: Reading, other: Alternative) -> Reading:
    rivals = [rival for rival in word.alternatives if rival.confidence <= other.confidence]
    chars = list(_respelt(chars_of(word), other.text))
    return Reading(other.text, other.confidence, word.polygon, word.angle, chars, rivals)


def _reading(match: _Match, constraint: Constraint) -> Reading:
    first, last = match.words[0], match.words[-1]
    chars = list(chars_of(first))
    for word in match.words[1:]:
        own = chars_of(word)
        left, right = chars[-1].polygon, own[0].polygon
        chars += [Char(" ", word.confidence, [left[1], right[0], right[3], left[2]]), *own]
    chars = chars[match.start : len(chars) - len(last.text) + match.stop]
    whole_word = len(match.words) == 1 and len(chars) == len(first.text)
    rivals = sorted(first.alternatives, key=lambda other: other.confidence) if whole_word else []
    others = {constraint.render(other.text): other.confidence for other in rivals}
    alternatives = [Alternative(text, chance) for text, chance in others.items() if text and text != match.text]
    return Reading(
        match.text,
        round(match.confidence, 4),
        first.polygon if whole_word else outline_of(chars),
        first.angle,
        list(_respelt(chars, match.text)),
        sorted(alternatives, key=lambda other: -other.confidence)[:_MOST_ALTERNATIVES],
    )


def _along(regions: Sequence[TextRegion]) -> TextRegion:
    return TextRegion(np.vstack([r.top for r in regions]), np.vstack([r.bottom for r in regions])).boxed_if_straight()


def outline_of(chars: Sequence[Char]) -> Polygon:
    return polygon_of(_along([TextRegion.of_corners(np.array(char.polygon)) for char in chars]).outline)


def chars_of(word: Reading) -> Sequence[Char]:
    """Its characters. If it has none, they are taken to be equally wide."""
    if len(word.chars) == len(word.text):
        return word.chars
    region, count = TextRegion.of(word.polygon), len(word.text)
    cells = (region.place(box_corners(n, 0, n + 1, 1) / (count, 1)) for n in range(count))
    return [Char(text, word.confidence, polygon_of(cell)) for text, cell in zip(word.text, cells, strict=True)]


def _respelt(chars: Sequence[Char], text: str) -> Iterator[Char]:
    """The characters of `text`, in the places of those that it was made from by skipping some."""
    position = 0
    for number, character in enumerate(text):
        while len(chars) - position > len(text) - number and chars[position].text.lower() != character.lower():
            position += 1
        char = chars[min(position, len(chars) - 1)]
        yield replace(char, text=character)
        position += character not in " -" or char.text in " -"  # a lexicon may spell with a space that isn't there
