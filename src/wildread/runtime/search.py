"""From looks to ranked texts, with more effort where the model is less sure."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from wildread.imaging.prepare import Pixels
from wildread.runtime.looks import Look, Viewer
from wildread.text.ctc import beam_search, log_likelihoods
from wildread.text.prior import WordPrior


def _padded(crop: Pixels, across: float, down: float) -> Pixels:
    """With a margin of the border's usual colour. A smeared border would look like a stroke."""
    x, y = round(across * len(crop)), round(down * len(crop))
    border = np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]])
    fill = np.partition(border, len(border) // 2, axis=0)[len(border) // 2].tolist()
    return cv2.copyMakeBorder(crop, y, y, x, x, cv2.BORDER_CONSTANT, value=fill)


VIEWS: tuple[Callable[[Pixels], Pixels], ...] = (lambda crop: 255 - _padded(crop, 0.12, 0.06),)


@dataclass(frozen=True)
class Effort:
    sure: float = 0.9
    """A first reading at least this likely, by both heads, is taken as it is."""
    settled: float = 0.8
    """A search whose best text has less than this share gets another view."""
    views: Sequence[Callable[[Pixels], Pixels]] = VIEWS
    beam: int = 10
    floor: float = 2e-3
    head_weight: float = 0.33
    head_floor: float = -12


class Candidate(NamedTuple):
    score: float
    """`fit` and the prior's bonus."""
    fit: float
    """The log-probability of the text, averaged over the heads and the looks."""
    text: str
    """Without letter case."""


class Verdict(NamedTuple):
    ranked: list[Candidate]
    looks: list[Look]
    searched: bool

    @property
    def share(self) -> float:
        """The best text's part of the weight of all texts."""
        best = self.ranked[0]
        if not self.searched:
            return math.exp(best.fit)
        return 1 / sum(math.exp(candidate.score - best.score) for candidate in self.ranked)


class Search:
    def __init__(self, viewer: Viewer, prior: WordPrior | None, effort: Effort) -> None:
        self.viewer, self.prior, self.effort = viewer, prior, effort

    def first_reading(self, look: Look) -> Verdict:
        greedy = self.viewer.alphabet.decode(look.spelt)
        return Verdict(self.rank([look], [greedy]), [look], searched=False)

    def __call__(self, look: Look) -> Verdict:
        verdict = self.first_reading(look)
        if verdict.share >= self.effort.sure:
            return verdict
        verdict = Verdict(self.rank([look], [verdict.ranked[0].text, *self._propose(look)]), [look], searched=True)
        for view in self.effort.views if look.slots is not None else ():
            if verdict.share >= self.effort.settled:
                break
            looks = [*verdict.looks, self.viewer.look(look.patch, view(look.patch.pixels))]
            texts = [*(candidate.text for candidate in verdict.ranked), *self._propose(looks[-1])]
            verdict = Verdict(self.rank(looks, texts), looks, searched=True)
        return verdict

    def _propose(self, look: Look) -> list[str]:
        viewer, effort = self.viewer, self.effort
        texts = beam_search(look.folded, viewer.alphabet, effort.beam, effort.floor, self.prior)
        if (own := viewer.head_reading(look)) is not None:
            texts.append(viewer.case.fold(own))
        return texts

    def rank(self, looks: list[Look], texts: Iterable[str]) -> list[Candidate]:
        """Score case-folded texts, and put the best first."""
        distinct, weight = list(dict.fromkeys(map(tidy, texts))), self.effort.head_weight
        classes = [self.viewer.alphabet.encode(text) for text in distinct]
        fits = np.zeros(len(distinct))
        for look in looks:
            ctc, head = log_likelihoods(look.folded, classes), self.viewer.head_scores(look, distinct)
            fits += ctc if head is None else (1 - weight) * ctc + weight * np.maximum(head, self.effort.head_floor)
        candidates = (
            Candidate(fit + (self.prior.bonus(text) if self.prior else 0), min(fit, 0), text)
            for fit, text in zip((fits / len(looks)).tolist(), distinct, strict=True)
        )
        return sorted(candidates, reverse=True)


def tidy(text: str) -> str:
    return " ".join(text.split())
