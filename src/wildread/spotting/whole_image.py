"""Second thoughts about a whole photo: it may lie turned, or be a crop of one word."""

from collections.abc import Callable

import numpy as np

from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord, total_merit
from wildread.recognition.cascade import CropRecogniser
from wildread.recognition.recogniser import MAX_ASPECT
from wildread.results.reading import revised
from wildread.spotting.levels import LEAST_CONFIDENCE, SURE

# Chosen on the validation sets.
_CROP_SIDE, _CROP_SHARE = 100, 0.3
"""An image may be a crop if its short side is under the first, or a word is as high as this share of it."""
_CROP_FAVOUR = 1.3


def read_upright(photo: Pixels, spot: Callable[[Pixels], list[PlacedWord]]) -> list[PlacedWord]:
    """A photo whose text mostly lies turned is read again the right way up, where the detector is at its best."""
    words = spot(photo)
    merits = np.bincount([word.region.rotation for word in words], [word.merit for word in words], 4)
    if not (rotation := int(merits.argmax())):
        return words
    turned = np.ascontiguousarray(np.rot90(photo, -rotation))
    linear = np.linalg.matrix_power(np.array([[0.0, -1], [1, 0]]), rotation)
    shift = np.maximum(-np.array(turned.shape[1::-1]) @ linear, 0)
    again = [word.moved(linear, shift) for word in spot(turned)]
    return again if total_merit(again) > 0.8 * merits.sum() else words


def words_or_whole_image(
    photo: Pixels, tallest: float, words: list[PlacedWord], recogniser: CropRecogniser
) -> list[PlacedWord]:
    """The whole image's reading as a crop, if it says more than the detected words and loses no sure one.

    `tallest` is the height of the highest detection.
    """
    short, long = sorted(photo.shape[:2])
    like_a_crop = short <= _CROP_SIDE or tallest >= _CROP_SHARE * short
    # A character that fills the image leaves the detector no ground to see it against, and so no words.
    if long > MAX_ASPECT * short or (words and not like_a_crop):
        return words
    (reading,) = recogniser.read([photo])
    text = reading.text.lower()
    same = sorted(text.split()) == sorted(part for word in words for part in word.reading.text.lower().split())
    # The two loops of a large 8 are detected as two O's.
    its_parts = len(text) == 1 and all(w.merit < reading.confidence and len(w.reading.text) == 1 for w in words)
    lost = any(w.reading.confidence >= SURE and w.reading.text.lower() not in text for w in words)
    if reading.confidence < (LEAST_CONFIDENCE if like_a_crop else SURE) or same or (lost and not its_parts):
        return words
    region = TextRegion.around(np.vstack([char.polygon for char in reading.chars]))
    whole = PlacedWord(region.turned(-reading.angle // 90), revised(reading, polygon=[]))
    return [whole] if its_parts or _CROP_FAVOUR * whole.merit > total_merit(words) else words
