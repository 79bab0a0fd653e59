"""What is particular to exporting a line recogniser: how it shares the work with the shipped `vst`."""

import itertools
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from rapidfuzz.distance import Levenshtein

from wildread.backends.onnx import OnnxBackend
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.validation import Score, ValidationSet
from wildread.export.calibration import Trial, fit_choice, fit_confidence
from wildread.export.card import Description
from wildread.export.folder import Exporter
from wildread.export.onnx import Graph
from wildread.imaging.lines import LINE_HEIGHT, prepare_line
from wildread.imaging.prepare import Pixels
from wildread.logistic import logistic
from wildread.modelzoo.configs import LineConfig
from wildread.modelzoo.folder import LETTERS, LINES, SHIPPED, ModelFolder
from wildread.nn.lines import LineNetwork
from wildread.recognition import weighing
from wildread.recognition.cascade import CascadeRecogniser
from wildread.recognition.line_model import LineModel, LineOutput
from wildread.recognition.line_recogniser import UNFITTED, LineRecogniser, legibility
from wildread.recognition.loading import open_recogniser
from wildread.recognition.weighing import Candidates

_PROBES, _LEGIBLE = 150, 0.7
_BONUSES = 0, 0.5, 1, 1.5
_HAND_OVERS = 0.8, 0.83, 0.86, 0.88, 0.9, 0.92, 0.94, 0.96, 0.98
_ASK_UNDER = 0.985
"""While fitting, by the unfitted confidence."""
_HAND_OVER_MAY_COST = 0.08
"""In points of accuracy, against asking for a second opinion on all that is not sure."""
_LETTER_TERMS = f"""\
The letter model (`{LETTERS}`) is a hashed table of the chances of runs of up to five letters. It was counted over the
text of the shipped line recogniser's synthetic pages, which comes from wordfreq and from Debian's packages.\
"""


class _Attempt(NamedTuple):
    """At one span of a line, or at one crop."""

    text: str
    features: dict[str, float] | None
    """Of the line recogniser's own reading."""
    is_right: Callable[[str], bool]
    candidates: Candidates | None
    is_real_word: bool = False


class LineExporter(Exporter):
    int8_may_cost, int8_needs_images = 0.2, 300

    def __init__(self, config: LineConfig, sets: Sequence[ValidationSet]) -> None:
        self.config, self.sets = config, sets
        self.base = ModelFolder(SHIPPED / LINES)
        """Whose letter model to take."""

    @staticmethod
    def graphs(network: LineNetwork) -> dict[str, Graph]:
        rng = torch.Generator().manual_seed(0)
        sizes = (2, LINE_HEIGHT, 256), (1, LINE_HEIGHT, 28), (3, LINE_HEIGHT, 1000)
        return {"lines": Graph(network, [{"images": torch.randn(size, generator=rng)} for size in sizes])}

    def in_int8(self, module: str) -> bool:
        """The first convolution has one channel, and the last gives the class scores."""
        return module.startswith(("stages.", "collapse", "context")) and not f"{module}.".startswith("stages.0.")

    def probes(self) -> list[Pixels]:
        images = [sample.image for each in self.sets for sample in each.samples]
        return [prepare_line(image) for image in images[:: len(images) // _PROBES or 1]]

    def scores(self, backend: OnnxBackend) -> list[Score]:
        model = LineModel(backend, self.config)
        return [
            Score(s.name, len(s.samples), f"word F1, protocol {s.protocol}", s.word_f1(model), s.synthetic)
            for s in self.sets
        ]

    def calibrate(self, backend: OnnxBackend) -> dict[str, dict[str, float]]:
        words = open_recogniser(ModelFolder("vst"))
        fitted = {name: dict(weights) for name, weights in UNFITTED.items()}
        fitted["hand_over"] = dict.fromkeys(fitted["hand_over"], _ASK_UNDER)
        lines = LineRecogniser(LineModel(backend, self.config), words, fitted, self.base.letter_model())
        cascade = CascadeRecogniser(lines, words)
        attempts = {
            "line": [attempt for each in self.sets for attempt in _in_lines(cascade, each)],
            "crop": [attempt for each in self.sets for attempt in _on_crops(cascade, each)],
        }
        for mode, tried in attempts.items():
            _fit(lines, fitted, mode, tried)
        return fitted

    def write_extras(self, folder: Path) -> None:
        if self.base.letter_model():
            shutil.copyfile(self.base.file(LETTERS), folder / LETTERS)

    def describe(self) -> Description:
        return Description(
            "line recogniser",
            "Reads a line of any length in one pass. `wildread.Reader(model=FOLDER)` pairs it with the shipped `vst`.",
            "The graph alone, decoding greedily, with no prior and no second opinion.",
            "- How it shares the work with a recogniser was fitted with the shipped `vst`.\n"
            "- Letters of several scripts that look the same share one of these classes, and the last class stands "
            f"for any other glyph:\n\n```\n{self.config.characters}\n```",
            _LETTER_TERMS if self.base.letter_model() else "",
        )


def _defer_to_words(
    lines: LineRecogniser, weights: dict[str, float], weighed: list[tuple[_Attempt, Candidates]]
) -> None:
    """Favour the paper's network's letters by the bonus that reads the most real scene words."""
    fitted = weights["word_best"]

    def right(bonus: float) -> int:
        weights["word_best"] = round(fitted + bonus, 4)
        return sum(each.is_right(lines.rank(texts, "crop")[0][0][0]) for each, texts in weighed)

    right(max(_BONUSES, key=right))


def _fit(lines: LineRecogniser, fitted: dict[str, dict[str, float]], mode: str, tried: list[_Attempt]) -> None:
    """`lines` reads its weights from `fitted`, so each step builds on those before."""
    weighed = [(each, each.candidates) for each in tried if each.candidates]
    choices = [(texts.features, list(map(each.is_right, texts.texts))) for each, texts in weighed]
    fitted[f"{mode}_choice"] = fit_choice(choices, weighing.CHOICE)
    if mode == "crop":
        _defer_to_words(lines, fitted["crop_choice"], [each for each in weighed if each[0].is_real_word])
    own = (Trial(each.features, each.is_right(each.text)) for each in tried if each.features)
    alone = fitted[f"{mode}_alone"] = fit_confidence(own, weighing.ALONE)

    trials, gains = [], (list[tuple[float, int]](), list[tuple[float, int]]())  # real scene words apart from the rest
    for each, texts in weighed:
        ((text, _), *_), features = lines.rank(texts, mode)
        chance = logistic(each.features, alone) if each.features else 0
        gains[each.is_real_word].append((chance, each.is_right(text) - each.is_right(each.text)))
        trials += [(chance, Trial(features, each.is_right(text)))] * bool(text)
    may_lose = _HAND_OVER_MAY_COST / 100 * len(tried)
    least = fitted["hand_over"][mode] = max(_hand_over(each, may_lose) for each in gains)
    fitted[mode] = fit_confidence((trial for chance, trial in trials if chance < least), weighing.CONFIDENCE)


def _hand_over(gains: list[tuple[float, int]], may_lose: float) -> float:
    """The least chance from which a second opinion mends next to nothing."""
    cheap = itertools.takewhile(
        lambda least: sum(gain for chance, gain in gains if chance >= least) <= may_lose, reversed(_HAND_OVERS)
    )
    return min(cheap, default=_HAND_OVERS[-1])


def _outputs(cascade: CascadeRecogniser, labels: ValidationSet) -> Iterator[tuple[Pixels, LineOutput, str]]:
    for image, text, *_ in labels.samples:
        if (first := cascade.first_pass([image]).get(0)) and not first[1]:
            yield image, first[0], cascade.model.alphabet.spell(text)


def _in_lines(cascade: CascadeRecogniser, labels: ValidationSet) -> Iterator[_Attempt]:
    """A span should say the part of its line's label that it aligns with."""
    plain, lines = labels.protocol.normalise, cascade.lines
    for _, line, label in _outputs(cascade, labels):
        if legibility(line) < _LEGIBLE:
            continue
        wanted = _aligned([plain(span.text) for span in line.spans], plain(label), plain(" "))
        unsure = [span for span in line.spans if not lines.sure_chance([span], "line")]
        weighed = dict(zip((span.start for span in unsure), lines.weigh([(line, s) for s in unsure]), strict=True))
        for span, text in zip(line.spans, wanted, strict=True):
            yield _Attempt(span.text, lines.own_features([span]), _same_as(text, plain), weighed.get(span.start))


def _on_crops(cascade: CascadeRecogniser, labels: ValidationSet) -> Iterator[_Attempt]:
    """Few of the synthetic crops are used, as they have far more rare characters than real ones do."""
    few = labels._replace(samples=labels.samples[:: 3 if labels.synthetic else 1])
    for image, line, label in _outputs(cascade, few):
        if cascade.is_a_line(line):
            continue
        is_right = _same_as(label, lambda text: labels.protocol.normalise(text).lower())
        sure = cascade.lines.sure_chance(line.spans, "crop")
        clearest, hypotheses = (None, None) if sure else cascade.second_opinions([image], [line])[0]
        weighed = cascade.candidates(clearest, hypotheses) if clearest and hypotheses else None
        is_real_word = not labels.synthetic and labels.protocol is Protocol.P36
        yield _Attempt(line.text, cascade.lines.own_features(line.spans), is_right, weighed, is_real_word)


def _same_as(label: str, plain: Callable[[str], str]) -> Callable[[str], bool]:
    return lambda text: plain(text) == plain(label)


def _aligned(texts: list[str], label: str, space: str) -> list[str]:
    """The label, cut where the joints between the texts fall in it. If one falls nowhere, neither side is right."""
    same = (block for block in Levenshtein.opcodes(space.join(texts), label) if block.tag == "equal")
    places = {at: b.dest_start + at - b.src_start for b in same for at in range(b.src_start, b.src_end + (not space))}
    ends = itertools.accumulate(len(text) + len(space) for text in texts[:-1])
    cuts = [-len(space), *(places.get(end - len(space)) for end in ends), len(label)]
    return [
        "\0" if before is None or after is None else label[before + len(space) : after]
        for before, after in itertools.pairwise(cuts)
    ]
