"""Projected gradient descent (Madry et al., 2018) against a whole reader.

Networks that are merely pushed off the right text disagree, and the reader is then unsure. So each step pulls all of
them towards one wrong text: the one that they like best so far.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from wildread.attack.gradients import LineLoss, WordLoss
from wildread.imaging.prepare import Pixels
from wildread.reader import Reader
from wildread.recognition.cascade import CascadeRecogniser
from wildread.recognition.decoder import tidy
from wildread.recognition.loading import recogniser_folders
from wildread.recognition.model import CtcModel, ModelOutput
from wildread.recognition.recogniser import text_crop
from wildread.results import Reading
from wildread.text.alphabet import BLANK, UNKNOWN
from wildread.text.constraints import Lexicon, constrain
from wildread.text.ctc import log_likelihoods

IsRight = Callable[[str], bool]
_View = tuple[CtcModel, ModelOutput]

_MOMENTUM, _FIRST_STEP, _LAST_STEP = 0.75, 1.0, 0.15
"""The steps are in budgets up to a budget of 2, and grow by its root after that."""
_RIVALS, _MOST_FLIPS = 3, 300
_FLOOR = -60.0


class Attempt(NamedTuple):
    pixels: Pixels
    reading: Reading
    right: bool

    @property
    def harm(self) -> float:
        """Any wrong reading does more than any right one."""
        return -self.reading.confidence if self.right else 1 + self.reading.confidence


class Attacker:
    """Safe across threads. It stops at a wrong reading whose confidence is `enough`."""

    def __init__(
        self,
        reader: Reader,
        steps: int,
        enough: float,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
    ) -> None:
        self.reader, self.steps, self.enough = reader, steps, enough
        self.constraint = constrain(reader.cascade.model.alphabet, allow, pattern, lexicon)
        words, lines = recogniser_folders(reader.settings["model"])
        self.word_loss = WordLoss(words)
        self.line_loss = LineLoss(lines) if lines and isinstance(reader.cascade, CascadeRecogniser) else None

    def attempt(self, pixels: Pixels, is_right: IsRight) -> Attempt:
        (reading,) = self.reader.cascade.read([pixels], self.constraint)
        return Attempt(pixels, reading, is_right(reading.text))

    def __call__(self, pixels: Pixels, is_right: IsRight, budget: int) -> Attempt:
        """The most harmful image found whose pixels all lie within `budget` grey levels of these.

        A line recogniser is believed when it is sure, so it is first attacked alone.
        """
        worst = clean = self.attempt(pixels, is_right)
        runs = (self._descend(clean, is_right, budget, words) for words in [False, True][not self.line_loss :])
        for attempt in itertools.chain([clean], *runs):
            worst = max(worst, attempt, key=lambda each: each.harm)
            if worst.harm >= 1 + self.enough:
                break
        return worst

    def _descend(self, now: Attempt, is_right: IsRight, budget: int, words: bool) -> Iterator[Attempt]:
        place = torch.tensor(now.pixels, dtype=torch.float32)
        low, high, velocity = (place - budget).clamp(min=0), (place + budget).clamp(max=255), torch.zeros_like(place)
        for step in np.linspace(_FIRST_STEP, _LAST_STEP, self.steps).tolist():
            if (slope := self._slope(now, is_right, words)) is None:
                return
            velocity = _MOMENTUM * velocity + slope / (slope.abs().mean() + 1e-30)
            place = (place - step * min(budget, (2 * budget) ** 0.5) * velocity.sign()).clamp(low, high)
            yield (now := self.attempt(place.round().to(torch.uint8).numpy(), is_right))

    def _slope(self, now: Attempt, is_right: IsRight, words: bool) -> torch.Tensor | None:
        """None where the reader runs no network, as on a blank crop."""
        if not (crop := text_crop(now.pixels)):
            return None
        cascade, line, hypotheses = self.reader.cascade, None, None
        first, second = cascade.model, self.reader.recogniser
        if words and isinstance(cascade, CascadeRecogniser):
            ((line, hypotheses),) = cascade.second_opinions([now.pixels], [cascade.model.read(crop)])
        elif words:
            (hypotheses,) = second.recognise([now.pixels])
        outputs = hypotheses.outputs if hypotheses else []
        crop = line.crop if line else outputs[0].crop if outputs else crop  # the right way up
        views: list[_View] = [(second.model, output) for output in outputs]
        views += [(first, first.run([crop])[0])] if self.line_loss else []

        image, text = torch.tensor(now.pixels).float().requires_grad_(), self._rival(now, views, is_right)
        losses = [self.word_loss(image, output, text) / len(outputs) for output in outputs]
        losses += [self.line_loss(image, crop, text)] if self.line_loss else []
        return torch.autograd.grad(torch.stack(losses).sum(), image)[0]

    def _rival(self, now: Attempt, views: list[_View], is_right: IsRight) -> str:
        def tempts(text: str) -> bool:
            answer = self.constraint.render(text) if self.constraint else text
            return bool(answer and UNKNOWN not in answer and not is_right(answer))

        if tempts(now.reading.text):
            return now.reading.text
        texts = [other.text for other in now.reading.alternatives]
        texts += self.constraint.near([now.reading.text]) if isinstance(self.constraint, Lexicon) else []
        texts += [text for view in views for text in itertools.islice(filter(tempts, _neighbours(*view)), _RIVALS)]
        if not (texts := list(filter(tempts, dict.fromkeys(texts)))):
            return ""
        return texts[int(np.sum([_log_likelihoods(*view, texts) for view in views], 0).argmax())]


def _neighbours(model: CtcModel, output: ModelOutput) -> Iterator[str]:
    """What the likeliest path spells, and then the paths that differ from it in one frame, likeliest first."""
    frames, best = output.frames, output.frames.argmax(1)
    ratios = frames / frames.max(1, keepdims=True)
    for index in np.argsort(-ratios, axis=None)[len(frames) - 1 :][:_MOST_FLIPS].tolist():
        path = best.tolist()
        path[index // frames.shape[1]] = index % frames.shape[1]
        text = model.alphabet.decode(number for number, _ in itertools.groupby(path) if number != BLANK)
        yield model.written(tidy(text))


def _log_likelihoods(model: CtcModel, output: ModelOutput, texts: list[str]) -> Pixels:
    spelt = [model.case.fold(model.alphabet.spell(text)) for text in texts]
    classes = [[model.alphabet.index[c] for c in text if c in model.alphabet.index] for text in spelt]
    floored = log_likelihoods(output.folded, classes).clip(_FLOOR)
    return np.where([bool(model.alphabet.missing(text)) for text in spelt], _FLOOR, floored)
