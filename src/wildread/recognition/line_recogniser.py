"""From the line recogniser's outputs to words. What it leaves in doubt gets a second opinion."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wildread.imaging.crop import Crop
from wildread.logistic import as_confidence, logistic
from wildread.recognition import confidence, weighing
from wildread.recognition.decoder import Decoder
from wildread.recognition.line_model import LineModel, LineOutput, Span
from wildread.recognition.line_words import LineWord, word_inks
from wildread.recognition.recogniser import TextRecogniser
from wildread.recognition.weighing import Candidates, Priors, SecondOpinion
from wildread.results import Alternative
from wildread.text.alphabet import UNKNOWN
from wildread.text.ctc import align
from wildread.text.letter_model import LetterModel
from wildread.text.scripts import LATIN, possible_scripts, script_votes
from wildread.text.symmetry import shows_its_way_up

UNFITTED = {
    "line_choice": weighing.CHOICE,
    "crop_choice": weighing.CHOICE,
    "line_alone": weighing.ALONE,
    "crop_alone": weighing.ALONE,
    "line": weighing.CONFIDENCE,
    "crop": weighing.CONFIDENCE,
    "hand_over": {"line": 0.9, "crop": 0.95},
}
"""In a line and in a crop: how texts are chosen, their confidence alone and weighed, and that which needs no help."""
UNKNOWN_CONFIDENCE = 1e-4
_ILLEGIBLE, _LEGIBLE, _CLEARLY_BETTER = 0.6, 0.8, 0.15
"""Of `legibility`."""
_LEAST_ALTERNATIVE, _MOST_ALTERNATIVES = 0.005, 4


def legibility(line: LineOutput) -> float:
    """The share of its characters that are likely to be right."""
    chances = [p * (c != UNKNOWN) for span in line.spans for c, p in zip(span.text, span.chances, strict=True)]
    return sum(chances) / max(len(chances), 1)


def _around(line: LineOutput, span: Span) -> str:
    number = line.spans.index(span)
    return " ".join(other.text for other in line.spans[max(number - 5, 0) : number + 6] if other is not span)


def _may_be_turned(line: LineOutput) -> bool:
    """It is taught to call text that is upside down unknown."""
    return legibility(line) < (_LEGIBLE if UNKNOWN in line.text else _ILLEGIBLE)


class LineRecogniser:
    def __init__(
        self,
        model: LineModel,
        words: TextRecogniser,
        calibration: Mapping[str, Mapping[str, float]] = UNFITTED,
        letter_model: LetterModel | None = None,
    ) -> None:
        self.model, self.words, self.calibration = model, words, calibration
        self.priors = Priors(words.decoder.prior, letter_model)
        self._decoder = Decoder(words.model, self.priors.words, replace(words.decoder.config, settled=()))

    def upright(self, crops: Sequence[Crop], least_aspect: float) -> list[tuple[LineOutput, int]]:
        """Each crop's output, or that of the crop upside down if it reads clearly better; and its quarter turns.

        Only a crop wider than `least_aspect` is tried both ways.
        """
        best = [(line, 0) for line in self.model.read_all(crops)]
        doubted = [n for n, (line, _) in enumerate(best) if line.crop.aspect > least_aspect and _may_be_turned(line)]
        for n, other in zip(doubted, self.model.read_all([crops[n].turned(2) for n in doubted]), strict=True):
            to_beat = max(legibility(best[n][0]) + _CLEARLY_BETTER, _LEGIBLE)
            if legibility(other) > to_beat and shows_its_way_up(other.text):
                best[n] = other, 2
        return best

    def own_features(self, spans: Sequence[Span]) -> dict[str, float] | None:
        """Of the likeliest path of some spans. None where it names a fault."""
        text = " ".join(span.text for span in spans)
        if not text or UNKNOWN in text or weighing.is_odd(text):
            return None
        return weighing.alone_features(self.model, text, math.prod(p for s in spans for p in s.chances), self.priors)

    def sure_chance(self, spans: Sequence[Span], mode: str) -> float:
        """That the likeliest path is right, if that is so likely that it needs no search. Or else 0."""
        features = self.own_features(spans)
        chance = logistic(features, self.calibration[f"{mode}_alone"]) if features else 0
        least = self.calibration["hand_over"]
        # The bar for crops was set on words that the paper's network can spell. On any other, it only adds doubt.
        beyond_it = any(self.words.model.alphabet.missing(span.text) for span in spans)
        return chance if chance >= (min(least.values()) if beyond_it else least[mode]) else 0

    def read(self, lines: Sequence[LineOutput]) -> list[list[LineWord]]:
        spans = [(n, span, self.sure_chance([span], "line")) for n, line in enumerate(lines) for span in line.spans]
        weighed = iter(self.weigh([(lines[n], span) for n, span, chance in spans if not chance]))
        words: list[list[LineWord]] = [[] for _ in lines]
        for n, span, chance in spans:
            words[n] += sure_words([span], chance) if chance else self._chosen(lines[n], span, next(weighed))
        return words

    def weigh(self, spans: Sequence[tuple[LineOutput, Span]]) -> list[Candidates]:
        """The paper's network sees them all in one round."""
        contexts = [_around(line, span) for line, span in spans]
        crops = {n: crop for n, (line, span) in enumerate(spans) if (crop := self._crop_of(line, span, contexts[n]))}
        opinions = {
            n: SecondOpinion(self._decoder, each, self.words.chance_of(each))
            for n, each in zip(crops, self._decoder(self.words.model.run(list(crops.values()))), strict=True)
        }
        return [
            weighing.candidates(
                self.model, self.model.frames_of(line, [span]), self.priors, opinions.get(n), contexts[n]
            )
            for n, (line, span) in enumerate(spans)
        ]

    def _crop_of(self, line: LineOutput, span: Span, context: str) -> Crop | None:
        """None if the paper's network could be no help: with marks alone, a smudge, other scripts or too much."""
        model, crop = self.words.model, line.crop
        letters = [character for character in span.text if character.isalnum() or character == UNKNOWN]
        if (
            not letters
            or (span.text == UNKNOWN and span.chances[0] > 0.3)
            or sum(c not in model.alphabet.index and c != UNKNOWN for c in letters) > max(len(letters) / 3, 1)
        ):
            return None
        votes = script_votes([] if context.isascii() else [context])
        if votes.total() > 2 * votes[LATIN] and possible_scripts(span.text) != {LATIN} and not span.text[0].isdigit():
            return None
        number = line.spans.index(span)
        near = [LineWord(s.text, 0, s.peaks, s.chances, []) for s in line.spans[max(number - 1, 0) : number + 2]]
        edges, margin = word_inks(line, near)[min(number, 1)].edges, 0.16 * crop.height
        part = crop.cut(round(edges[0] * crop.width - margin), 0, round(edges[-1] * crop.width + margin), crop.height)
        if not part.width or part.aspect > model.buckets[-1].max_aspect:
            return None
        return part if part.pixels.ndim == 3 else replace(part, pixels=np.dstack([part.pixels] * 3))

    def _chosen(self, line: LineOutput, span: Span, candidates: Candidates) -> list[LineWord]:
        best, *others = self.answers(candidates, "line")
        return self.words_of(line, [span], best, others)

    def answers(self, candidates: Candidates, mode: str) -> list[Alternative]:
        """The best text first."""
        ranked, features = self.rank(candidates, mode)
        (best, posterior), *rivals = ranked
        # The paper's network may be sure only because it is blind to a rival's letters.
        chance = min(logistic(features, self.calibration[mode]), 0.2 + 0.8 * posterior)
        chances = confidence.rival_confidences(chance, [math.log(posterior / (share + 1e-30)) for _, share in rivals])
        others = [Alternative(text, round(p, 4)) for (text, _), p in zip(rivals, chances, strict=True) if text]
        distinct = {other.text.lower(): other for other in reversed(others) if other.text.lower() != best.lower()}
        worthy = [
            each
            for each in others
            if each in distinct.values() and each.confidence >= _LEAST_ALTERNATIVE and UNKNOWN not in each.text
        ]
        return [Alternative(best, chance), *worthy[:_MOST_ALTERNATIVES]]

    def rank(self, candidates: Candidates, mode: str) -> tuple[list[tuple[str, float]], dict[str, float]]:
        """Texts with their posteriors, and the features of the first. A crop's are one text whatever their case."""
        posteriors = candidates.posteriors(self.calibration[f"{mode}_choice"])
        texts: dict[str, tuple[int, float]] = {}
        for number in np.argsort(-posteriors, kind="stable").tolist():
            key = candidates.texts[number].lower() if mode == "crop" else candidates.texts[number]
            first, total = texts.get(key, (number, 0))
            texts[key] = first, total + float(posteriors[number])
        ranked = sorted(texts.values(), key=lambda each: -each[1])
        return [(candidates.texts[n], posterior) for n, posterior in ranked], candidates.confidence_features(*ranked[0])

    def words_of(
        self, line: LineOutput, spans: Sequence[Span], best: Alternative, others: list[Alternative]
    ) -> list[LineWord]:
        """A chosen text for some neighbouring spans, aligned to their frames."""
        if not best.text:
            return []
        classes, start = self.model.alphabet.encode(best.text), spans[0].start
        peaks = spans[0].peaks
        if best.text != spans[0].text or spans[1:]:
            peaks = [start + peak for peak in align(self.model.frames_of(line, spans), [classes])[0]]
        return _split(LineWord(best.text, best.confidence, peaks, line.frames[peaks, classes].tolist(), others))


def sure_words(spans: Sequence[Span], chance: float) -> list[LineWord]:
    """The likeliest path's words, which share the doubt."""
    return [w for s in spans for w in _split(LineWord(s.text, chance ** (1 / len(spans)), s.peaks, s.chances, []))]


def _split(span: LineWord) -> list[LineWord]:
    """At its spaces. The words share the doubt, and each keeps the alternatives that differ in it."""
    if " " not in span.text and not span.alternatives and UNKNOWN not in span.text:
        return [LineWord(span.text, as_confidence(span.confidence), span.peaks, span.chances, [])]
    texts, words, start = span.text.split(" "), [], 0
    rivals = [(other.text.split(" "), other.confidence) for other in reversed(span.alternatives)]
    for number, text in enumerate(texts):
        part, start = slice(start, start + len(text)), start + len(text) + 1
        others = {each[number]: chance for each, chance in rivals if len(each) == len(texts) and each[number] != text}
        alternatives = [Alternative(*other) for other in sorted(others.items(), key=lambda other: -other[1])]
        chance = UNKNOWN_CONFIDENCE if UNKNOWN in text else as_confidence(span.confidence ** (1 / len(texts)))
        words += [LineWord(text, chance, span.peaks[part], span.chances[part], alternatives)] * bool(text)
    return words
