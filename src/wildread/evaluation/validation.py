"""Validation sets: what training chooses weights on, and what export scores and calibrates on."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wildread.data.photos import LabelledWord, read_photos
from wildread.data.sample import Sample
from wildread.detection.detector import TextDetector
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scenes import Hits, SceneScore
from wildread.evaluation.scores import SetScore, named_sets
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import polygon_of
from wildread.recognition.line_model import LineModel
from wildread.recognition.recogniser import TextRecogniser
from wildread.synth.fonts import FontPool
from wildread.synth.scenes import SceneGenerator

_SYNTHETIC_SIDE = 288
_SURE_KERNEL = 0.7


class Score(NamedTuple):
    name: str
    size: int
    measure: str
    percent: float
    synthetic: bool


class ValidationSet(NamedTuple):
    """Labelled crops."""

    name: str
    protocol: Protocol
    samples: Sequence[Sample]
    synthetic: bool = False

    def accuracy(self, recogniser: TextRecogniser) -> float:
        score = SetScore(self.protocol)
        for sample in self.samples:
            score.add(sample.text, recogniser.read([sample.image])[0].text)
        return score.accuracy

    def word_f1(self, model: LineModel) -> float:
        """Of the line recogniser's likeliest paths, with each line's words matched as a bag."""
        hits, plain = Hits(), self.protocol.normalise
        for image, label, *_ in self.samples:
            texts = model.read(Crop.whole(image)).text, model.alphabet.spell(label)
            said, written = (Counter(plain(text).split()) for text in texts)
            hits.add((said & written).total(), said.total(), written.total())
        return hits.f


class PhotoSets:
    """Labelled photos, decoded one at a time, and a set of `synthetic` ones."""

    def __init__(
        self, real: Sequence[Path], synthetic: int, fonts: Sequence[Path], protocol_of: Callable[[str], Protocol]
    ) -> None:
        self.protocol_of = protocol_of
        self.files, self.synthetic, self.fonts = named_sets(real), synthetic, fonts
        self.names = [*self.files, *["drawn"] * bool(synthetic)]

    def photos(self, name: str) -> Iterator[tuple[Pixels, list[LabelledWord]]]:
        if name in self.files:
            yield from ((photo.load(), photo.words) for photo in read_photos(self.files[name]))
            return
        generator = SceneGenerator(FontPool(self.fonts), "validation", _SYNTHETIC_SIDE)
        for pixels, instances in (generator.draw() for _ in range(self.synthetic)):
            words = []
            for instance in (each for each in instances if not each.line):
                outline = instance.region.outline
                cut_off = bool(outline.min() < 0 or outline.max() > _SYNTHETIC_SIDE)
                words.append(LabelledWord(polygon_of(outline), instance.text, instance.ignore or cut_off))
            yield pixels, words

    def scores(self, detector: TextDetector) -> list[Score]:
        """At the largest pyramid level, with no recogniser to reject false detections."""
        scores = []
        for name in self.names:
            score, size = SceneScore(), 0
            for pixels, words in self.photos(name):
                sure = [
                    each
                    for level in detector(pixels, most_levels=1)
                    for each in level.words.detections()
                    if each.score > _SURE_KERNEL
                ]
                score.add(words, [(polygon_of(each.region.outline), "") for each in sure])
                size += 1
            scores.append(Score(name, size, "detection F", score.detection_f, name not in self.files))
        return scores
