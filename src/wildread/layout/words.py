"""Readings that know their place in a photo: moved, split at their spaces, and joined."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wildread.imaging.region import Points, TextRegion, box_corners, polygon_of
from wildread.logistic import as_confidence
from wildread.results import Alternative, Char, Reading
from wildread.results.reading import revised
from wildread.text.alphabet import UNKNOWN


class PlacedWord(NamedTuple):
    """The reading's polygon is its ink's, where that is known, and else empty until `finished` takes the region's."""

    region: TextRegion
    reading: Reading

    @property
    def merit(self) -> float:
        """How many right characters to expect."""
        return self.reading.confidence * len(self.reading.text.replace(" ", ""))

    def with_chars_at(self, place: Callable[[Points], Points]) -> PlacedWord:
        """`place` must hold no image."""
        reading = self.reading

        def chars() -> list[Char]:
            corners = polygon_of(place(np.reshape([char.polygon for char in reading.chars], (-1, 2))))
            return [Char(c.text, c.confidence, corners[4 * n : 4 * n + 4]) for n, c in enumerate(reading.chars)]

        polygon = reading.polygon and polygon_of(place(np.array(reading.polygon)))
        return PlacedWord(self.region, revised(reading, chars, polygon=polygon))

    def moved(self, linear: Points, shift: Points) -> PlacedWord:
        return PlacedWord(self.region.moved(linear, shift), self.reading).with_chars_at(
            lambda points: points @ linear + shift
        )

    def doubted(self, share: float) -> PlacedWord:
        """With each text's confidence multiplied by the chance that the detection is sound."""
        reading = self.reading
        chance = max(round(reading.confidence * share, 4), min(reading.confidence, 1e-4))
        left = min(share, (1 - chance) / (1.0001 - reading.confidence))  # the rivals share what doubt is left
        others = [Alternative(other.text, round(other.confidence * left, 4)) for other in reading.alternatives]
        return PlacedWord(self.region, revised(reading, confidence=chance, alternatives=others))

    def finished(self, size: tuple[int, int]) -> Reading:
        left, top, right, bottom = self.region.bounds
        room = min(left, top, size[0] - right, size[1] - bottom)
        word = self if room > self.region.height else self.with_chars_at(lambda points: points.clip(0, size))
        polygon = word.reading.polygon or polygon_of(self.region.outline.clip(0, size))
        return revised(word.reading, polygon=polygon, angle=90 * self.region.rotation)


def unread(region: TextRegion) -> PlacedWord:
    """Stands for text that couldn't be read."""
    corners = region.place(box_corners(0, 0, 1, 1))
    return PlacedWord(region, Reading(UNKNOWN, 0, [], 0, [Char(UNKNOWN, 0, polygon_of(corners))]))


def total_merit(words: Iterable[PlacedWord]) -> float:
    return sum(word.merit for word in words)


def split_words(word: PlacedWord) -> list[PlacedWord]:
    """The words of a reading with spaces. Each takes a part of the doubt, so their confidences multiply to it."""
    reading = word.reading
    if " " not in reading.text:
        return [word]
    if len(reading.chars) != len(reading.text):  # a label, or another engine's line: take them to be equally wide
        cells = (box_corners(n, 0, n + 1, 1) / (len(reading.text), 1) for n in itertools.count())
        reading = replace(reading, chars=[Char(c, 1, polygon_of(word.region.place(next(cells)))) for c in reading.text])
    groups = [list(chars) for space, chars in itertools.groupby(reading.chars, lambda c: c.text == " ") if not space]
    doubts = np.array([sum(1.001 - char.confidence for char in chars) for chars in groups])
    rivals = [(other.text.split(), other.confidence) for other in reading.alternatives]
    words = []
    for number, (chars, part) in enumerate(zip(groups, doubts / doubts.sum(), strict=True)):
        text, corners = "".join(char.text for char in chars), np.array([char.polygon for char in chars])
        others = {texts[number]: chance for texts, chance in reversed(rivals) if len(texts) == len(groups)}
        alternatives = sorted((Alternative(*o) for o in others.items() if o[0] != text), key=lambda a: -a.confidence)
        region = TextRegion(np.vstack([corners[:, 0], corners[-1, 1]]), np.vstack([corners[:, 3], corners[-1, 2]]))
        region = region.boxed_if_straight()
        words.append(
            PlacedWord(region, Reading(text, round(float(reading.confidence**part), 4), [], 0, chars, alternatives))
        )
    return words


def join(words: Sequence[PlacedWord]) -> PlacedWord:
    """Neighbours as one, with a space between."""
    if len(words) == 1:
        return words[0]

    def chars() -> list[Char]:
        made = list(words[0].reading.chars)
        for (before, left), (after, right) in itertools.pairwise(words):
            gap = np.array([before.top[-1], after.top[0], after.bottom[0], before.bottom[-1]])
            made += [Char(" ", min(left.confidence, right.confidence), polygon_of(gap)), *right.chars]
        return made

    confidence = as_confidence(math.prod(word.reading.confidence for word in words))
    reading = revised(Reading(" ".join(word.reading.text for word in words), confidence, []), chars)
    return PlacedWord(TextRegion.joining([word.region for word in words]), reading)
