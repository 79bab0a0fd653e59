"""Constraints on a photo: what `Scene.find` would give, after a search of the images of the words that don't match."""

import sys
from collections.abc import Callable

from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord
from wildread.results import Alternative, Reading
from wildread.results.find import find
from wildread.results.reading import revised
from wildread.text.constraints import Constraint
from wildread.text.spans import SpanFinder

_SURE = 0.85
"""A search of such a word could find no rival that is likely enough to count."""


def matches(
    lines: list[list[PlacedWord]],
    constraint: Constraint,
    read_again: Callable[[list[PlacedWord], Constraint], list[PlacedWord]],
) -> list[list[PlacedWord]]:
    """Each line's matches. `read_again` searches the images of words under the constraint."""
    words = [word for line in lines for word in line]
    unmatched = [n for n, word in enumerate(words) if not any(SpanFinder(word.reading.text, constraint).spans())]
    unsure = [n for n in unmatched if words[n].reading.confidence < _SURE]
    runners_up = {n: _in_other_cases(words[n].reading) for n in unmatched}
    for n, (_, searched) in zip(unsure, read_again([words[n] for n in unsure], constraint), strict=True):
        runners_up[n] += [Alternative(searched.text, searched.confidence), *searched.alternatives]
    readings = (_with_runners_up(word, runners_up.get(number, [])) for number, word in enumerate(words))
    found = find([[next(readings) for _ in line] for line in lines], constraint)
    return [[PlacedWord(TextRegion.of(match.polygon), match) for match in line] for line in found]


def _in_other_cases(reading: Reading) -> list[Alternative]:
    """A search pays no heed to letter case either, but it can't pass over the colon of "Total:"."""
    texts = dict.fromkeys([reading.text.upper(), reading.text.lower()])
    return [Alternative(text, reading.confidence) for text in texts if text != reading.text]


def _with_runners_up(word: PlacedWord, others: list[Alternative]) -> Reading:
    reading = word.finished((sys.maxsize, sys.maxsize))
    return revised(reading, alternatives=reading.alternatives + others)
