"""Give each keyframe's lines to the tracklets that they belong to, and start and end tracklets."""

import math
from collections import deque
from collections.abc import Sequence

from rapidfuzz import fuzz

from wildread.imaging.neighbours import Neighbours
from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord
from wildread.tracking.keyframes import GreyFrame
from wildread.tracking.tracklet import Tracklet
from wildread.tracking.votes import overlap

PATIENCE_SECONDS = 1.0
"""A line that is hidden for less goes on as the same track."""
_RECENT_FRAMES = 12
_MOST_UNEQUAL = 1.8
"""The heights of two readings of one word."""
_MOST_WORDS = 100
"""A news ticker is a line without end, and is given in parts."""
_SURE_OF_CHANGE = 0.5


class Tracker:
    def __init__(self, whole_texts: bool = False) -> None:
        """`whole_texts`, such as a constraint's matches, are never joined into longer lines."""
        self._whole_texts = whole_texts
        self.live: list[Tracklet] = []
        self._ended: list[Tracklet] = []
        self._recent: deque[GreyFrame] = deque(maxlen=_RECENT_FRAMES)

    def follow(self, frame: GreyFrame) -> None:
        self._recent.append(frame)
        for tracklet in self.live:
            tracklet.follow(frame)
        gone = [each for each in self.live if frame.start - each.end > PATIENCE_SECONDS]
        self._end(gone + [each for each in self.live if len(each.ballot.winners) > _MOST_WORDS])

    def settled(self) -> list[Tracklet]:
        """Those that need not be read in the current frame."""
        return [tracklet for tracklet in self.live if tracklet.is_settled(self._recent[-1])]

    def observe(self, lines: Sequence[list[PlacedWord]], skipped: Sequence[Tracklet]) -> None:
        """Take the lines that were read in the current frame. Nothing was read where `skipped` are."""
        frame, words_of = self._recent[-1], {tracklet: list[PlacedWord]() for tracklet in self.live}
        places = self._in_their_places(lines)
        for line, tracklets in zip(lines, places, strict=True):
            for tracklet in tracklets:
                words_of[tracklet] += line
        changed = {each for each, words in words_of.items() if words and each.has_become(words, frame)}
        lost = [each for each, words in words_of.items() if not words and not each.found]
        seen: dict[Tracklet, list[PlacedWord]] = {}
        merged_into: dict[Tracklet, Tracklet] = {}
        for line, tracklets in zip(lines, places, strict=True):
            same = dict.fromkeys(_root(each, merged_into) for each in tracklets if each not in changed)
            if same := list(same) or self._found_again(line, lost):  # type: ignore[assignment]
                oldest, *others = sorted(same, key=lambda each: each.start)
                seen.setdefault(oldest, []).extend(line)
                for other in others:
                    oldest.absorb(other)
                    seen[oldest] += seen.pop(other, [])
                    merged_into[other] = oldest
                    self.live.remove(other)
            else:
                self._start(line, tracklets)
        for tracklet in self.live:
            if tracklet in seen or (tracklet in words_of and tracklet not in skipped and tracklet not in changed):
                tracklet.observe(seen.get(tracklet, []), frame)
        self._end([each for each in self.live if each in changed and (each.found or _is_sure(words_of[each]))])

    def take_ended(self, everything: bool = False) -> list[Tracklet]:
        self._end(self.live if everything else [])
        ended, self._ended = self._ended, []
        return ended

    def _in_their_places(self, lines: Sequence[list[PlacedWord]]) -> list[list[Tracklet]]:
        """For each line, the tracklets that have a word where it has one."""
        known = [(region, word.text, each) for each in self.live for region, word in each.words] if lines else []
        near = Neighbours([region for region, _, _ in known]).near
        return [
            list({known[n][2]: 0 for word in line for n in near(word.region.bounds) if _agree(word, *known[n][:2])})
            for line in lines
        ]

    def _found_again(self, line: list[PlacedWord], lost: list[Tracklet]) -> list[Tracklet]:
        """The nearest lost tracklet with the same words. It moved too fast or changed too much to be followed."""
        texts = sorted(word.reading.text.casefold() for word in line)
        same = [each for each in lost if sorted(word.text.casefold() for word in each.ballot.winners) == texts]
        if not same:
            return []
        nearest = min(same, key=lambda each: math.dist(each.words[0][0].top[0], line[0].region.top[0]))
        lost.remove(nearest)
        nearest.move_to(line)
        return [nearest]

    def _start(self, line: list[PlacedWord], replaced: list[Tracklet]) -> None:
        tracklet = Tracklet(line, self._recent[-1], self._whole_texts)
        tracklet.trace_back(list(self._recent), replaced)
        self.live.append(tracklet)

    def _end(self, tracklets: list[Tracklet]) -> None:
        if tracklets:
            self._ended += [each for each in self.live if each in tracklets]
            self.live = [each for each in self.live if each not in tracklets]


def _root(tracklet: Tracklet, merged_into: dict[Tracklet, Tracklet]) -> Tracklet:
    while tracklet in merged_into:
        tracklet = merged_into[tracklet]
    return tracklet


def _agree(word: PlacedWord, region: TextRegion, text: str) -> bool:
    alike = 1 / _MOST_UNEQUAL < word.region.height / region.height < _MOST_UNEQUAL
    return (alike or fuzz.ratio(word.reading.text, text) >= 60) and overlap(word.region, region)


def _is_sure(words: list[PlacedWord]) -> bool:
    return max(word.reading.confidence for word in words) >= _SURE_OF_CHANGE
