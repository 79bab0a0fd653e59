"""The samples that teach a user's text: their crops, shown anew each time."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from wildread.data.augment import augment, disguise
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Orientation, Pixels
from wildread.imaging.rectify import rectify
from wildread.imaging.region import TextRegion
from wildread.recognition.decoder import DecoderConfig
from wildread.recognition.model import RecognitionModel
from wildread.text.symmetry import shows_its_way_up
from wildread.training.finetune.orientation import label_log_prob

_AS_IT_IS = 0.15
"""The share that isn't augmented, since blur can wipe out a decimal point."""
_RECTIFIED, _RETILTED, _CLIPPED = 0.15, 0.3, 0.35
_MOST_TURNED = 0.15
_MOST_RECTIFIED = 2000
_LEAST_LOG_PROB = -1.0
"""For each character of a rectified view. Under it, the view may have lost some of the label."""


class _Rectified(NamedTuple):
    view: Pixels
    """As the reader's second view is."""
    tilt: float
    """Of the text in its crop, clockwise."""
    width: float
    """Of the crop, in lengths of the text."""


class OwnSamples:
    def __init__(self, samples: Sequence[Sample], model: RecognitionModel) -> None:
        self.samples = samples
        self._rectified = {n: r for n, s in enumerate(samples[:_MOST_RECTIFIED]) if (r := _rectified(model, s))}
        self._tilts = [each.tilt for each in self._rectified.values()]
        upside_down = sum(each.orientation is Orientation.UPSIDE_DOWN for each in samples)
        self._turned = min(upside_down / len(samples), _MOST_TURNED)

    def endless(self, rng: Rng) -> Iterator[Sample]:
        """Any text may come upside down, about as often as the user's does, and as tilted as any of it."""
        while True:
            for number in rng.sample(range(len(self.samples)), len(self.samples)):
                sample = self._anew(self.samples[number], self._rectified.get(number), rng)
                can_turn = sample.orientation is Orientation.UPRIGHT and shows_its_way_up(sample.text)
                if can_turn and rng.chance(self._turned):
                    sample = Sample(np.rot90(sample.image, 2), "", Orientation.UPSIDE_DOWN)
                yield sample

    def _anew(self, sample: Sample, rectified: _Rectified | None, rng: Rng) -> Sample:
        if rectified and rng.chance(_RECTIFIED):
            sample, rectified = sample._replace(image=rectified.view), None
        if rng.chance(_AS_IT_IS):
            return sample
        image = sample.image
        if rectified and rng.chance(_RETILTED):
            image = _rotated(image, rectified.tilt + rng.sign() * rng.choice(self._tilts), rng)
        elif rng.chance(_CLIPPED):
            image = _clipped(image, sample.text, rng)
        # Blur is scaled to the size of a letter, and a plate has room for more letters than it holds.
        room = 1.2 * len(sample.text) * (rectified.width if rectified else 1.3)
        return sample._replace(image=augment(disguise(image, rng), round(room), rng))


def _rectified(model: RecognitionModel, sample: Sample) -> _Rectified | None:
    crop = Crop.whole(sample.image)
    if sample.orientation is not Orientation.UPRIGHT or (fiducials := model.run([crop])[0].band) is None:
        return None
    view = rectify(crop, fiducials, DecoderConfig.sides, DecoderConfig.ends)
    if label_log_prob(model, model.run([view])[0], sample.text) < _LEAST_LOG_PROB * len(sample.text):
        return None
    band = TextRegion(*(fiducials * (crop.width, crop.height)).swapaxes(0, 1))
    return _Rectified(view.pixels, math.atan2(band.way[1], band.way[0]), crop.width / band.length)


def _rotated(image: Pixels, angle: float, rng: Rng) -> Pixels:
    """Counter-clockwise, in a box that holds all of it but the corners."""
    size = np.array(image.shape[1::-1])
    matrix = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), math.degrees(angle), 1)
    box = np.abs(matrix[:, :2]) @ size
    box -= (box - size).clip(0) * rng.uniform(0, 0.3)
    matrix[:, 2] += (box - size) / 2
    return cv2.warpAffine(image, matrix, np.ceil(box).astype(int).tolist(), borderMode=cv2.BORDER_REPLICATE)


def _clipped(image: Pixels, text: str, rng: Rng) -> Pixels:
    """As a careless box cuts, but never through a mark on the baseline or an accent."""
    height, width = image.shape[:2]
    cuts = [rng.uniform(0, 0.08) for _ in range(4)]
    if text.isascii() and rng.chance(0.4):
        cuts[rng.choice([1, 3])] = rng.uniform(0, 0.22)
    cuts[3] *= not set(text) & set(".,_:;")
    left, top, right, bottom = (int(cut * min(height, width)) for cut in cuts)
    return np.ascontiguousarray(image[top : height - bottom, left : width - right])
