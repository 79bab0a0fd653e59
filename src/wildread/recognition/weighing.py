"""Weigh the line recogniser's reading of some text against the paper's network's.

Both propose texts. A log-linear model, fitted at export, scores each text by what both make of it.
"""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wildread.logistic import log_odds
from wildread.recognition.characters import with_case
from wildread.recognition.decoder import Decoder, Hypotheses, tidy
from wildread.recognition.line_model import LineModel
from wildread.text.alphabet import BLANK, UNKNOWN
from wildread.text.ctc import Table, beam_search, best_path, log_likelihoods
from wildread.text.letter_model import LetterModel
from wildread.text.prior import WordPrior
from wildread.text.scripts import LATIN, LETTERS, SCRIPTS, possible_scripts, script_votes

CHOICE = {
    "line": 0.5, "line_far": 0.15, "line_sure": 0.2,
    "word": 0.15, "letters": 0.3, "unseen": -0.5, "word_best": 0.3, "word_sure": 0.1,
    "word_case": 0.1, "point": 0.25,
    "lm": 0.3, "spelling": 0.3, "number": 0.2,
    "mixed_scripts": -3.0, "other_script": -1.5, "odd_case": -1.0, "odd_digit": -0.5,
    "unknown": 0.0,
}  # fmt: skip
"""The unfitted weights of a text's features."""
CONFIDENCE = {"base": 0.0, "posterior": 0.7, "line": 0.3, "word": 0.1, "agreed": 0.0, "length": 0.0}
"""And those of the winner's."""
ALONE = {"base": 0.3, "line": 0.9, "length": 0.0, "listed": 0.5, "listed_length": 0.1, "fluency": 0.5}
"""And those of the line recogniser's likeliest path, with no search and no second opinion."""

_BEAM, _FLOOR, _WORD_TEXTS = 6, 5e-3, 4
_SURE_OPINION = 0.85
_MOST_GAPS = 6
_NEAR, _FAR = -6.0, -20.0
"""A network that can't read the text at all finds every text unlikely, so its objections have floors."""
_ODD_CASE = re.compile(r"[a-zа-яα-ω][A-ZА-ЯΑ-Ω]|[A-ZА-ЯΑ-Ω]{2}[a-zа-яα-ω]")
_POINT = re.compile(r"(?<=\d)[.,](?=\d)")
_ODD_DIGIT = re.compile(r"\d[IlO]|[IlO]\d|^[lO]$")


class Priors(NamedTuple):
    words: WordPrior | None
    letters: LetterModel | None


class SecondOpinion(NamedTuple):
    decoder: Decoder
    hypotheses: Hypotheses
    confidence: float


class Candidates(NamedTuple):
    texts: list[str]
    features: Table
    """A row for each text, and a column for each of `CHOICE`."""
    word_text: str | None = None
    """The second opinion's own."""
    word_confidence: float = 0

    def posteriors(self, weights: Mapping[str, float]) -> Table:
        scores = self.features @ [weights.get(name, 0) for name in CHOICE]
        chances = np.exp(scores - scores.max())
        return np.asarray(chances / chances.sum())

    def confidence_features(self, winner: int, posterior: float) -> dict[str, float]:
        text = self.texts[winner]
        agreed = self.word_text is not None and letters_of(self.word_text) == letters_of(text)
        return {
            "base": 1,
            "posterior": log_odds(posterior),
            "line": log_odds(math.exp(self.features[winner, 0])),
            "word": log_odds(self.word_confidence) * agreed,
            "agreed": float(agreed),
            "length": _length(text),
        }


def _length(text: str) -> float:
    return math.log(min(max(len(text), 1), 8))


def alone_features(model: LineModel, text: str, chance: float, priors: Priors) -> dict[str, float]:
    """A misreading is seldom a listed word, and the less often the longer it is."""
    listed = min(len(text) - 2, 6) if priors.words and len(text) > 2 and priors.words.lists(text.lower()) else 0
    return {
        "base": 1,
        "line": log_odds(chance),
        "length": _length(text),
        "listed": listed > 0,
        "listed_length": listed,
        "fluency": priors.letters.fluency(model.written(text)) if priors.letters else 0,
    }


def candidates(
    model: LineModel,
    frames: Table,
    priors: Priors,
    opinion: SecondOpinion | None = None,
    context: str | None = None,
) -> Candidates:
    """`context` is the rest of the line, or None for a whole crop."""
    texts, own = [], list[str]()
    if opinion:
        best = [hypothesis.text for hypothesis in opinion.hypotheses.ranked[:_WORD_TEXTS]]
        own = list(map(model.alphabet.spell, with_case(opinion.decoder.model, opinion.hypotheses.clearest, best)))
    greedy = tidy(model.alphabet.decode(best_path(frames)[0]))
    # Of a crop with only plain letters, the line recogniser can tell a sure second opinion nothing.
    outranked = opinion and context is None and opinion.confidence >= _SURE_OPINION and _is_plain(greedy + own[0])
    if [greedy] != own and not outranked:
        texts = beam_search(frames, model.alphabet, _BEAM, _FLOOR)
    if not outranked and _ODD_CASE.search(written := model.written(greedy)):
        own_cases = (model.alphabet.spell(case(written)) for case in (str.lower, str.capitalize, str.upper))
        texts += [text for text in own_cases if not model.alphabet.missing(text)]
    texts += [text for text in own + _with_letters(texts[:1], own[:2]) if not model.alphabet.missing(text)]
    texts = list(dict.fromkeys(map(tidy, texts))) or [""]

    in_a_line = context and not all(map(str.isascii, texts)) and sum(map(str.isalpha, context)) > 2
    usual = {LATIN, *script_votes([context])} if context and in_a_line else set(SCRIPTS)
    line = np.minimum(log_likelihoods(frames, [model.alphabet.encode(text) for text in texts]), 0)
    columns: dict[str, ArrayLike] = {"line": np.maximum(line, _NEAR), "line_far": np.maximum(line, _FAR)}
    columns |= _by_word(texts, opinion) if opinion and texts[1:] else {}
    doubt = 1 - math.exp(np.add(line, columns.get("word", 0)).max())  # the prior can't correct what is plainly written
    words, letters = priors.words, priors.letters if texts[1:] else None  # spelling only chooses among rivals
    lone = not (context or texts[0][1:])  # it has no spelling, and no neighbour to tell an O from a 0 by
    columns |= {
        "word_best": (is_own := np.array([bool(opinion and _backs(opinion, own[0], text)) for text in texts])),
        "word_case": [[text] == own[:1] for text in texts],
        "word_sure": is_own * max(log_odds(opinion.confidence), 0) if opinion else is_own,
        "lm": [doubt * words.lm_score(text.lower()) if words and text else 0 for text in texts],
        "spelling": [doubt**0.5 * letters.lm_score(model.written(t)) if letters and not lone else 0 for t in texts],
        "number": [doubt**0.5 * sum(map(str.isdigit, t)) if letters and not LETTERS.search(t) else 0 for t in texts],
        "mixed_scripts": list(map(mixes_scripts, texts)),
        "other_script": [not text.isascii() and bool(script_votes([text]).keys() - usual) for text in texts],
        "odd_case": [bool(_ODD_CASE.search(text)) for text in texts],
        "odd_digit": [bool(_ODD_DIGIT.search(text)) for text in texts],
        "line_sure": [0 if lone else max(log_odds(math.exp(each)), 0) for each in line.tolist()],
        "unknown": [UNKNOWN in text for text in texts],
    }
    features = np.array([columns.get(name, [0] * len(texts)) for name in CHOICE], float).T
    return Candidates(texts, features, own[0], opinion.confidence) if opinion else Candidates(texts, features)


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isalpha()


def is_odd(text: str) -> bool:
    """Whether a word mixes scripts, or mixes cases outside ASCII, where it can't be a name in code."""
    return not text.isascii() and (mixes_scripts(text) or bool(_ODD_CASE.search(text)))


def mixes_scripts(text: str) -> bool:
    return not (text.isascii() or all(map(possible_scripts, LETTERS.findall(text))))


def letters_of(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _backs(opinion: SecondOpinion, own: str, text: str) -> bool:
    """Whether the paper's network's own text has these letters, with anything where it lacks a character."""
    known = opinion.decoder.model.alphabet.index
    if all(character in known for character in text):
        return letters_of(text) == letters_of(own)
    pattern = re.sub(r"\*+", ".*", "".join(letters_of(c) if c in known else "*" for c in text))
    return pattern.count("*") <= _MOST_GAPS and bool(re.fullmatch(pattern, letters_of(own)))


def _with_letters(marked: list[str], others: list[str]) -> list[str]:
    """The line recogniser's marks and spaces around another reading's letters, where those are as many."""
    texts = []
    for text in marked:
        for letters in (list(filter(str.isalnum, other)) for other in others):
            if len(letters) == sum(map(str.isalnum, text)):
                texts.append("".join(letters.pop(0) if character.isalnum() else character for character in text))
    return texts


def _by_word(texts: list[str], opinion: SecondOpinion) -> dict[str, Table]:
    """How much less the paper's network likes each text than its best: whole, and by its letters and digits alone.

    It takes no side on a text with characters that it lacks. "point" is how much of its objection is to a decimal
    point, which it often overlooks.
    """
    model, outputs = opinion.decoder.model, opinion.hypotheses.outputs
    folded = [model.case.fold(text) for text in texts]
    pointless = [_POINT.sub("", text) for text in folded]
    known = [text for text in folded + pointless if not model.alphabet.missing(text)]
    ranked = opinion.decoder.rank(outputs, [*known, opinion.hypotheses.ranked[0].text])
    whole = {hypothesis.text: hypothesis.score - ranked[0].score for hypothesis in ranked}

    marks = [number for character, number in model.alphabet.index.items() if not character.isalnum()]
    frames = opinion.hypotheses.clearest.folded.copy()
    frames[:, BLANK] += frames[:, marks].sum(1)
    letters = log_likelihoods(frames, [model.alphabet.encode(list(filter(str.isalnum, text))) for text in whole])
    bare = dict(zip(whole, (letters - letters.max()).tolist(), strict=True))
    word, without = (np.array([max(whole.get(text, 0), 2 * _NEAR) for text in each]) for each in (folded, pointless))
    return {
        "word": word,
        "point": np.maximum(without - word, 0),
        "letters": np.array([max(bare.get(text, 0), 2 * _NEAR) for text in folded]),
        "unseen": np.array([text not in whole for text in folded]),
    }
