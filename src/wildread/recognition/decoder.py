"""From a network's outputs to ranked texts, with more effort where the model is less sure."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Orientation
from wildread.imaging.rectify import box_fiducials, rectify
from wildread.recognition.model import CtcModel, ModelOutput
from wildread.text.ctc import beam_search, log_likelihoods
from wildread.text.prior import WordPrior

_LEVEL = box_fiducials(0, 0.14, 1, 0.86)
"""The band to assume where the network gives none."""


@dataclass(frozen=True)
class DecoderConfig:
    """Export fits those in `FITTED_STEPS` to a model. The defaults suit the shipped ones."""

    sure: float = 0.7
    """A first reading at least this likely, by both heads, is taken as it is."""
    settled: tuple[float, ...] = (0.6, 0.4)
    """A search whose best text has less than these posteriors gets a second view, and then a third."""
    overconfidence: float = 0
    """Taken off the posterior of a text that is like the few labels that the network was tuned on."""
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


FITTED_STEPS = {"sure": 0.08, "head_weight": 0.1, "head_floor": 3.0, "sides": 0.04, "ends": 0.06}
"""How far export moves each setting at a time."""


class Hypothesis(NamedTuple):
    score: float
    """`log_prob`, and as much of `lm_score` as the image leaves in doubt."""
    log_prob: float
    """The log-probability of the text, averaged over the heads and the views."""
    lm_score: float
    text: str
    """Without letter case."""


class Hypotheses(NamedTuple):
    ranked: list[Hypothesis]
    outputs: list[ModelOutput]
    searched: bool
    angle: int = 0
    """How far the text is turned counter-clockwise in its image."""

    @property
    def clearest(self) -> ModelOutput:
        """The view to take letter case and places from."""
        if len(self.outputs) == 1:
            return self.outputs[0]
        return max(self.outputs, key=lambda output: (bool(output.spelt), output.decidedness))

    @property
    def posterior(self) -> float:
        """The best text's part of the weight of all texts."""
        best = self.ranked[0]
        if not self.searched:
            return math.exp(best.log_prob)
        return 1 / sum(math.exp(hypothesis.score - best.score) for hypothesis in self.ranked)


class Decoder:
    def __init__(self, model: CtcModel, prior: WordPrior | None, config: DecoderConfig) -> None:
        self.model, self.prior, self.config = model, prior, config

    def first_reading(self, output: ModelOutput) -> Hypotheses:
        greedy = self.model.alphabet.decode(output.spelt)
        return Hypotheses(self.rank([output], [greedy]), [output], searched=False)

    def __call__(self, outputs: Sequence[ModelOutput]) -> list[Hypotheses]:
        """Search each output. Those that stay unsure get another view, in a round for each of `settled`."""
        results = [self._search(output) for output in outputs]
        unsure = [n for n, each in enumerate(results) if each.searched and outputs[n].slots is not None]  # not stitched
        for settled in self.config.settled:
            unsure = [n for n in unsure if self._certainty(results[n]) < settled]
            views = self.model.run([self.next_view(results[n].outputs) for n in unsure])
            for n, view in zip(unsure, views, strict=True):
                texts = [hypothesis.text for hypothesis in results[n].ranked[: self.config.beam]] + self._propose(view)
                all_views = [*results[n].outputs, view]
                results[n] = Hypotheses(self.rank(all_views, texts), all_views, searched=True)
        return results

    def _certainty(self, hypotheses: Hypotheses) -> float:
        like_labels = self.prior and any(self.prior.resembles_labels(each.text) for each in hypotheses.ranked[:3])
        return hypotheses.posterior - self.config.overconfidence * bool(like_labels)

    def _search(self, output: ModelOutput) -> Hypotheses:
        hypotheses = self.first_reading(output)
        first = hypotheses.ranked[0]
        hopeless = first.log_prob < self.config.hopeless * max(len(first.text), 3)
        if hopeless or self._certainty(hypotheses) >= self.config.sure:
            return hypotheses
        return Hypotheses(self.rank([output], [first.text, "", *self._propose(output)]), [output], searched=True)

    def next_view(self, outputs: list[ModelOutput]) -> Crop:
        """Rectified along the band of the last view. Every other view is a negative."""
        last = outputs[-1]
        fiducials = _LEVEL if last.band is None or outputs[0].orientation.argmax() == Orientation.STACKED else last.band
        if last.crop.source:
            fiducials = last.crop.region.place(fiducials).reshape(fiducials.shape)
        view = rectify(outputs[0].crop, fiducials, self.config.sides, self.config.ends)
        return replace(view, pixels=255 - view.pixels) if len(outputs) % 2 else view

    def _propose(self, output: ModelOutput) -> list[str]:
        model, config = self.model, self.config
        texts = beam_search(output.folded, model.alphabet, config.beam, config.floor, self.prior)
        if (own := model.head_reading(output)) is not None:
            texts.append(model.case.fold(own))
        return texts

    def rank(self, outputs: list[ModelOutput], texts: Iterable[str]) -> list[Hypothesis]:
        """Score case-folded texts, and put the best first."""
        distinct, weight = list(dict.fromkeys(map(tidy, texts))), self.config.head_weight
        classes = [self.model.alphabet.encode(text) for text in distinct]
        log_probs = np.zeros(len(distinct))
        for output in outputs:
            ctc, head = log_likelihoods(output.folded, classes), self.model.head_scores(output, distinct)
            log_probs += ctc if head is None else (1 - weight) * ctc + weight * np.maximum(head, self.config.head_floor)
        log_probs = np.minimum(log_probs / len(outputs), 0)
        doubt = 1 - math.exp(log_probs.max())  # so that the prior can't correct what is plainly written
        lm_scores = [self.prior.lm_score(text) if self.prior else 0.0 for text in distinct]
        scored = (
            Hypothesis(log_prob + doubt * lm_score, log_prob, lm_score, text)
            for log_prob, lm_score, text in zip(log_probs.tolist(), lm_scores, distinct, strict=True)
        )
        return sorted(scored, reverse=True)


def tidy(text: str) -> str:
    return " ".join(text.split())
