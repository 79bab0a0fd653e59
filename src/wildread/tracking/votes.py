"""Weigh the readings of one line's words together. All regions are in the coordinates of the line's track."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord
from wildread.logistic import log_odds, logistic
from wildread.results import Alternative
from wildread.spotting.levels import overlap

WEIGHTS = {"base": 0.57, "best": 0.39, "rivals": -1.61, "views": 1.15, "short": -2.15}
LINE_WEIGHTS = {"base": -1.11, "words": 1.22}
"""Of `Candidate.features` and of `line_features`. `benchmarks/video.py --fit` gives both."""
_MOST_VIEWS = 4
"""The frames of a video share their faults, so more of them make a word no surer."""
_CUT_OFF = 0.3
"""What a word counts for at the frame's edge, where it may be a part of one."""
_MOST_RIVALS = 8


@dataclass(eq=False)
class Candidate:
    """One text for one place, letter case aside."""

    region: TextRegion
    spellings: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """The votes for each. A reading's vote is the square of its confidence, so one clear frame beats several poor."""
    best: float = 0
    views: int = 0
    """How many keyframes gave it as their answer, of the `chances` that had its place in view."""
    chances: int = 0
    rivals: float = 0
    """The votes of the strongest other text for its place."""

    @property
    def text(self) -> str:
        return max(self.spellings, key=self.spellings.__getitem__)

    @property
    def votes(self) -> float:
        return sum(self.spellings.values())

    @property
    def features(self) -> dict[str, float]:
        return {
            "base": 1,
            "best": log_odds(self.best),
            "rivals": self.rivals / (self.rivals + self.votes + 1e-9),
            "views": math.log(min(max(self.views, 1), _MOST_VIEWS)),
            "short": len(self.text) < 3,
        }

    @property
    def is_lone(self) -> bool:
        """One reading, neither repeated nor contradicted, is as sure as it was in its frame."""
        return self.chances <= 1 and self.views == 1

    @property
    def confidence(self) -> float:
        """At most what its views would give if they were independent, and all as sure as the best."""
        bound = 1 - (1 - self.best) ** min(max(self.views, 1), _MOST_VIEWS)
        return self.best if self.is_lone else min(logistic(self.features, WEIGHTS), bound)


def line_features(words: Sequence[Candidate]) -> dict[str, float]:
    """A line is also wrong if it lacks a word, or has a part of one, which its words can't tell."""
    return {"base": 1, "words": log_odds(math.prod(word.confidence for word in words))}


class Ballot:
    def __init__(self) -> None:
        self.candidates: list[Candidate] = []
        self.winners: list[Candidate] = []
        """The strongest that don't overlap."""

    def add(self, words: Sequence[PlacedWord], is_whole: Callable[[TextRegion], bool]) -> None:
        """One keyframe's words, which may be none. `is_whole` says whether a place was clear of the frame's edge."""
        for candidate in self.candidates:
            candidate.chances += is_whole(candidate.region)
        for region, reading in words:
            whole = is_whole(region)
            for number, answer in enumerate([Alternative(reading.text, reading.confidence), *reading.alternatives]):
                candidate = self._candidate(answer.text, region, whole)
                chance = answer.confidence * (1 if whole else 0.8)
                if chance > candidate.best:
                    candidate.best, candidate.region = chance, region
                candidate.spellings[answer.text] += answer.confidence**2 * (1 if whole else _CUT_OFF**2)
                candidate.views += not number
        self._count()

    def merge(self, candidates: Iterable[Candidate]) -> None:
        for other in candidates:
            own = self._candidate(other.text, other.region, False)
            own.best, own.views = max(own.best, other.best), own.views + other.views
            own.chances = max(own.chances, other.chances)
            for text, votes in other.spellings.items():
                own.spellings[text] += votes
        self._count()

    def _candidate(self, text: str, region: TextRegion, whole: bool) -> Candidate:
        for candidate in self.candidates:
            if candidate.text.casefold() == text.casefold() and overlap(candidate.region, region):
                return candidate
        chances = max((each.chances for each in self.winners if overlap(each.region, region)), default=int(whole))
        self.candidates.append(Candidate(region, defaultdict(float, {text: 0}), chances=chances))
        return self.candidates[-1]

    def _count(self) -> None:
        """Only a place's strongest few are kept, so a track's memory doesn't grow with its age."""
        places: dict[Candidate, list[Candidate]] = {}
        for candidate in sorted(self.candidates, key=lambda each: -each.votes * len(each.text) ** 0.25):
            beaten_by = [winner for winner in places if overlap(winner.region, candidate.region)]
            if beaten_by:
                places[beaten_by[0]].append(candidate)
            else:
                places[candidate], candidate.rivals = [], 0
            for winner in beaten_by:
                winner.rivals = max(winner.rivals, candidate.votes)
        self.winners = list(places)
        self.candidates = [each for winner, rest in places.items() for each in (winner, *rest[:_MOST_RIVALS])]
