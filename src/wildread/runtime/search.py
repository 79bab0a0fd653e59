"""From looks to ranked texts, with more effort where the model is less sure."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wildread.imaging.band import Band, ribs_of, straighten
from wildread.imaging.prepare import Layout
from wildread.runtime.looks import Look, Viewer
from wildread.text.ctc import beam_search, log_likelihoods
from wildread.text.prior import WordPrior

_LEVEL = ribs_of(0, 0.14, 1, 0.86)
"""The band to assume where the network gives none."""


@dataclass(frozen=True)
class Effort:
    """Chosen on the validation sets."""

    sure: float = 0.7
    """A first reading at least this likely, by both heads, is taken as it is."""
    settled: tuple[float, ...] = (0.6, 0.4)
    """A search whose best text has less than these shares gets a second view, and then a third."""
    hopeless: float = -math.inf
    """A first reading under this log-probability a character is given up."""
    sides: float = 0.08
    ends: float = 0.16
    """The margins of a later view, in heights."""
    beam: int = 8
    floor: float = 1e-2
    head_weight: float = 0.4
    head_floor: float = -10
    """One miscounted slot throws all later ones off, so the paper's head can object only this much."""


class Candidate(NamedTuple):
    score: float
    """`fit`, and as much of `bonus` as the image leaves in doubt."""
    fit: float
    """The log-probability of the text, averaged over the heads and the looks."""
    bonus: float
    text: str
    """Without letter case."""


class Verdict(NamedTuple):
    ranked: list[Candidate]
    looks: list[Look]
    searched: bool

    @property
    def clearest(self) -> Look:
        """The look to take letter case and places from."""
        return max(self.looks, key=lambda look: (bool(look.spelt), look.decidedness))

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
        first = verdict.ranked[0]
        if verdict.share >= self.effort.sure or first.fit < self.effort.hopeless * max(len(first.text), 3):
            return verdict
        verdict = Verdict(self.rank([look], [first.text, "", *self._propose(look)]), [look], searched=True)
        for settled in self.effort.settled:
            if verdict.share >= settled or look.slots is None:  # a joined line has no one view
                break
            looks = [*verdict.looks, self._look_again(verdict.looks)]
            texts = [*(candidate.text for candidate in verdict.ranked[: self.effort.beam]), *self._propose(looks[-1])]
            verdict = Verdict(self.rank(looks, texts), looks, searched=True)
        return verdict

    def _look_again(self, looks: list[Look]) -> Look:
        """Along the band that the last look saw, straightened. Every other look is at the negative."""
        last = looks[-1]
        ribs = _LEVEL if last.band is None or looks[0].layout.argmax() == Layout.STACKED else last.band
        ribs = last.patch.traced_back(ribs) if isinstance(last.patch, Band) else ribs
        band = straighten(looks[0].patch, ribs, self.effort.sides, self.effort.ends)
        return self.viewer.look(replace(band, pixels=255 - band.pixels) if len(looks) % 2 else band)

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
        fits = np.minimum(fits / len(looks), 0)
        doubt = 1 - math.exp(fits.max())  # so that the prior can't correct what is plainly written
        bonuses = [self.prior.bonus(text) if self.prior else 0.0 for text in distinct]
        candidates = (
            Candidate(fit + doubt * bonus, fit, bonus, text)
            for fit, bonus, text in zip(fits.tolist(), bonuses, distinct, strict=True)
        )
        return sorted(candidates, reverse=True)


def tidy(text: str) -> str:
    return " ".join(text.split())
