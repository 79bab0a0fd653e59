"""Write a tuned reader as one folder: the word recogniser, with the line recogniser and the detector inside.

Each is exported as a trained one is, but starts from the settings that were fitted for the starting model. The few
held-out images could not fit them anew.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from wildread.backends.onnx import OnnxBackend
from wildread.data.photos import LabelledPhoto, LabelledWord
from wildread.detection.detector import TextDetector
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.validation import PhotoSets, ValidationSet
from wildread.export.calibration import Trial, fit_confidence
from wildread.export.card import Description
from wildread.export.detector import DetectorExporter
from wildread.export.folder import Exporter
from wildread.export.lines import LineExporter
from wildread.export.recogniser import RecogniserExporter
from wildread.imaging.prepare import Pixels
from wildread.modelzoo.configs import DetectorConfig, LineConfig, RecogniserConfig
from wildread.modelzoo.folder import ModelFolder
from wildread.reader import Reader
from wildread.recognition.decoder import DecoderConfig
from wildread.spotting.regions import UNFITTED, RegionRecogniser, features
from wildread.text.prior import WordPrior

Calibration = dict[str, dict[str, float]]

_INT8_MAY_COST, _INT8_MAY_LOSE_IMAGES, _INT8_BREAKS = 2.0, 2, 13.0
_DECODER = {"overconfidence": 0.25, "head_weight": 0.3}
"""A tuned network is too sure of its first view of the user's text, so that gets a search and further views sooner."""
_ONLY_LABELLED = UNFITTED | {"base": -2.5, "reading": 0.5, "short": 0.0, "expected": 1.5}
"""Where a detection's confidence starts, when its text ought to be like the labels."""
_DETECTION = {"least_score": 0.55}
"""Such a detector finds little else, so its fainter detections are worth reading."""
_A_PART = "It is a part of the tuned model in the folder above, and `wildread.Reader(model=THAT_FOLDER)` uses it."


def _in_int8_unless_it_breaks(exporter: Exporter, images: int) -> None:
    """So few images can't show a small cost, and the starting model's was small."""
    exporter.int8_needs_images = images
    exporter.int8_may_cost = min(max(_INT8_MAY_COST, 100 * _INT8_MAY_LOSE_IMAGES / images), _INT8_BREAKS)


class TunedRecogniserExporter(RecogniserExporter):
    def __init__(
        self, config: RecogniserConfig, sets: Sequence[ValidationSet], base: ModelFolder, formats: Mapping[str, float]
    ) -> None:
        decoder = base.calibration.get("decoder", {}) | _DECODER
        decoder["sure"] = min(decoder.get("sure", DecoderConfig.sure), DecoderConfig.sure)
        super().__init__(config, sets, base.calibration | {"decoder": decoder})
        self.prior = WordPrior(self.prior.words, formats=formats)
        _in_int8_unless_it_breaks(self, sum(len(each.samples) for each in sets))

    def calibrate(self, backend: OnnxBackend) -> Calibration:
        return super().calibrate(backend) | {"formats": dict(self.prior.formats)}


class TunedLineExporter(LineExporter):
    def __init__(self, config: LineConfig, sets: Sequence[ValidationSet], base: ModelFolder) -> None:
        super().__init__(config, sets)
        self.base = base
        _in_int8_unless_it_breaks(self, sum(len(each.samples) for each in sets))

    def calibrate(self, backend: OnnxBackend) -> Calibration:
        return self.base.calibration

    def describe(self) -> Description:
        return super().describe()._replace(usage=f"Reads a line of any length in one pass. {_A_PART}")


class _HeldOutPhotos(PhotoSets):
    def __init__(self, photos: Sequence[LabelledPhoto]) -> None:
        super().__init__((), 0, (), lambda name: Protocol.EXACT)
        self._photos, self.names, self.files = photos, ["held out"], {"held out": Path()}

    def photos(self, name: str) -> Iterator[tuple[Pixels, list[LabelledWord]]]:
        return ((photo.load(), photo.words) for photo in self._photos)


class TunedDetectorExporter(DetectorExporter):
    def __init__(self, config: DetectorConfig, photos: Sequence[LabelledPhoto], base: ModelFolder, model: Path) -> None:
        """`model` holds the tuned recognisers."""
        super().__init__(config, _HeldOutPhotos(photos))
        self.base, self.model = base, model
        _in_int8_unless_it_breaks(self, len(photos))

    def calibrate(self, backend: OnnxBackend) -> Calibration:
        """Only if all else is to be passed over do the labels say which detections are false."""
        if not self.config.whole_boxes:
            return self.base.calibration
        detector = TextDetector(backend, settings=_DETECTION)
        regions, trials = RegionRecogniser(Reader(self.model).cascade), []
        for pixels, words in self.sets.photos(self.sets.names[0]):
            found = [each for level in detector(pixels) for each in level.words.detections()]
            for detection, (_, reading) in zip(found, regions.read(pixels, [e.region for e in found]), strict=True):
                if reading.text:
                    signs = features(pixels, detection, reading, regions.recogniser.expects(reading.text))
                    trials.append(Trial(signs, reading.text in [word.text for word in words]))
        return {"finds": fit_confidence(trials, UNFITTED, _ONLY_LABELLED), "detection": _DETECTION}

    def describe(self) -> Description:
        finds = "only text like that which was labelled" if self.config.whole_boxes else "the text in a photo"
        return (
            super()
            .describe()
            ._replace(usage=f"Detects {finds}. {_A_PART}", limits="- It detects text from 7 pixels high.")
        )
