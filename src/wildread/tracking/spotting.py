"""Read a keyframe as the photo pipeline would, but for the places that are settled."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PIL import Image

from wildread.detection.detector import Level, Maps
from wildread.detection.kernels import Detection
from wildread.imaging.neighbours import Neighbours
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.layout.matching import matches
from wildread.layout.scene import Lines, in_their_scripts, lay_out
from wildread.layout.words import PlacedWord
from wildread.pipeline import PhotoPipeline
from wildread.results import Alternative
from wildread.spotting.levels import Spotter
from wildread.text.constraints import Constraint

_MARGINS = 0.2, 0.4
"""Around a settled line, in heights: above and below, and at the ends."""
_MIDDLE_LINE = [(share / 8, 0.5) for share in range(9)]
_LOOK_ALIKES = {"I": "1", "1": "I", "O": "0", "0": "O"}
_MOST_LOOK_ALIKES, _LOOK_ALIKE_SHARE = 4, 0.75
_WORTH_ENLARGING = 8
"""Tiny words. A second pass of the detector suits a screen of small print, and not a far-off sign."""


@dataclass(frozen=True)
class _UnsettledMaps(Maps):
    skipped: Sequence[TextRegion]

    def detections(self, settled: Image.Image | None = None) -> list[Detection]:
        """A line that has grown past its settled part is kept, and so is read again whole."""
        near = Neighbours(self.skipped).near

        def is_covered(region: TextRegion) -> bool:
            around = [self.skipped[n] for n in near(region.bounds) if region.height < 1.5 * self.skipped[n].height]
            return bool(around and np.any([each.contains(region.place(_MIDDLE_LINE)) for each in around], 0).all())

        return [detection for detection in super().detections(settled) if not is_covered(detection.region)]


class KeyframeSpotter:
    def __init__(self, pipeline: PhotoPipeline, threads: int) -> None:
        self._pipeline, self._threads = pipeline, threads

    def detect(self, pixels: Pixels) -> list[Level]:
        return self._pipeline.detector(pixels, self._threads)

    def read(self, pixels: Pixels, levels: list[Level], settled: Sequence[TextRegion]) -> Lines:
        pipeline, skipped = self._pipeline, [region.grown(*_MARGINS) for region in settled]
        spotter = Spotter(pixels, pipeline.lines, pipeline.regions, self._threads)

        def add(levels: list[Level]) -> None:
            for words, lines in levels:
                unsettled = partial(_UnsettledMaps, skipped=skipped)
                spotter.add(Level(unsettled(**vars(words)), lines and unsettled(**vars(lines))))

        add(levels)
        if len(spotter.words) >= _WORTH_ENLARGING and spotter.mostly_tiny:
            add(pipeline.detector.enlarged(pixels, self._threads))
        lines, model = lay_out(spotter.words, split=not pipeline.whole_boxes)[0], pipeline.recogniser.model
        return in_their_scripts(lines, model.scripts) if model.alphabet.shares_classes else lines

    def matches(self, pixels: Pixels, lines: Lines, constraint: Constraint) -> Lines:
        """Each match as a line of its own."""
        read_again = partial(self._pipeline.regions.read_again, pixels, threads=self._threads)
        lines = [list(map(with_look_alikes, line)) for line in lines]
        return [[match] for line in matches(lines, constraint, read_again) for match in line]


def with_look_alikes(word: PlacedWord) -> PlacedWord:
    """Plates draw 1 as I and 0 as O. No frame can tell them apart, so in a code a constraint may choose either."""
    text = word.reading.text
    places = [at for at, character in enumerate(text) if character in _LOOK_ALIKES]
    if not (any(map(str.isdigit, text)) and any(map(str.isupper, text))) or len(places) > _MOST_LOOK_ALIKES:
        return word
    choices = [(character, *_LOOK_ALIKES.get(character, "")) for character in text]
    chance = round(word.reading.confidence * _LOOK_ALIKE_SHARE, 4)
    others = [Alternative("".join(each), chance) for each in itertools.product(*choices)][1:]
    return word._replace(reading=replace(word.reading, alternatives=others + word.reading.alternatives))
