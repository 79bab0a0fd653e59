"""Write a model folder: graphs checked against torch, int8 where it pays, and calibrated confidence."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import wordfreq

from wildread.backends.onnx import OnnxBackend
from wildread.export.calibration import calibrate
from wildread.export.card import model_card
from wildread.export.folder import write_config, write_weights
from wildread.export.onnx import check_graphs, write_graphs
from wildread.export.quantisation import quantise
from wildread.files import replacing
from wildread.imaging.prepare import Pixels, choose_bucket, prepare
from wildread.modelzoo.configs import RecogniserConfig
from wildread.modelzoo.folder import CARD, FORMAT, WORDS
from wildread.nn.recogniser import Recogniser
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import TextRecogniser
from wildread.text.alphabet import Alphabet
from wildread.text.prior import WordPrior
from wildread.text.word_table import WordTable
from wildread.training.tasks.recognition.validation import ValidationSet

log = logging.getLogger(__name__)

_WORDS = 80_000
_INT8_MAY_COST = 0.3
"""Points of validation accuracy."""
_INT8_NEEDS_CROPS = 300
"""With fewer, that cost can't be measured."""


def export(
    network: Recogniser,
    target: Path,
    sets: Sequence[ValidationSet],
    training: dict[str, Any],
    words: WordTable | None = None,
    calibrated: Mapping[str, Mapping[str, float]] | None = None,
) -> None:
    """`training` is the model's history, for its settings and its card.

    A model that is tuned from another takes its `words`, and refits the confidence that was `calibrated` for it.
    """
    calibrated = calibrated or {}
    settings = network.config

    with replacing(target) as folder:
        folder.mkdir()
        network = write_weights(network, folder)
        prior = WordPrior(words or _word_table(Alphabet(network.config.characters)))
        prior.words.write(folder / WORDS)
        graphs = write_graphs(network, folder)
        check_graphs(network, graphs)
        precision, scores = _choose_precision(graphs, settings, prior, sets)
        model = RecognitionModel(OnnxBackend(graphs), settings)
        config = {
            "format": FORMAT,
            "network": settings.to_dict(),
            "graphs": {graph: path.name for graph, path in graphs.items()},
            "precision": precision,
            "calibration": {
                "prior": calibrate(TextRecogniser(model, prior), sets, calibrated.get("prior")),
                "plain": calibrate(TextRecogniser(model), sets, calibrated.get("plain")),
            },
            "training": training,
        }
        write_config(config, folder)
        (folder / CARD).write_text(model_card(network, config, sets, scores), "utf-8")


def _word_table(alphabet: Alphabet) -> WordTable:
    frequencies = wordfreq.get_frequency_dict("en")
    return WordTable.of(
        {
            word: wordfreq.freq_to_zipf(frequencies[word])
            for word in wordfreq.top_n_list("en", _WORDS)
            if len(word) > 2 and word.replace("'", "").isalpha() and not alphabet.missing(word)
        }
    )


def _choose_precision(
    graphs: dict[str, Path], settings: RecogniserConfig, prior: WordPrior, sets: Sequence[ValidationSet]
) -> tuple[str, list[float]]:
    """Put an int8 encoder in the float one's place if it is faster and as good. Returns each set's accuracy."""
    exact = RecognitionModel(OnnxBackend(graphs), settings)
    scores = [each.accuracy(TextRecogniser(exact, prior)) for each in sets]
    crops = [sample.image for each in sets for sample in each.samples]
    if len(crops) < _INT8_NEEDS_CROPS:
        return "float32", scores

    images = [prepare(crop, choose_bucket(crop, exact.buckets)) for crop in crops[:: len(crops) // 200]]
    smaller = graphs["encoder"].with_name("int8.onnx")
    quantise(graphs["encoder"], smaller, images)
    rounded = RecognitionModel(OnnxBackend(graphs | {"encoder": smaller}), settings)
    rounded_scores = [each.accuracy(TextRecogniser(rounded, prior)) for each in sets]
    costs = [(a - b, len(s.samples), s.synthetic) for a, b, s in zip(scores, rounded_scores, sets, strict=True)]
    real = [each for each in costs if not each[2]]
    judges = real if sum(size for _, size, _ in real) >= _INT8_NEEDS_CROPS else costs
    cost = sum(points * size for points, size, _ in judges) / sum(size for _, size, _ in judges)
    gain = _seconds(exact, images) / _seconds(rounded, images)
    log.info("int8 is %.2f times as fast as float32, and costs %.2f points.", gain, cost)
    if gain > 1.05 and cost <= _INT8_MAY_COST:
        smaller.replace(graphs["encoder"])
        return "int8", rounded_scores
    smaller.unlink()
    return "float32", scores


def _seconds(model: RecognitionModel, images: list[Pixels]) -> float:
    start = time.thread_time()
    for image in images:
        model.backend.encode(image, model.heads)
    return time.thread_time() - start
