"""Pick out the words of a line, or runs of neighbouring words, that a constraint takes."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord, join
from wildread.results import Char, Reading
from wildread.text.constraints import Constraint

_LONGEST_RUN = 8
_LEAST_CONFIDENCE = 0.1
"""Under this, a match is some other text forced to fit."""
_OPENING, _CLOSING = "\"'([<#*$£€", "\"')]>.,:;!?*%€"
"""Marks that may stand around a match. A minus or a leading point would change its value."""


def matches(
    lines: list[list[PlacedWord]],
    constraint: Constraint,
    read_again: Callable[[list[PlacedWord], Constraint], list[PlacedWord]],
) -> list[list[PlacedWord]]:
    """Each line's matches. `read_again` searches the images of words under the constraint."""
    words = [word for line in lines for word in line]
    stripped = [_without_punctuation(word, constraint) for word in words]
    again = iter(read_again([word for word, bare in zip(words, stripped, strict=True) if not bare], constraint))
    alone = (
        word if word.reading.confidence >= _LEAST_CONFIDENCE else None for word in (s or next(again) for s in stripped)
    )
    found = [_in_a_line(line, [next(alone) for _ in line], constraint) for line in lines]
    taken = -1
    for number, (upper, lower) in enumerate(itertools.pairwise(lines)):
        if number == taken or found[number] or found[number + 1] or not _two_rows(upper, lower):
            continue
        if run := _as_one(upper + lower, constraint):
            region = TextRegion.around(np.vstack([word.region.outline for word in upper + lower]))
            found[number], taken = [PlacedWord(region.turned(-upper[0].region.rotation), run.reading)], number + 1
    return found


def _two_rows(upper: list[PlacedWord], lower: list[PlacedWord]) -> bool:
    """Short, and one close above the other, as on a square number plate."""
    if max(len(upper), len(lower)) > 2:
        return False
    one, other = join(upper).region, join(lower).region
    return math.dist(one.place([0.5, 1])[0], other.place([0.5, 0])[0]) < 1.5 * max(one.height, other.height)


def _in_a_line(line: list[PlacedWord], alone: list[PlacedWord | None], constraint: Constraint) -> list[PlacedWord]:
    """The longest match wins. `alone` is what each word matches by itself."""
    found, start = [], 0
    while start < len(line):
        match, stop = alone[start], start + 1
        for end in range(min(start + _LONGEST_RUN, len(line)), start + 1, -1):
            run = _as_one(line[start:end], constraint)
            if run and (run.reading.text.count(" ") >= end - start - 1 or _may_close_up(line, alone, start, end)):
                match, stop = run, end
                break
        found += [match] if match else []
        start = stop
    return found


def _without_punctuation(word: PlacedWord, constraint: Constraint) -> PlacedWord | None:
    """A search must account for all the ink, so it would force a comma to be a digit."""
    text = word.reading.text
    return _as_one([word], constraint) if _trimmings(text)[1:] and not constraint.render(text) else None


def _trimmings(text: str) -> list[slice]:
    """The whole text, then with ever more of the punctuation around it left out."""
    before, after = len(text) - len(text.lstrip(_OPENING)), len(text) - len(text.rstrip(_CLOSING))
    cuts = sorted(itertools.product(range(min(before, 3) + 1), range(min(after, 3) + 1)), key=sum)
    return [slice(start, len(text) - end) for start, end in cuts if start + end < len(text)]


def _may_close_up(line: list[PlacedWord], alone: list[PlacedWord | None], start: int, end: int) -> bool:
    """Not words that each match alone, nor "2" with a "4.50" that does, nor part of a number written in groups."""
    texts = [word.reading.text for word in line]
    if not re.search(r"\d \d", " ".join(texts[start:end])):
        return not all(alone[start:end])
    runs_on = any(0 < edge < len(line) and (texts[edge - 1][-1] + texts[edge][0]).isdigit() for edge in (start, end))
    return not (runs_on or any(alone[start:end]))


def _as_one(run: list[PlacedWord], constraint: Constraint) -> PlacedWord | None:
    for texts, share in sorted(_spellings(run), key=lambda spelling: -spelling[1]):
        shown = " ".join(texts)
        for kept in _trimmings(shown):
            if shown[kept].strip() != shown[kept]:  # a mark that stands alone is a word of its own
                continue
            if text := constraint.render(shown[kept]) or constraint.render(shown[kept].upper()):
                region, reading = join(run)
                if (confidence := round(reading.confidence * share, 4)) >= _LEAST_CONFIDENCE:
                    chars = _respelt(reading.chars[kept.start :] or reading.chars, text)
                    return PlacedWord(region, Reading(text, confidence, [], 0, list(chars)))
    return None


def _spellings(run: list[PlacedWord]) -> Iterator[tuple[list[str], float]]:
    """The words as read, and with one of them changed for a runner-up."""
    texts = [word.reading.text for word in run]
    yield texts, 1
    for number, (_, reading) in enumerate(run):
        for other in reading.alternatives:
            yield [*texts[:number], other.text, *texts[number + 1 :]], other.confidence / reading.confidence


def _respelt(chars: list[Char], text: str) -> Iterator[Char]:
    position = 0
    for character in text:
        while position < len(chars) - 1 and chars[position].text in " -" and chars[position].text != character:
            position += 1
        yield replace(chars[min(position, len(chars) - 1)], text=character)
        position += 1
