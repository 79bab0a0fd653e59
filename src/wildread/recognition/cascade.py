"""Cheap first: the line recogniser reads every crop, and the paper's network those that it leaves in doubt."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Orientation, Pixels
from wildread.logistic import as_confidence
from wildread.parallel import in_turn
from wildread.recognition import weighing
from wildread.recognition.answers import constrained_answers
from wildread.recognition.decoder import Decoder, Hypotheses
from wildread.recognition.line_model import LineOutput
from wildread.recognition.line_recogniser import LineRecogniser, legibility, sure_words
from wildread.recognition.line_words import LineWord, chars_of, word_inks
from wildread.recognition.model import ModelOutput
from wildread.recognition.recogniser import TextRecogniser, outline_of, reading_of, text_crop
from wildread.recognition.weighing import Candidates, SecondOpinion
from wildread.results import Alternative, Reading
from wildread.results.reading import revised
from wildread.text.alphabet import UNKNOWN
from wildread.text.constraints import Constraint

_NARROWEST, _LONG, _MANY_WORDS = 0.5, 7, 3
"""A crop under the first width, in heights, is no upright line. One past the second, or of many words, is a line."""
_LEGIBLE_LINE, _LEGIBLE_CROP, _LEGIBLE_UPRIGHT, _PLAIN_TO_SEE = 0.7, 0.6, 0.85, 0.9


class CascadeRecogniser:
    """Reads as a `TextRecogniser` does."""

    def __init__(self, lines: LineRecogniser, words: TextRecogniser) -> None:
        self.lines, self.words, self.rotate, self.model = lines, words, words.rotate, lines.model
        self._decoder = Decoder(lines.model, lines.priors.words, replace(words.decoder.config, settled=()))

    def expects(self, text: str) -> bool:
        return self.words.expects(text)

    def for_detections(self) -> CascadeRecogniser:
        return CascadeRecogniser(self.lines, self.words.for_detections())

    @in_turn()
    def read(self, images: Sequence[Pixels], constraint: Constraint | None = None) -> list[Reading]:
        """In rounds: the line recogniser, second opinions on the words of lines, and on whole crops."""
        passes = self.first_pass(images)
        # A tuned word recogniser has learnt far more of its user's text than the line recogniser has.
        trusted = {n: line for n, (line, _) in passes.items() if not self.words.expects(line.text)}
        whole = {n: line for n, line in trusted.items() if self.is_a_line(line)}
        words = dict(zip(whole, self.lines.read(list(whole.values())), strict=True))
        for n, line in trusted.items():
            if n not in whole and (chance := self.lines.sure_chance(line.spans, "crop")):
                words[n] = sure_words(line.spans, chance)
        readings = {n: self._from_line(images[n], *passes[n], words[n], constraint) for n in words}
        rest = [n for n in range(len(images)) if n not in words]
        opinions = self.second_opinions(
            [images[n] for n in rest], [passes[n][0] if n in passes else None for n in rest]
        )
        readings |= {n: self._weighed(images[n], *each, constraint) for n, each in zip(rest, opinions, strict=True)}
        return [readings[n] for n in range(len(images))]

    def first_pass(self, images: Sequence[Pixels]) -> dict[int, tuple[LineOutput, int]]:
        """By image, the line recogniser's output and its angle. Only a long crop is tried turned."""
        crops = {n: crop for n, pixels in enumerate(images) if (crop := text_crop(pixels))}
        columns = {n: crop.turned(1) for n, crop in crops.items() if crop.aspect < 1 / _LONG and self.rotate}
        crops = {n: crop for n, crop in (crops | columns).items() if crop.aspect >= _NARROWEST}
        read = self.lines.upright(list(crops.values()), _LONG if self.rotate else math.inf)
        angles = ((n, line, -90 * (turns + (n in columns)) % 360) for n, (line, turns) in zip(crops, read, strict=True))
        return {n: (line, angle) for n, line, angle in angles if not angle or self.is_a_line(line)}

    def is_a_line(self, line: LineOutput) -> bool:
        long = line.crop.aspect > _LONG and len(line.text) > _LONG
        wordy = len(line.spans) >= _MANY_WORDS and len(line.text) >= 3 * len(line.spans)  # and not one spaced-out word
        return (long or wordy) and legibility(line) >= _LEGIBLE_LINE

    def second_opinions(
        self, images: Sequence[Pixels], lines: Sequence[LineOutput | None]
    ) -> list[tuple[LineOutput | None, Hypotheses | None]]:
        """For each image, the line recogniser's clearest output, and what the paper's network makes of it.

        That network finds how the text is turned and bent, so the line recogniser may then get a straight view.
        It gives None where it has nothing to say: of stacked letters, two rows or what it can't read.
        """
        results = self.words.recognise(images, {n for n, line in enumerate(lines) if line and _plainly_upright(line)})
        rows = {n: each for n, each in enumerate(results) if each and _is_one_row(each.outputs[0])}
        best = {n: line for n, each in rows.items() if (line := lines[n]) and not each.angle}
        views = [(n, view) for n, each in rows.items() for view in self._views(best.get(n), each)]
        for (n, _), line in zip(views, self.model.read_all([view for _, view in views]), strict=True):
            best[n] = max(best.get(n, line), line, key=legibility)
        legible = {n: line for n, line in best.items() if legibility(line) >= _LEGIBLE_CROP or _surely_unknown(line)}
        return [(legible.get(n), each) for n, each in enumerate(results)]

    def _views(self, line: LineOutput | None, hypotheses: Hypotheses) -> Iterator[Crop]:
        first, *later = hypotheses.outputs
        if not line:
            yield first.crop
        if first.band is None or (line and legibility(line) >= _PLAIN_TO_SEE):
            return
        prior = self.lines.priors.words
        if not (prior and prior.lists(hypotheses.ranked[0].text) and self.words.chance_of(hypotheses) >= _PLAIN_TO_SEE):
            yield later[0].crop if later else self.words.decoder.next_view([first])

    def candidates(self, line: LineOutput, hypotheses: Hypotheses) -> Candidates:
        opinion = SecondOpinion(self.words.decoder, hypotheses, self.words.chance_of(hypotheses))
        return weighing.candidates(self.model, self.model.frames_of(line, line.spans), self.lines.priors, opinion)

    def _weighed(
        self, pixels: Pixels, line: LineOutput | None, hypotheses: Hypotheses | None, constraint: Constraint | None
    ) -> Reading:
        if not (line and hypotheses):
            return self.words.reading(pixels, hypotheses, constraint)
        (best, *others), model = self.lines.answers(self.candidates(line, hypotheses), "crop"), self.words.model
        if model.case.fold(self.model.written(best.text)) != hypotheses.ranked[0].text:
            words = self.lines.words_of(line, line.spans, best, [])
            return self._from_line(pixels, line, hypotheses.angle, words, constraint, others)
        if constraint or not best.text:
            return self.words.reading(pixels, hypotheses, constraint, best.confidence)
        best = Alternative(best.text, as_confidence(best.confidence))
        return reading_of(pixels, model, hypotheses, self._written([best, *others]))

    def _written(self, others: list[Alternative]) -> list[Alternative]:
        return [Alternative(self.model.written(other.text), other.confidence) for other in others]

    def _from_line(
        self,
        pixels: Pixels,
        line: LineOutput,
        angle: int,
        words: list[LineWord],
        constraint: Constraint | None,
        others: list[Alternative] | None = None,
    ) -> Reading:
        if not words:
            return Reading("", 0.0, outline_of(pixels))
        text = self.model.written(" ".join(word.text for word in words))
        chance = as_confidence(math.prod(word.confidence for word in words))
        others = self._written(_with_one_changed(words, chance) if others is None else others)
        if constraint and (others or constraint.render(text) != text):
            return self._constrained(pixels, line, angle, Alternative(text, chance), constraint)
        edges = [edge for ink in word_inks(line, words) for edge in ink.edges]
        chances = [each for word in words for each in (*word.chances, word.confidence)][:-1]
        chars = partial(chars_of, LineWord(text, chance, [], chances, []), line.crop.regions, edges)
        return revised(Reading(text, chance, outline_of(pixels, angle), angle, [], others), chars)

    def _constrained(
        self, pixels: Pixels, line: LineOutput, angle: int, free: Alternative, constraint: Constraint
    ) -> Reading:
        """The decoder searches the line recogniser's frames, with the free reading as the text to beat."""
        (hypotheses,), text = self._decoder([self.model.output(line)]), self.model.case.fold(free.text)
        ranked = self._decoder.rank(hypotheses.outputs, [text, *(each.text for each in hypotheses.ranked)])
        own = next(each for each in ranked if each.text == text)
        ranked = [own._replace(score=ranked[0].score), *(each for each in ranked if each is not own)]
        hypotheses = hypotheses._replace(ranked=ranked, searched=True, angle=angle)
        if not (answers := constrained_answers(self._decoder, hypotheses, free.confidence, constraint)):
            return Reading("", 0.0, outline_of(pixels))
        return reading_of(pixels, self.model, hypotheses, answers)


CropRecogniser = TextRecogniser | CascadeRecogniser


def _is_one_row(output: ModelOutput) -> bool:
    return output.cells[0][0] is output.cells[-1][0] and bool(output.orientation.argmax() != Orientation.STACKED)


def _plainly_upright(line: LineOutput) -> bool:
    """The paper's network is apt to take a display's `37.0` for `OLE` upside down."""
    return len(line.text) > 2 and legibility(line) >= _LEGIBLE_UPRIGHT


def _surely_unknown(line: LineOutput) -> bool:
    return any(c == UNKNOWN and p > 0.5 for span in line.spans for c, p in zip(span.text, span.chances, strict=True))


def _with_one_changed(words: list[LineWord], chance: float) -> list[Alternative]:
    """The likeliest other readings of a line."""
    texts = [word.text for word in words]
    others = [
        Alternative(
            " ".join([*texts[:n], other.text, *texts[n + 1 :]]), round(chance * other.confidence / word.confidence, 4)
        )
        for n, word in enumerate(words)
        if UNKNOWN not in word.text
        for other in word.alternatives
    ]
    return sorted((other for other in others if other.confidence >= 0.005), key=lambda other: -other.confidence)[:4]
