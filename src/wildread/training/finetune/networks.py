"""The networks of one reader, tuned one after another and exported together."""

import logging
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wildread.backends.onnx import OnnxBackend
from wildread.data.sample import Sample
from wildread.escaping import encodable
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.validation import ValidationSet
from wildread.modelzoo.configs import LineConfig
from wildread.modelzoo.folder import DETECTOR, LINES, ModelFolder
from wildread.nn.build import build
from wildread.nn.lines import LineNetwork
from wildread.reader import Reader
from wildread.recognition.line_model import LineModel
from wildread.recognition.loading import recogniser_folders
from wildread.recognition.model import RecognitionModel
from wildread.text.alphabet import Alphabet
from wildread.training.checkpoint import Tally
from wildread.training.finetune.adapt import extend_alphabet, lookalikes
from wildread.training.finetune.dataset import Dataset
from wildread.training.finetune.detector import fit_detector, starting_detector
from wildread.training.finetune.export import TunedDetectorExporter, TunedLineExporter, TunedRecogniserExporter
from wildread.training.finetune.fit import Session, fit_lines, fit_words
from wildread.training.finetune.habits import show_their_script, spaces_rows, usual_formats
from wildread.training.finetune.replay import replay_settings
from wildread.training.finetune.stream import OwnSamples
from wildread.training.recipe import Budget
from wildread.training.start import with_tally
from wildread.training.tasks.recognition.validation import synthetic_set

log = logging.getLogger(__name__)

RECIPE = "wildread finetune"
_WORDS = "words"
_TIME = {LINES: 10, DETECTOR: 45, _WORDS: 90}
"""Each network's part of the training time. A detector that must unlearn all other text gets twice its part."""
_SAMPLES = {LINES: 0.06, DETECTOR: 0.5, _WORDS: 1}
"""For each of the word recogniser's. The others count rows of lines, and windows in fours."""
_EXPORT_SECONDS = {LINES: 4, DETECTOR: 5, _WORDS: 12}


class Networks:
    def __init__(
        self, reader: Reader, model: RecognitionModel, data: Dataset, new: str, only_labelled: bool, seconds: float
    ) -> None:
        """`model` is the reader's word recogniser, which lacks the `new` characters. `seconds` is the run's length."""
        self.data, self.only_labelled, self.tallies = data, only_labelled, dict[str, Tally]()
        self.base, self.base_lines = recogniser_folders(reader.settings["model"])
        self.base_detector = ModelFolder(reader.settings["detector"])
        samples = [sample for example in data.taught for sample in example.samples]
        self.own = OwnSamples(samples, model)
        self.labels = [example.crop.text for example in data.taught]

        spaced = spaces_rows(samples, usually=any(" " in label for label in self.labels))
        characters = model.config.characters + new
        self.words = build(replace(model.config, characters=characters, space_between_rows=spaced))
        extend_alphabet(self.words, self.base, lookalikes(new, samples, model))
        self.lines = self._line_network(new) if self.base_lines else None
        self.detector = starting_detector(self.base_detector, only_labelled) if data.taught_photos else None
        self.parts = [name for name, has in ((LINES, self.lines), (DETECTOR, self.detector), (_WORDS, True)) if has]
        self.export_seconds = sum(_EXPORT_SECONDS[part] for part in self.parts)

        # A short run has fewer synthetic crops, or its time would go on measuring.
        synthetic = synthetic_set(replay_settings(model.config), model.config, (), round(min(max(seconds, 30), 200)))
        held = [Sample(example.trimmed.pixels, example.crop.text) for example in data.held]
        self.sets = [ValidationSet("held out", Protocol.EXACT, held), synthetic]

    def _line_network(self, new: str) -> LineNetwork | None:
        assert self.base_lines
        config = self.base_lines.config(LineConfig, "a model's `lines` folder")
        alphabet = Alphabet(config.characters)
        if not show_their_script(self.labels, alphabet):
            log.info("The model will have no line recogniser, which could not tell these labels' script from Latin.")
            return None
        new, model = alphabet.missing(alphabet.spell(new)), LineModel(OnnxBackend.of(self.base_lines), config)
        network = build(replace(config, characters=config.characters + new))
        extend_alphabet(network, self.base_lines, lookalikes(new, self.own.samples, model))
        return network

    def fit(self, samples: int, end: float, session: Session) -> Tally:
        """Until `end`, a `time.monotonic()`. Returns the word recogniser's tally.

        The line recogniser comes first, since one that was never tuned would overrule the word recogniser.
        """
        shares = {part: _TIME[part] * (1 + (part == DETECTOR and self.only_labelled)) for part in self.parts}
        total, done = sum(shares.values()), 0
        for part in self.parts:
            seconds = max(end - time.monotonic(), 1) * shares[part] / (total - done)
            budget = Budget(samples=max(round(samples * _SAMPLES[part]), 1), minutes=seconds / 60)
            stage = session._replace(span=(done / total, (done := done + shares[part]) / total))
            if part == DETECTOR and session.stopping():
                log.warning("Stopped before the detector was tuned, so the model keeps the one that it started with.")
                self.detector = None
                continue
            if part == LINES and self.lines and self.base_lines:
                tally = fit_lines(self.lines, _known(self.base_lines), self.own, budget, stage)
            elif part == DETECTOR and self.detector:
                tally = fit_detector(self.detector, self.data.taught_photos, self.only_labelled, budget, stage)
            else:
                tally = fit_words(self.words, _known(self.base), self.own, self.sets[0], budget, stage)
            self.tallies[part] = tally
        return tally

    def export(self, folder: Path, sources: Sequence[Path]) -> None:
        """A starting model's own detector is kept, if no photos tuned it."""
        names = [encodable(path.resolve().name) for path in sources]

        def history(part: str, base: ModelFolder) -> dict[str, Any]:
            taught = f"{len(self.data.taught_photos):,} photos" if part == DETECTOR else f"{len(self.labels):,} crops"
            credit = f"Then fine-tuned on {taught} from {', '.join(f'`{n}`' for n in names)}, whose terms apply too."
            return with_tally(base.training, self.tallies[part]) | {
                "recipe": RECIPE,
                "real_sets": sorted({*base.training["real_sets"], *(Path(name).stem for name in names)}),
                "credit": f"{base.training['credit']}\n\n{credit}".strip(),
            }

        words = TunedRecogniserExporter(self.words.config, self.sets, self.base, usual_formats(self.labels))
        words.export(self.words, folder, history(_WORDS, self.base))
        if self.lines and self.base_lines:
            lines = TunedLineExporter(self.lines.config, self.sets, self.base_lines)
            lines.export(self.lines, folder / LINES, history(LINES, self.base_lines))
        if self.detector:
            detector = TunedDetectorExporter(self.detector.config, self.data.held_photos, self.base_detector, folder)
            detector.export(self.detector, folder / DETECTOR, history(DETECTOR, self.base_detector))
        elif not self.base_detector.shipped:
            shutil.copytree(self.base_detector.path, folder / DETECTOR)


def _known(folder: ModelFolder) -> int:
    return len(getattr(folder.network, "characters", ""))
