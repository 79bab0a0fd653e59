"""Gather a photo's words over the pyramid's levels, and choose among rival readings of the same text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from wildread.detection.detector import Level, Maps
from wildread.detection.kernels import Detection
from wildread.imaging.neighbours import Neighbours
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord, total_merit, unread
from wildread.spotting.ink import smudges
from wildread.spotting.lines import RegionLineRecogniser
from wildread.spotting.regions import RegionRecogniser
from wildread.text.alphabet import UNKNOWN

# Chosen on the validation sets.
LEAST_CONFIDENCE, SURE = 0.25, 0.8
_LEAST_DETECTED = 0.33
"""Of a word detection. Under this, it is twice as likely to be wrong as right."""
_TINY = 12
"""A height in pixels."""
_LEAST_IN_A_LINE, _SETTLED = 0.05, 0.8
"""Under the first, a line's word is unreadable. From the second, or in print, no word detection may replace it."""
_SURE_KERNEL = 0.8
"""A detection with this score is text, even if it can't be read."""
_MIDDLE_LINE = [(share / 8, 0.5) for share in range(1, 8)]


class Spotter:
    """The words of one photo so far. Each level's lines are read first, and then the words that those leave."""

    def __init__(
        self, photo: Pixels, lines: RegionLineRecogniser | None, words: RegionRecogniser, threads: int
    ) -> None:
        self.photo, self.words, self.tallest = photo, list[PlacedWord](), 0.0
        self._lines, self._regions, self._threads, self._likely_text = lines, words, threads, list[Detection]()
        self._settled = Image.new("1", (photo.shape[1] // 2 + 1, len(photo) // 2 + 1))
        """At half size, where a line has been read."""

    def add(self, level: Level) -> None:
        detections = self.add_lines(level)
        read = self._regions.read_detections(self.photo, detections, self._threads)
        self.words = merged(self.words, [word for word in read if word.reading.confidence >= _LEAST_DETECTED])
        self._likely_text += [detection for detection in detections if detection.score >= _SURE_KERNEL]

    def add_lines(self, level: Level) -> list[Detection]:
        """Returns the word detections that are left to read."""
        if self._lines and level.lines:
            self._read_lines(self._lines, self._detections(level.lines))
        sure = [word.region for word in self.words if word.reading.confidence >= SURE]
        return unexplained(self._detections(level.words), sure)

    def _detections(self, maps: Maps) -> list[Detection]:
        detections = maps.detections(self._settled if self._lines and self.words else None)
        self.tallest = max([self.tallest, *(detection.region.height for detection in detections)])
        return detections

    def _read_lines(self, recogniser: RegionLineRecogniser, detections: list[Detection]) -> None:
        pen, words = ImageDraw.Draw(self._settled), []
        for line in recogniser.read(self.photo, detections, self._threads):
            if max(word.reading.confidence for word in line.words) < LEAST_CONFIDENCE:
                continue
            sure = [word.region for word in line.words if word.reading.confidence >= _SETTLED]
            may_be_stacked = line.region.rotation % 2 and not line.words[1:]  # only the paper's network is taught those
            for region in [line.region.grown(0, 0.1)] if line.is_print and not may_be_stacked else sure:
                pen.polygon((region.outline / 2).ravel().tolist(), 1)
            words += [w if w.reading.confidence >= _LEAST_IN_A_LINE else _unreadable(w) for w in line.words]
        self.words = merged(self.words, words)
        self._likely_text += [detection for detection in detections if detection.score >= _SURE_KERNEL]

    @property
    def mostly_tiny(self) -> bool:
        return bool(self.words and np.median([word.region.height for word in self.words]) < _TINY)

    def with_unread(self, words: list[PlacedWord]) -> list[PlacedWord]:
        """Add a mark for each detection that is surely text, but that no word accounts for, and for each smudge."""
        left = _apart(self._likely_text, [word.region for word in words])
        neighbours, kept = Neighbours([detection.region for detection in left]), dict[int, TextRegion]()
        for number, (region, _) in sorted(enumerate(left), key=lambda each: -each[1].region.length):
            if not any(n in kept and overlap(kept[n], region) for n in neighbours.near(region.bounds)):
                kept[number] = region
        marked = words + [unread(region) for region in kept.values()]
        return marked + list(map(unread, smudges(self.photo, [word.region for word in marked])))


def _unreadable(word: PlacedWord) -> PlacedWord:
    """One that has an unknown glyph says so already."""
    if UNKNOWN in word.reading.text:
        return word
    return word._replace(reading=replace(unread(word.region).reading, confidence=1e-4))


def _apart(detections: Iterable[Detection], regions: Sequence[TextRegion]) -> list[Detection]:
    near = Neighbours(regions).near
    return [d for d in detections if not any(overlap(regions[n], d.region) for n in near(d.region.bounds))]


def unexplained(detections: list[Detection], sure: list[TextRegion]) -> list[Detection]:
    """Leave out the detections that only repeat one sure word."""
    neighbours = Neighbours(sure if detections else [])
    return [
        detection
        for detection in detections
        if not any(
            detection.region.length < sure[number].length + 0.2 * sure[number].height
            and overlap(sure[number], detection.region)
            for number in neighbours.near(detection.region.bounds)
        )
    ]


def merged(words: list[PlacedWord], rivals: list[PlacedWord]) -> list[PlacedWord]:
    """Add the words of another reading. Each, or all that cover one word, must be worth more than what they cover."""
    if not (words and rivals):
        return words + rivals
    near, over = Neighbours([word.region for word in words]).near, defaultdict[int, list[int]](list)
    covered = [{n for n in near(each.region.bounds) if overlap(words[n].region, each.region)} for each in rivals]
    for number, own in enumerate(covered):
        for word in own:
            over[word].append(number)
    beaten = set[int]()
    for group in [*([number] for number in range(len(rivals))), *over.values()]:
        against = {word for number in group for word in covered[number]}
        if total_merit(rivals[n] for n in group) > total_merit(words[n] for n in against):
            beaten |= against
    kept = [word for number, word in enumerate(words) if number not in beaten]
    return kept + [rival for rival, own in zip(rivals, covered, strict=True) if own <= beaten]


def overlap(one: TextRegion, other: TextRegion) -> bool:
    """Whether a third of either's middle line lies in the other."""
    (left, top, right, bottom), box = one.bounds, other.bounds
    if left > box[2] or top > box[3] or right < box[0] or bottom < box[1]:
        return False
    short, long = (one, other) if one.length < other.length else (other, one)
    return any(a.contains(b.place(_MIDDLE_LINE)).sum() > 2 for a, b in ((long, short), (short, long)))
