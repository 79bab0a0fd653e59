"""What is particular to exporting VST and STRTrans."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import torch
import wordfreq

from wildread.backends.onnx import OnnxBackend
from wildread.evaluation.validation import Score, ValidationSet
from wildread.export.calibration import Trial, fit_confidence
from wildread.export.card import Description
from wildread.export.folder import Exporter
from wildread.export.onnx import Graph, noise_images
from wildread.imaging.prepare import Pixels, choose_bucket, prepare
from wildread.modelzoo.configs import RecogniserConfig, VSTConfig
from wildread.modelzoo.folder import WORDS
from wildread.nn.recogniser import Recogniser
from wildread.nn.strtrans import STRTrans
from wildread.recognition.confidence import UNFITTED, features
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import TextRecogniser
from wildread.text.alphabet import Alphabet
from wildread.text.prior import WordPrior
from wildread.text.word_table import WordTable

_WORDS, _PROBES = 80_000, 200
_WORD_TERMS = """\
The word table (`words.tsv.gz`) is derived from the English list of
[wordfreq](https://github.com/rspeer/wordfreq), by Robyn Speer, and like it is under
[CC BY-SA 4.0](https://creativecommons.org/licenses/by-sa/4.0/). wordfreq draws on Wikipedia,
OpenSubtitles, SUBTLEX (Brysbaert et al.), Google Books Ngrams and other corpora. The table is unfiltered."""


class RecogniserExporter(Exporter):
    int8_may_cost, int8_needs_images = 0.3, 300

    def __init__(
        self,
        config: RecogniserConfig,
        sets: Sequence[ValidationSet],
        words: WordTable | None = None,
        calibrated: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        """A model that is tuned from another takes its `words`, and refits the confidence `calibrated` for it."""
        self.config, self.sets, self.calibrated = config, sets, calibrated or {}
        self.prior = WordPrior(words or _word_table(Alphabet(config.characters)))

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
        return {
            name: fit_confidence(self._trials(TextRecogniser(model, prior)), UNFITTED, self.calibrated.get(name))
            for name, prior in (("prior", self.prior), ("plain", None))
        }

    def _trials(self, recogniser: TextRecogniser) -> Iterator[Trial]:
        """The synthetic crops together count for no more than the real ones, where there are any."""
        real, synthetic = (sum(len(s.samples) for s in self.sets if s.synthetic is kind) for kind in (False, True))
        for each in self.sets:
            weight, plain = min(real / synthetic, 1) if each.synthetic and real else 1, each.protocol.normalise
            for sample in each.samples:
                if (hypotheses := recogniser.recognise([sample.image])[0]) and (text := hypotheses.ranked[0].text):
                    yield Trial(features(hypotheses), plain(text).lower() == plain(sample.text).lower(), weight)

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
        self.prior.words.write(folder / WORDS)


def _word_table(alphabet: Alphabet) -> WordTable:
    frequencies = wordfreq.get_frequency_dict("en")
    return WordTable.of(
        {
            word: wordfreq.freq_to_zipf(frequencies[word])
            for word in wordfreq.top_n_list("en", _WORDS)
            if len(word) > 2 and word.replace("'", "").isalpha() and not alphabet.missing(word)
        }
    )
