"""What is particular to exporting VST and STRTrans."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from wildread.backends.onnx import OnnxBackend
from wildread.evaluation.validation import Score, ValidationSet
from wildread.export.calibration import Trial, fit_confidence
from wildread.export.card import Description
from wildread.export.folder import Exporter
from wildread.export.onnx import Graph, noise_images
from wildread.export.search import Settings, climb
from wildread.imaging.prepare import Pixels, choose_bucket, prepare
from wildread.modelzoo.configs import RecogniserConfig, VSTConfig
from wildread.modelzoo.folder import WORDS, ModelFolder
from wildread.nn.recogniser import Recogniser
from wildread.nn.strtrans import STRTrans
from wildread.recognition.confidence import UNFITTED, features
from wildread.recognition.decoder import FITTED_STEPS, DecoderConfig
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import TextRecogniser
from wildread.text.prior import WordPrior
from wildread.text.word_table import WordTable

_PROBES = 200
_CROPS_TO_SEARCH, _LEAST_GAIN = 1000, 0.2
_UPSIDE_DOWN_EVERY, _UPSIDE_DOWN_WEIGHT = 8, 0.25
_WORD_TERMS = """\
The word table (`words.tsv.gz`) is made from [SCOWL](http://wordlist.aspell.net), by Kevin Atkinson and others. Its
permissive licence and all of its notices stand at the top of that file. The table is unfiltered."""


class RecogniserExporter(Exporter):
    int8_may_cost, int8_needs_images = 0.3, 300

    def __init__(
        self,
        config: RecogniserConfig,
        sets: Sequence[ValidationSet],
        calibrated: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        """A model that is tuned from another refits the confidence that was `calibrated` for it."""
        self.config, self.sets, self.calibrated = config, sets, calibrated or {}
        self.words = ModelFolder("vst").file(WORDS)
        self.prior = WordPrior(WordTable.read(self.words))

    @staticmethod
    def graphs(network: Recogniser) -> dict[str, Graph]:
        config, rng = network.config, torch.Generator().manual_seed(0)
        sizes = [(batch, bucket.height, bucket.width) for bucket in config.buckets[::-1] for batch in (2, 1)]
        graphs = {"encoder": Graph(network, noise_images(*sizes, (3, 40, 76)), "encode")}
        if isinstance(network, STRTrans):
            examples = [
                {
                    "memory": torch.randn(batch, cells, config.width, generator=rng),
                    "tokens": torch.randint(config.classes, (batch, length), generator=rng),
                }
                for batch, cells, length in ((2, 40, 3), (1, 56, 1), (4, 20, 7))
            ]
            graphs["decoder"] = Graph(network.decoder, examples)
        return graphs

    def in_int8(self, module: str) -> bool:
        """Class scores and coordinates need the precision, and cost little."""
        return not {"classify", "tps", "band_head"} & set(module.split("."))

    def probes(self) -> list[Pixels]:
        crops = [sample.image for each in self.sets for sample in each.samples]
        return [
            prepare(crop, choose_bucket(crop, self.config.buckets)) for crop in crops[:: len(crops) // _PROBES or 1]
        ]

    def scores(self, backend: OnnxBackend) -> list[Score]:
        recogniser = TextRecogniser(RecognitionModel(backend, self.config), self.prior)
        return [
            Score(each.name, len(each.samples), f"protocol {each.protocol}", each.accuracy(recogniser), each.synthetic)
            for each in self.sets
        ]

    def calibrate(self, backend: OnnxBackend) -> dict[str, dict[str, float]]:
        model = RecognitionModel(backend, self.config)
        settings = dict(self.calibrated.get("decoder", {})) if self.calibrated else self._decoder_settings(model)
        return ({"decoder": settings} if settings else {}) | {
            name: fit_confidence(self._trials(model, prior, settings), UNFITTED, self.calibrated.get(name))
            for name, prior in (("prior", self.prior), ("plain", None))
        }

    def _decoder_settings(self, model: RecognitionModel) -> Settings:
        real = [each for each in self.sets if not each.synthetic]
        if (count := sum(len(each.samples) for each in real)) < _CROPS_TO_SEARCH:
            return {}

        def accuracy(settings: Settings) -> float:
            recogniser = TextRecogniser(model, self.prior, settings=settings)
            return sum(each.accuracy(recogniser) * len(each.samples) for each in real) / count

        defaults = {name: getattr(DecoderConfig, name) for name in FITTED_STEPS}
        return climb(accuracy, defaults, FITTED_STEPS, _LEAST_GAIN)

    def _trials(self, model: RecognitionModel, prior: WordPrior | None, settings: Settings) -> Iterator[Trial]:
        """The synthetic crops together count for no more than the real ones, where there are any.

        Some crops are also read upside down, with no rotation allowed. Without them, hardly any trial would show
        what the orientation head's doubt is worth.
        """
        real, synthetic = (sum(len(s.samples) for s in self.sets if s.synthetic is kind) for kind in (False, True))
        usual, unturning = (TextRecogniser(model, prior, rotate=turns, settings=settings) for turns in (True, False))
        for each in self.sets:
            weight, plain = min(real / synthetic, 1) if each.synthetic and real else 1, each.protocol.normalise
            jobs = [(usual, sample.image, sample.text, weight) for sample in each.samples]
            for sample in each.samples[::_UPSIDE_DOWN_EVERY] if self.config.layout_head else ():
                jobs.append((unturning, np.rot90(sample.image, 2), sample.text, weight * _UPSIDE_DOWN_WEIGHT))
            for recogniser, image, label, counts in jobs:
                if (hypotheses := recogniser.recognise([image])[0]) and (text := hypotheses.ranked[0].text):
                    yield Trial(
                        features(hypotheses), plain(text).lower() == plain(model.case.fold(label)).lower(), counts
                    )

    def describe(self) -> Description:
        inputs = ", ".join(f"{bucket.height}×{bucket.width}" for bucket in self.config.buckets)
        return Description(
            f"{'VST' if isinstance(self.config, VSTConfig) else 'STRTrans'} recogniser",
            f"Reads crops of text, at {inputs} pixels. Load it with `wildread.Reader(model=FOLDER)`.",
            "Word accuracy, through the graph and with default settings.",
            f"- The word prior is English.\n- It reads these characters only:\n\n```\n{self.config.characters}\n```",
            _WORD_TERMS,
        )

    def write_extras(self, folder: Path) -> None:
        shutil.copyfile(self.words, folder / WORDS)
