"""One line of text while it is in view: where it is, what it has been read as, and whether it has changed."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz

from wildread.imaging.region import Points, TextRegion, polygon_of
from wildread.layout.reading_order import arrange
from wildread.layout.words import PlacedWord
from wildread.logistic import as_confidence, logistic
from wildread.results import Polygon, Track
from wildread.tracking.keyframes import GreyFrame
from wildread.tracking.template import Difference, Template
from wildread.tracking.votes import LINE_WEIGHTS, Ballot, Candidate, line_features, overlap

# Chosen on pans over the validation photos.
LEAST_CONFIDENCE = 0.4
"""Under it, a word at the end of a line is taken for no text."""
_SURE, _VIEWS_IF_SURE, _VIEWS_IF_UNSURE = 0.9, 2, 12
"""A line is settled after so many keyframes."""
_FOUND, _FOUND_FAR = 0.55, 0.75
"""The correlation that places a template near where it was expected, or far from there."""
_NEAR, _FAR = 0.5, 3.0
"""In heights."""
_IDENTICAL, _CHANGED, _UNLIKE = 0.001, 0.08, 0.25
"""Of a `Difference`'s worst cell."""
_STANDS_OUT, _STANDS_ALONE = 10, 60
"""The worst cell against the typical one. Blur and noise raise every cell, and a new digit only its own."""
_NUMBER = re.compile(r"(?<![^\W\d])\d\W*$|^\W*\d")
"""A display goes from 9 to 99, but a word that gains or loses letters is more likely passing behind something."""
_MOST_VIEWS_KEPT = 8


class Pose(NamedTuple):
    """A turn, a zoom and a shift: z → scale · z + shift, for a point z = x + iy."""

    scale: complex = 1
    shift: complex = 0

    def __call__(self, region: TextRegion) -> TextRegion:
        a, b = self.scale.real, self.scale.imag
        return region.moved(np.array([[a, b], [-b, a]]), (self.shift.real, self.shift.imag))

    def then(self, other: Pose) -> Pose:
        return Pose(other.scale * self.scale, other.scale * self.shift + other.shift)

    @property
    def inverse(self) -> Pose:
        return Pose(1 / self.scale, -self.shift / self.scale)


class _View(NamedTuple):
    time: float
    pose: Pose
    size: tuple[int, int]
    merits: dict[str, float]
    """For each word that was read in it."""


class Tracklet:
    def __init__(self, words: Sequence[PlacedWord], frame: GreyFrame, whole_texts: bool = False) -> None:
        self._whole_texts = whole_texts
        self.start, self.end, self.ballot, self.found = frame.start, frame.end, Ballot(), True
        self._pose, self._shift, self._velocity = Pose(), np.zeros(2), np.zeros(2)
        """The pose is that of the template's frame. The shift is from there, and the velocity against the picture."""
        self._views: list[_View] = []
        self._keyframes, self._flicker = 0, list[float]()
        """Flicker is how much the frames just after a keyframe differ from it."""
        self._vote(words, frame)

    @property
    def pose(self) -> Pose:
        """From the track's own coordinates to the current frame's."""
        return self._pose.then(Pose(1, complex(*self._shift)))

    @property
    def words(self) -> list[tuple[TextRegion, Candidate]]:
        """The winning words, each with its place in the current frame."""
        pose = self.pose
        return [(pose(winner.region), winner) for winner in self.ballot.winners]

    def follow(self, frame: GreyFrame) -> None:
        if not frame.still:
            expected = self._shift + frame.motion
            guesses = [expected + self._velocity, self._shift]  # a caption stays where it is as the picture moves
            shift = self._search(frame, guesses)
            self.found, self._shift = shift is not None, guesses[0] if shift is None else shift
            self._velocity = (self._velocity + self._shift - expected) / 2
        if self.found:
            self.end = frame.end
            if len(self._flicker) < 2:
                self._flicker.append(self._template.difference(frame.image, self._shift).worst)

    def trace_back(self, frames: Sequence[GreyFrame], replaced: Sequence[Tracklet]) -> None:
        """Set the start of a line first read in the last of `frames`, and the end of those whose place it took."""
        shift = np.zeros(2)
        for later, frame in zip(frames[::-1], frames[-2::-1], strict=False):
            if not later.still:
                if (found := self._search(frame, [shift - later.motion, shift])) is None:
                    break
                shift, own = found, self._template.difference(frame.image, found).worst if replaced else 0
                if any(old._anchor_difference(frame, found).worst < own for old in replaced):
                    break
            self.start = frame.start
        for old in replaced:
            old.end = min(old.end, max(self.start, old._views[-1].time + 1e-3))

    def is_settled(self, frame: GreyFrame) -> bool:
        """Whether another reading would tell nothing new."""
        if not self.found or (self._may_go_on and np.hypot(*self._shift) > self.height / 2):
            return False
        if self._template.difference(frame.image, self._shift).worst < _IDENTICAL:
            return True
        likely = [winner for winner in self.ballot.winners if winner.confidence >= LEAST_CONFIDENCE]
        sure = likely and all(winner.confidence >= _SURE and winner.views >= _VIEWS_IF_SURE for winner in likely)
        if not (sure or self._keyframes >= _VIEWS_IF_UNSURE):
            return False
        worst, typical, _ = self._anchor_difference(frame)
        return worst < _CHANGED or worst < min(_UNLIKE, _STANDS_OUT * typical)

    def has_become(self, words: Sequence[PlacedWord], frame: GreyFrame) -> bool:
        """Whether words in its place are another text, and not another reading of this one. The pixels must agree."""
        size, known = frame.image.size, self.words
        old = [word for region, word in known if any(overlap(region, new.region) for new in words)]
        old = old or self.ballot.winners
        before, after = _joined(self.ballot.winners), _joined([Candidate(w.region, {w.reading.text: 1}) for w in words])
        if before == after:
            return False
        part_likeness = max(fuzz.partial_ratio(_joined(each), after) for each in (old, self.ballot.winners))
        if not self.found and part_likeness < 60:
            return True
        regions = [region for region, _ in known] + [word.region for word in words]
        at_edge = not all(_is_whole(region, size) for region in regions) or not all(word.chances for word in old)
        if at_edge and part_likeness >= 80 and self._has_moved():
            return False
        worst, typical, crossed = self._anchor_difference(frame)
        if not _CHANGED < worst < math.inf:
            return False
        sure = min(_mean([word.confidence for word in old]), _mean([word.reading.confidence for word in words]))
        partly_hidden = part_likeness == 100 and not (_NUMBER.search(before) and _NUMBER.search(after))
        read_otherwise = sure > 0.7 and not partly_hidden and _joined(old) != after
        in_part = not crossed and worst > (_STANDS_OUT if read_otherwise else _STANDS_ALONE) * typical
        suddenly = read_otherwise and not crossed and self._differs_suddenly(words, frame)
        return in_part or suddenly or (worst > _UNLIKE and sure > 0.8 and part_likeness <= 50)

    def observe(self, words: Sequence[PlacedWord], frame: GreyFrame) -> None:
        """Take a keyframe's words. Without any, it counts against the line if that is in view."""
        if not words:
            if self.found:
                pose, self._keyframes = self.pose, self._keyframes + 1
                self.ballot.add([], lambda region: _is_whole(pose(region), frame.image.size))
            return
        repeats = self.found and self._template.difference(frame.image, self._shift).worst < _IDENTICAL
        if repeats and {word.reading.text for word in words} <= {winner.text for winner in self.ballot.winners}:
            return
        self._pose = self.pose.then(_correction(self.words, words))
        self._vote(words, frame)

    def move_to(self, words: Sequence[PlacedWord]) -> None:
        """It was lost, and the same words have been read elsewhere."""
        jump = _centre([word.region for word in words]) - _centre([region for region, _ in self.words])
        self._shift, self._velocity = self._shift + jump, np.zeros(2)

    def absorb(self, other: Tracklet) -> None:
        """The two have turned out to be one line."""
        across = other.pose.then(self.pose.inverse)
        self.ballot.merge(replace(each, region=across(each.region)) for each in other.ballot.candidates)
        self._views = [view._replace(pose=across.inverse.then(view.pose)) for view in other._views] + self._views
        self.start = min(self.start, other.start)

    def tracks(self) -> Iterator[Track]:
        """Its result: one line, or several if its words lie apart, or none if they are too doubtful."""
        for line in self.lines():
            polygon, seconds = self.clearest(line)
            chance = min(logistic(line_features(line), LINE_WEIGHTS), *(word.confidence for word in line))
            start, end, clearest = (round(time, 3) for time in (self.start, self.end, seconds))
            yield Track(" ".join(word.text for word in line), as_confidence(chance), start, end, polygon, clearest)

    def clearest(self, line: Sequence[Candidate]) -> tuple[Polygon, float]:
        """The outline of some words in the keyframe that showed them best, and its time."""
        view = max(self._views, key=lambda view: sum(view.merits.get(word.text.casefold(), 0) for word in line))
        outline = view.pose(TextRegion.joining([word.region for word in line])).outline
        return polygon_of(outline.clip(0, view.size)), view.time

    def lines(self) -> Iterator[list[Candidate]]:
        winners = self.ballot.winners
        alone = [[number] for number in range(len(winners))]
        for numbers in alone if self._whole_texts else arrange([winner.region for winner in winners]):
            if likely := [at for at, n in enumerate(numbers) if _is_likely(winners[n])]:
                yield [winners[n] for n in numbers[likely[0] : likely[-1] + 1]]

    def _vote(self, words: Sequence[PlacedWord], frame: GreyFrame) -> None:
        pose, size, first = self._pose, frame.image.size, not self._views
        own = [PlacedWord(pose.inverse(word.region), word.reading) for word in words]
        self.ballot.add(own, lambda region: _is_whole(pose(region), size))
        merits = {word.reading.text.casefold(): word.merit * word.region.height**0.1 for word in words}
        earlier = sorted(self._views, key=lambda view: -sum(view.merits.values()))[:_MOST_VIEWS_KEPT]
        self._views = [*earlier, _View(frame.start, pose, size, merits)]
        self._shift, self._keyframes, self.found, self.end = np.zeros(2), self._keyframes + 1, True, frame.end
        regions = [word.region for word in words] + [r for r, _ in self.words if _is_whole(r, size)]
        self.height, self._flicker = _height(words), []
        self._may_go_on = not all(_is_whole(word.region.grown(0, 1), size) for word in words)
        """Past the frame's edge."""
        self._template = Template(frame.image, np.vstack([region.outline for region in regions]), self.height)
        if first or merits.keys() <= {winner.text.casefold() for winner in self.ballot.winners}:
            self._anchor, self._anchor_pose = self._template, pose
            """The last template that was read as the winning words."""

    def _differs_suddenly(self, words: Sequence[PlacedWord], frame: GreyFrame) -> bool:
        """Far more than its frames do from one another, though it has come no nearer."""
        flicker = min(self._flicker, default=math.inf)
        same_size = 0.85 < _height(words) / self.height < 1.15
        return same_size and self._template.difference(frame.image, self._shift).worst > max(
            _UNLIKE, _STANDS_ALONE * flicker
        )

    def _has_moved(self) -> bool:
        return bool(np.hypot(*self._anchor_shift()) > self.height / 8)

    def _anchor_shift(self) -> Points:
        regions = [winner.region for winner in self.ballot.winners]
        now, then = (_centre([pose(region) for region in regions]) for pose in (self.pose, self._anchor_pose))
        return np.asarray(now - then)

    def _search(self, frame: GreyFrame, guesses: list[Points]) -> Points | None:
        near, best = max(_NEAR * self.height, 6), (guesses[0], 0.0)
        for guess in guesses if math.dist(*guesses) > near else guesses[:1]:
            best = max(best, self._template.locate(frame.image, guess, near), key=lambda each: each[1])
            if best[1] >= _FOUND_FAR:
                return best[0]
        shift, score = self._template.locate(frame.image, guesses[0], _FAR * self.height)
        if score >= max(_FOUND_FAR, best[1] + 0.25):
            return shift
        return best[0] if best[1] >= _FOUND else None

    def _anchor_difference(self, frame: GreyFrame, further: Points | None = None) -> Difference:
        guess = self._anchor_shift() + (0 if further is None else further)
        shift, _ = self._anchor.locate(frame.image, guess, self.height / 3)
        return self._anchor.difference(frame.image, shift)


def _is_likely(word: Candidate) -> bool:
    return word.confidence >= LEAST_CONFIDENCE


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _height(words: Sequence[PlacedWord]) -> float:
    return _mean([min(word.region.height, 2 * word.region.length) for word in words])


def _centre(regions: Sequence[TextRegion]) -> Points:
    return np.vstack([region.outline for region in regions]).mean(0)


def _is_whole(region: TextRegion, size: tuple[int, int]) -> bool:
    left, top, right, bottom = region.bounds
    return min(left, size[0] - right) > 0.5 * region.height and min(top, size[1] - bottom) > 0


def _joined(words: Sequence[Candidate]) -> str:
    """In order along the line, without spaces or letter case."""
    way = words[0].region.way
    return "".join(word.text for word in sorted(words, key=lambda word: word.region.top[0] @ way)).casefold()


def _correction(expected: Sequence[tuple[TextRegion, Candidate]], words: Sequence[PlacedWord]) -> Pose:
    """The least-squares pose from where words were expected to where they were read, held back where they are few."""
    pairs = [
        [end @ [1, 1j] for region in (old, new) for end in (region.end(0)[0], region.end(-1)[0])]
        for old, word in expected
        for new, reading in words
        if len(word.text) == len(reading.text)
        and fuzz.ratio(word.text.casefold(), reading.text.casefold()) >= 60
        and old.way @ new.way > 0.8
        and overlap(old, new)
    ]
    if not pairs:
        return Pose()
    before, after = np.array(pairs)[:, :2].ravel(), np.array(pairs)[:, 2:].ravel()
    spread, stiffness = before - before.mean(), words[0].region.height ** 2
    scale = (np.vdot(spread, after - after.mean()) + stiffness) / (np.vdot(spread, spread).real + stiffness)
    return Pose(complex(scale), complex(after.mean() - scale * before.mean()))
