"""The texts to offer a caller, each with its confidence, under a constraint or none."""

import itertools

import numpy as np

from wildread.logistic import as_confidence
from wildread.recognition.characters import with_case
from wildread.recognition.confidence import rival_confidences
from wildread.recognition.decoder import Decoder, Hypotheses, tidy
from wildread.results import Alternative
from wildread.text.constraints import Constraint, Lexicon, Pattern
from wildread.text.ctc import beam_search, log_likelihoods

_MOST_ANSWERS = 5
_LEAST_ALTERNATIVE = 0.005
_PATTERN_BEAM, _PATTERN_FLOOR = 24, 1e-4
_OTHER_CASE = 8.0
"""The most that it costs, in nats, to take a word in the letter case that a pattern asks for."""
_NO_MATCH = 13.0
"""A text that fits the image this many nats worse than the best of all texts is not what it says."""


def free_answers(decoder: Decoder, hypotheses: Hypotheses, confidence: float) -> list[Alternative]:
    best, *rivals = hypotheses.ranked
    if not best.text:
        return []
    chances = [confidence, *rival_confidences(confidence, [best.score - rival.score for rival in rivals])]
    worthy = _worth_offering([(c.text, chance) for c, chance in zip(hypotheses.ranked, chances, strict=True)])
    cased = with_case(decoder.model, hypotheses.clearest, [answer.text for answer in worthy])
    return [
        Alternative(decoder.model.written(text), answer.confidence) for text, answer in zip(cased, worthy, strict=True)
    ]


def constrained_answers(
    decoder: Decoder, hypotheses: Hypotheses, confidence: float, constraint: Constraint
) -> list[Alternative]:
    """A match gets the confidence that it has among all texts, not just among the matches."""
    model, best, output = decoder.model, hypotheses.ranked[0], hypotheses.clearest
    if not best.text:
        return []
    shown = with_case(model, output, [hypothesis.text for hypothesis in hypotheses.ranked[:_MOST_ANSWERS]])
    if hypotheses.searched or not constraint.render(model.written(shown[0])):
        shown += [model.case.restore(best.text, [odds] * len(best.text)) for odds in (1, -1)]
        shown += _proposals(decoder, hypotheses, constraint)
    rendered = {text: answer for text in map(tidy, shown) if (answer := constraint.render(model.written(text)))}
    if not rendered:
        return []

    ranked = decoder.rank(hypotheses.outputs, [*(c.text for c in hypotheses.ranked), *map(model.case.fold, rendered)])
    rivals = [hypothesis for hypothesis in ranked if hypothesis.text != best.text]
    chances = rival_confidences(confidence, [best.score - rival.score for rival in rivals])
    known = {best.text: (best, confidence)} | {r.text: (r, c) for r, c in zip(rivals, chances, strict=True)}
    matches = [(text, known[model.case.fold(text)]) for text in rendered]

    if isinstance(constraint, Lexicon):  # the caller's entries are equals, whatever the prior thinks of them
        merits = [hypothesis.log_prob for _, (hypothesis, _) in matches]
    else:  # a pattern may tell I from l, so case counts
        cased = log_likelihoods(output.frames, [model.alphabet.encode(text) for text, _ in matches])
        folded = log_likelihoods(output.folded, [model.alphabet.encode(c.text) for _, (c, _) in matches])
        miscased = np.maximum(cased - folded, -_OTHER_CASE)
        merits = (miscased + [hypothesis.score for _, (hypothesis, _) in matches]).tolist()
    answers: dict[str, tuple[str, float]] = {}  # by the answer without case
    for _, (text, (hypothesis, chance)) in sorted(zip(merits, matches, strict=True), reverse=True):
        if best.log_prob - hypothesis.log_prob < _NO_MATCH:
            answer, so_far = answers.get(rendered[text].lower(), (rendered[text], 0))
            answers[answer.lower()] = answer, max(chance, so_far)
    falling = itertools.accumulate((chance for _, chance in answers.values()), min)
    return _worth_offering([(answer, chance) for (answer, _), chance in zip(answers.values(), falling, strict=True)])


def _proposals(decoder: Decoder, hypotheses: Hypotheses, constraint: Constraint) -> list[str]:
    alphabet = decoder.model.alphabet
    if isinstance(constraint, Pattern):
        return [
            text
            for output in hypotheses.outputs
            for text in beam_search(output.frames, alphabet, _PATTERN_BEAM, _PATTERN_FLOOR, constraint)
        ]
    spelt = map(alphabet.spell, constraint.near([hypothesis.text for hypothesis in hypotheses.ranked[:3]]))
    return [text for text in spelt if not alphabet.missing(text)]


def _worth_offering(answers: list[tuple[str, float]]) -> list[Alternative]:
    kept = answers[:1] + [(text, chance) for text, chance in answers[1:] if text and chance >= _LEAST_ALTERNATIVE]
    return [Alternative(text, as_confidence(chance)) for text, chance in kept[:_MOST_ANSWERS]]
