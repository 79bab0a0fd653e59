"""From a photo's pixels to its scene: find, straighten, read, choose and assemble."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from wildread.imaging.cores import Find
from wildread.imaging.neighbours import Neighbours
from wildread.imaging.prepare import Pixels
from wildread.imaging.strip import Strip
from wildread.results import Reading, Scene
from wildread.runtime.confidence import log_odds
from wildread.runtime.finder import Finder
from wildread.runtime.matching import matches
from wildread.runtime.pipeline import MAX_ASPECT, CropPipeline
from wildread.runtime.reading_order import arrange
from wildread.runtime.words import Word, join, split
from wildread.runtime.workers import in_order
from wildread.text.constraints import Constraint

UNFITTED = {"base": -1.5, "reading": 0.8, "core": 1.0, "short": -0.5, "plain": 0.0}
"""Weights for the chance that a find is a whole word, rightly read."""


@dataclass(frozen=True)
class PhotoRules:
    """Chosen on the validation sets."""

    sides: float = 0.12
    ends: float = 0.18
    """The margins of a crop, in heights."""
    least_confidence: float = 0.25
    crop_side: int = 100
    crop_share: float = 0.3
    """An image may be a crop if its short side is under the first, or a word is as high as this share of it."""
    crop_favour: float = 1.3
    sure: float = 0.8
    tiny: float = 12
    """Where the words are mostly under this height, the photo is searched again, enlarged."""


def signs(photo: Pixels, find: Find, reading: Reading) -> dict[str, float]:
    short = len(reading.text) < 3
    odds = {"base": 1, "reading": log_odds(reading.confidence), "core": log_odds(find.score)}
    return odds | {"short": short, "plain": _plainness(photo, find.strip) if short else 0}


def _plainness(photo: Pixels, strip: Strip) -> float:
    """From 0 to 1: how even the ground is, against the ink. A lone "1" is a railing in a street, but not on a page."""
    low, high = np.ceil(strip.outline.min(0) - strip.height), np.ceil(strip.outline.max(0) + strip.height)
    (left, top), (right, bottom) = low.clip(0).astype(int), high.clip(1).astype(int)
    step = max(int(strip.height) // 16, 1)
    around = photo[top:bottom:step, left:right:step].mean(2)
    offsets = np.abs(around - np.median(around))
    return math.exp(-30 * float(np.median(offsets) / (offsets.max() + 1e-6)))


class PhotoPipeline:
    def __init__(
        self,
        finder: Finder,
        crops: CropPipeline,
        calibration: Mapping[str, float] = UNFITTED,
    ) -> None:
        self.finder, self.crops, self.calibration, self.rules = finder, crops, calibration, PhotoRules()
        self._finds = crops.for_finds()

    def read(
        self, photo: Pixels, constraint: Constraint | None = None, min_confidence: float = 0, threads: int = 1
    ) -> Scene:
        words = [part for word in self._upright_words(photo, threads) for part in split(word)]
        lines = [[words[number] for number in line] for line in arrange([word.strip for word in words])]
        if constraint:
            lines = matches(lines, constraint, lambda word: self._constrained(photo, word, constraint))
        lines = [kept for line in lines if (kept := [w for w in line if w.reading.confidence >= min_confidence])]
        size = photo.shape[1], photo.shape[0]
        return Scene(
            [join(line).finished(size) for line in lines],
            [word.finished(size) for line in lines for word in line],
            [number for number, line in enumerate(lines) for _ in line],
            size,
        )

    def _upright_words(self, photo: Pixels, threads: int) -> list[Word]:
        """A photo whose text mostly lies turned is read again the right way up, where the detector is at its best."""
        words = self._words(photo, threads)
        merits = np.bincount([word.strip.quarters for word in words], [word.merit for word in words], 4)
        if not self.crops.rotate or not (quarters := int(merits.argmax())):
            return words
        turned = np.ascontiguousarray(np.rot90(photo, -quarters))
        linear = np.linalg.matrix_power(np.array([[0.0, -1], [1, 0]]), quarters)
        shift = np.maximum(-np.array(turned.shape[1::-1]) @ linear, 0)
        again = [word.moved(linear, shift) for word in self._words(turned, threads)]
        return again if _worth(again) > 0.8 * merits.sum() else words

    def _words(self, photo: Pixels, threads: int) -> list[Word]:
        rules, words = self.rules, list[Word]()
        levels = self.finder(photo, threads)
        for finds in levels:
            words = self._with(words, photo, finds, threads)
        if words and np.median([word.strip.height for word in words]) < rules.tiny:
            words = self._with(words, photo, self.finder.closer(photo, threads), threads)

        short, long = sorted(photo.shape[:2])
        tallest = max((find.strip.height for finds in levels for find in finds), default=0)
        if long > MAX_ASPECT * short:
            return words
        if short <= rules.crop_side or tallest >= rules.crop_share * short:
            return self._as_a_crop(photo, words, rules.least_confidence) or words
        # A character that fills the image leaves the detector no ground to see it against.
        return words or self._as_a_crop(photo, words, rules.sure) or []

    def _with(self, words: list[Word], photo: Pixels, finds: list[Find], threads: int) -> list[Word]:
        unread = _unexplained(finds, [word.strip for word in words if word.reading.confidence >= self.rules.sure])
        read = in_order(lambda find: self._doubted(photo, find), unread, threads)
        return _merged(words, [word for word in read if word.reading.confidence >= self.rules.least_confidence])

    def _as_a_crop(self, photo: Pixels, words: list[Word], least_confidence: float) -> list[Word] | None:
        """The whole image's reading, if it says more than the words found and loses no sure one."""
        rules, reading = self.rules, self.crops.read(photo)
        text = reading.text.lower()
        if reading.confidence < least_confidence:
            return None
        if sorted(text.split()) == sorted(part for word in words for part in word.reading.text.lower().split()):
            return None
        # The two loops of a large 8 are found as two O's.
        its_parts = len(text) == 1 and all(w.merit < reading.confidence and len(w.reading.text) == 1 for w in words)
        lost = any(w.reading.confidence >= rules.sure and w.reading.text.lower() not in text for w in words)
        if lost and not its_parts:
            return None
        whole = Word(
            Strip.around(np.vstack([char.polygon for char in reading.chars])).turned(-reading.angle // 90), reading
        )
        return [whole] if its_parts or rules.crop_favour * whole.merit > _worth(words) else None

    def read_along(self, photo: Pixels, strip: Strip, constraint: Constraint | None = None) -> Word:
        if len(strip.top) == 2 and abs(strip.way[1]) > 0.8:  # cut as it stands, as it may be a column of letters
            strip = strip.turned(-1 if strip.way[1] > 0 else 1)
        wide = strip.grown(self.rules.sides, self.rules.ends)
        crop = wide.cut(photo)
        if max(crop.shape[:2]) > MAX_ASPECT * min(crop.shape[:2]):  # a rule, or a fence
            crop = crop[:1, :1]
        reading = self._finds.read(crop, constraint)
        word = Word(strip.turned(-reading.angle // 90), reading)
        return word.with_chars_at(lambda points: wide.place(points / crop.shape[1::-1]))

    def _doubted(self, photo: Pixels, find: Find) -> Word:
        word = self.read_along(photo, find.strip)
        if not word.reading.text:
            return word
        odds = sum(self.calibration.get(name, 0) * value for name, value in signs(photo, find, word.reading).items())
        return word.doubted(min(1 / (1 + math.exp(-odds)) / word.reading.confidence, 1))

    def _constrained(self, photo: Pixels, word: Word, constraint: Constraint) -> Word:
        if not word.reading.alternatives and constraint.render(word.reading.text) == word.reading.text:
            return word
        again = self.read_along(photo, word.strip, constraint)
        return again.doubted(min(word.reading.confidence / (again.reading.confidence + 1e-9), 1))


def _worth(words: list[Word]) -> float:
    return sum(word.merit for word in words)


def _unexplained(finds: list[Find], sure: list[Strip]) -> list[Find]:
    """Leave out the finds of another copy that only repeat one sure word."""
    neighbours = Neighbours(sure)
    return [
        find
        for find in finds
        if not any(
            find.strip.length < sure[number].length + 0.2 * sure[number].height and _overlap(sure[number], find.strip)
            for number in neighbours.near(find.strip.outline)
        )
    ]


def _merged(words: list[Word], rivals: list[Word]) -> list[Word]:
    """Add the words of another copy. Each must be worth more than the words that it covers."""
    neighbours, kept = Neighbours([word.strip for word in words]), dict(enumerate(words))
    for number, rival in enumerate(rivals, len(words)):
        covered = [n for n in neighbours.near(rival.strip.outline) if _overlap(words[n].strip, rival.strip)]
        if rival.merit > _worth([words[n] for n in covered]):
            for beaten in covered:
                kept.pop(beaten, None)
            kept[number] = rival
    return list(kept.values())


def _overlap(one: Strip, other: Strip) -> bool:
    """Whether a third of either's middle line lies in the other."""
    along = [(share / 8, 0.5) for share in range(1, 8)]
    return any(
        sum(cv2.pointPolygonTest(a.outline.astype(np.float32), point, False) >= 0 for point in b.place(along).tolist())
        > 2
        for a, b in ((one, other), (other, one))
    )
