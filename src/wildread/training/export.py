"""Write a model folder: graphs checked against torch, int8 where it pays, and calibrated confidence."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import wordfreq

from wildread.files import replacing
from wildread.imaging.prepare import Pixels, choose_bucket, prepare
from wildread.nn.recogniser import Recogniser
from wildread.runtime.backend import OnnxBackend
from wildread.runtime.folder import CARD, FORMAT, WORDS
from wildread.runtime.looks import Viewer
from wildread.runtime.pipeline import CropPipeline
from wildread.text.alphabet import Alphabet
from wildread.text.prior import WordPrior
from wildread.text.word_table import WordTable
from wildread.training.calibration import calibrate
from wildread.training.card import model_card
from wildread.training.graphs import check_graphs, write_graphs
from wildread.training.quantise import quantise
from wildread.training.storing import write_config, write_weights
from wildread.training.validation import ValidationSet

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
    settings = network.config.model_dump(mode="json")

    with replacing(target) as folder:
        folder.mkdir()
        network = write_weights(network, folder)
        prior = WordPrior(words or _word_table(Alphabet(network.config.characters)))
        prior.words.write(folder / WORDS)
        graphs = write_graphs(network, folder)
        check_graphs(network, graphs)
        precision, scores = _choose_precision(graphs, settings, prior, sets)
        viewer = Viewer(OnnxBackend(graphs), settings)
        config = {
            "format": FORMAT,
            "network": settings,
            "graphs": {graph: path.name for graph, path in graphs.items()},
            "precision": precision,
            "calibration": {
                "prior": calibrate(CropPipeline(viewer, prior), sets, calibrated.get("prior")),
                "plain": calibrate(CropPipeline(viewer), sets, calibrated.get("plain")),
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
    graphs: dict[str, Path], settings: dict[str, Any], prior: WordPrior, sets: Sequence[ValidationSet]
) -> tuple[str, list[float]]:
    """Put an int8 encoder in the float one's place if it is faster and as good. Returns each set's accuracy."""
    exact = Viewer(OnnxBackend(graphs), settings)
    scores = [each.accuracy(CropPipeline(exact, prior)) for each in sets]
    crops = [sample.image for each in sets for sample in each.samples]
    if len(crops) < _INT8_NEEDS_CROPS:
        return "float32", scores

    images = [prepare(crop, choose_bucket(crop, exact.buckets)) for crop in crops[:: len(crops) // 200]]
    smaller = graphs["encoder"].with_name("int8.onnx")
    quantise(graphs["encoder"], smaller, images)
    rounded = Viewer(OnnxBackend(graphs | {"encoder": smaller}), settings)
    rounded_scores = [each.accuracy(CropPipeline(rounded, prior)) for each in sets]
    costs = [(a - b, len(s.samples), s.drawn) for a, b, s in zip(scores, rounded_scores, sets, strict=True)]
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


def _seconds(viewer: Viewer, images: list[Pixels]) -> float:
    start = time.thread_time()
    for image in images:
        viewer.backend.encode(image, viewer.outputs)
    return time.thread_time() - start
