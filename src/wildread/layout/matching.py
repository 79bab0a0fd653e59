"""Constraints on a photo: what `Scene.find` would give, after a search of the images of the words that don't match."""

import sys
from collections.abc import Callable
from dataclasses import replace

from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord
from wildread.results import Alternative, Reading
from wildread.results.find import find
from wildread.text.constraints import Constraint
from wildread.text.spans import SpanFinder


def matches(
    lines: list[list[PlacedWord]],
    constraint: Constraint,
    read_again: Callable[[list[PlacedWord], Constraint], list[PlacedWord]],
) -> list[list[PlacedWord]]:
    """Each line's matches. `read_again` searches the images of words under the constraint."""
    words = [word for line in lines for word in line]
    unmatched = [n for n, word in enumerate(words) if not any(SpanFinder(word.reading.text, constraint).spans())]
    searched = dict(zip(unmatched, read_again([words[n] for n in unmatched], constraint), strict=True))
    readings = (_with_runners_up(word, searched.get(number)) for number, word in enumerate(words))
    found = find([[next(readings) for _ in line] for line in lines], constraint)
    return [[PlacedWord(TextRegion.of(match.polygon), match) for match in line] for line in found]


def _with_runners_up(word: PlacedWord, searched: PlacedWord | None) -> Reading:
    reading = word.finished((sys.maxsize, sys.maxsize))
    others = list(reading.alternatives)
    if searched:  # a search pays no heed to letter case, but can't pass over the colon of "Total:"
        others.append(Alternative(reading.text.upper(), reading.confidence))
        others += [Alternative(searched.reading.text, searched.reading.confidence), *searched.reading.alternatives]
    return replace(reading, alternatives=others)
