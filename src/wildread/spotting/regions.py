"""Read regions of a photo, and say how likely each is to be a whole word, rightly read."""

from collections.abc import Mapping, Sequence

from wildread.detection.kernels import Detection
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord
from wildread.logistic import log_odds, logistic
from wildread.parallel import batched_map, in_turn
from wildread.recognition.cascade import CropRecogniser
from wildread.recognition.recogniser import MAX_ASPECT
from wildread.results import Reading
from wildread.results.reading import revised
from wildread.spotting.ink import plainness_around
from wildread.text.constraints import Constraint

MARGINS = 0.12, 0.18
"""Of a region's crop, in heights: above and below, and at the ends. Chosen on the validation sets."""
UNFITTED = {"base": -1.5, "reading": 0.8, "core": 1.0, "short": -0.5, "plain": 0.0, "expected": 0.0}
"""The weights of `features`. "core" is the kernel's score, and "expected" is for a tuned model's formats."""


def features(photo: Pixels, detection: Detection, reading: Reading, expected: bool = False) -> dict[str, float]:
    short = len(reading.text) < 3
    odds = {"base": 1, "reading": log_odds(reading.confidence), "core": log_odds(detection.score)}
    return odds | {
        "expected": expected,
        "short": short,
        "plain": plainness_around(photo, detection.region) if short else 0,
    }


class RegionRecogniser:
    def __init__(self, recogniser: CropRecogniser, calibration: Mapping[str, float] = UNFITTED) -> None:
        self.recogniser, self.calibration = recogniser.for_detections(), calibration

    def read(
        self, photo: Pixels, regions: Sequence[TextRegion], constraint: Constraint | None = None, threads: int = 1
    ) -> list[PlacedWord]:
        """A word for each region, with the recogniser's own confidence. Its text may be empty."""

        @in_turn()
        def read_batch(batch: list[TextRegion]) -> list[PlacedWord]:
            cuts = [cut_for_reading(photo, region) for region in batch]
            readings = self.recogniser.read([pixels for _, pixels in cuts], constraint)
            return [placed(*cut, reading) for cut, reading in zip(cuts, readings, strict=True)]

        return list(batched_map(read_batch, regions, threads))

    def read_detections(self, photo: Pixels, detections: Sequence[Detection], threads: int = 1) -> list[PlacedWord]:
        """As `read`, and each confidence also allows for a false or partial detection."""
        words = self.read(photo, [detection.region for detection in detections], threads=threads)
        return [self.calibrated(photo, *pair) for pair in zip(detections, words, strict=True)]

    def calibrated(self, photo: Pixels, detection: Detection, word: PlacedWord) -> PlacedWord:
        if not word.reading.text:
            return word
        expected = self.recogniser.expects(word.reading.text)
        chance = logistic(features(photo, detection, word.reading, expected), self.calibration)
        return word.doubted(min(chance / word.reading.confidence, 1))

    def read_again(
        self, photo: Pixels, words: Sequence[PlacedWord], constraint: Constraint, threads: int = 1
    ) -> list[PlacedWord]:
        """Search under a constraint, but for the sure words that meet it already. No confidence rises."""
        sure = [not r.alternatives and constraint.render(r.text) == r.text for _, r in words]
        doubtful = [number for number in range(len(words)) if not sure[number]]
        result = list(words)
        for n, word in zip(
            doubtful, self.read(photo, [words[n].region for n in doubtful], constraint, threads), strict=True
        ):
            result[n] = word.doubted(min(words[n].reading.confidence / (word.reading.confidence + 1e-9), 1))
        return result


def cut_for_reading(photo: Pixels, region: TextRegion) -> tuple[TextRegion, Pixels]:
    """The region as it was cut, and its crop with margins."""
    if len(region.top) == 2 and abs(region.way[1]) > 0.8:  # cut as it stands, as it may be a column of letters
        region = region.turned(-1 if region.way[1] > 0 else 1)
    crop = region.grown(*MARGINS).cut(photo)
    return region, crop[:1, :1] if max(crop.shape[:2]) > MAX_ASPECT * min(crop.shape[:2]) else crop  # a rule or fence


def placed(region: TextRegion, crop: Pixels, reading: Reading) -> PlacedWord:
    """The reading of what `cut_for_reading` gave, in the photo's own pixels."""
    word = PlacedWord(region.turned(-reading.angle // 90), revised(reading, polygon=[]))
    size = crop.shape[1::-1]
    return word.with_chars_at(lambda points: region.grown(*MARGINS).place(points / size))
